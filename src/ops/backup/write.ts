import { once } from "node:events";
import { createWriteStream } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import bytes from "bytes";
import { SetupError } from "../../../common/errors.js";
import { freeBytes, namesIn, syncPath } from "../../../common/files.js";
import { archiveDamage } from "../../chat/archive.js";
import type { Log } from "../../chat/state.js";
import { FORMAT } from "../../chat/state.js";
import type { ChatStore } from "../../chat/store/store.js";
import { HOME_PARTS, MANIFEST, type Manifest, RESERVE_BYTES, ZLIB_BYTES } from "./layout.js";
import { Packer } from "./packer.js";
import { logWrites, sharedWrites, snapshotChat, surveyKeys } from "./snapshot.js";

const CHECK_DISK_EVERY_BYTES = 8 * 2 ** 20;

type BackupOptions = {
  signal?: AbortSignal;
  /** The backup is given up rather than leave its disk with less room than this. */
  reserveBytes?: number;
};
/** `damage` names the archive files that had lost entries before. They are saved as they are. */
type Contents = { chats: number; damage: string[] };
type Written = Contents & { bytes: number; problems: string[] };

/** A file from after the snapshot would disagree with the entries that take its numbers after a restore. */
function belongsTo(logs: Map<number, Log>, name: string): boolean {
  const [, , part, session, file] = name.split("/");
  if (part !== "archive" || session === undefined) return true;
  const last = file === undefined ? 1 : Number(/^\d+-(\d+)\.jsonl$/.exec(file)?.[1]);
  return last <= (logs.get(Number(session))?.archivedSeq ?? 0);
}

/** Files are on disk before an entry names them, so each chat's are read after its snapshot. */
async function fill(packer: Packer, store: ChatStore): Promise<Contents> {
  const { redis, home } = store;
  const manifest: Manifest = { format: FORMAT, createdAt: Date.now() };
  await packer.add({ name: MANIFEST }, JSON.stringify(manifest));
  const { shared, byChat } = await surveyKeys(redis);
  // First, so that no platform's bookmark is ahead of the chats.
  for await (const writes of sharedWrites(redis, shared)) await packer.addWrites(writes);

  let chats = 0;
  const damage: string[] = [];
  for (const chatId of new Set([...byChat.keys(), ...(await store.chatIds()), ...(await namesIn(home.chats))])) {
    const { writes, logs } = await snapshotChat(redis, chatId, byChat.get(chatId) ?? []);
    await packer.addWrites(writes);
    for (const [session, log] of logs ?? []) {
      let missing = log.lastSeq - log.archivedSeq;
      for await (const page of logWrites(store, chatId, session, log)) {
        await packer.addWrites(page);
        missing -= page.length;
      }
      if (missing) packer.problems.push(`Redis lacks ${missing} of the entries of session ${session} in ${chatId}.`);
    }
    for await (const each of archiveDamage(home.archive(chatId), logs ?? new Map())) damage.push(each);
    await packer.addTree(`chats/${chatId}`, logs && ((name) => belongsTo(logs, name)));
    if (logs) chats++;
  }
  for (const part of HOME_PARTS) if (part !== "chats") await packer.addTree(part);
  await packer.finish();
  return { chats, damage };
}

/** Iterating over a stream gives all that has piled up in it as one piece, which piping does not. */
async function* gathered(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield* stream;
}

/** Call it `exclusively`. The file appears whole or not at all. */
export async function writeBackup(store: ChatStore, file: string, options: BackupOptions = {}): Promise<Written> {
  const { signal, reserveBytes = RESERVE_BYTES } = options;
  const folder = dirname(file);
  const draft = `${file}.partial`;
  let size = 0;

  async function* whileThereIsRoom(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let checkAt = 0;
    for await (const chunk of chunks) {
      if (size >= checkAt) {
        checkAt = size + CHECK_DISK_EVERY_BYTES;
        if ((await freeBytes(folder)) < reserveBytes) {
          throw new SetupError(`The backup would leave less than ${bytes(reserveBytes)} free in ${folder}. Make room.`);
        }
      }
      size += chunk.length;
      yield chunk;
    }
  }

  await mkdir(folder, { recursive: true, mode: 0o700 });
  await rm(draft, { force: true });
  const packer = new Packer(store.home.root);
  try {
    const output = createWriteStream(draft, { flags: "wx", mode: 0o600, flush: true });
    // Else an early failure could remove the draft before it is made.
    await once(output, "open");
    const source = packer.tar as unknown as NodeJS.ReadableStream;
    const backlog = new PassThrough({ highWaterMark: ZLIB_BYTES });
    const gzip = createGzip({ level: 1, chunkSize: ZLIB_BYTES });
    const saved = pipeline(source, backlog, gathered, gzip, whileThereIsRoom, output, { signal });
    const filled = fill(packer, store).catch((error) => void packer.tar.destroy(error));
    await saved;
    await rename(draft, file);
    await syncPath(folder);
    return { chats: 0, damage: [], ...(await filled), bytes: size, problems: packer.problems };
  } finally {
    await rm(draft, { force: true });
  }
}

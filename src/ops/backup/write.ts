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
import { FORMAT, type Log } from "../../chat/state.js";
import type { ChatStore } from "../../chat/store/store.js";
import { INDEX_FOLDER_SUFFIX } from "../../memory/search/location.js";
import { HOME_CACHES, HOME_SUFFIX } from "../../tools/exec/home.js";
import { BackupStore } from "../store/backup.js";
import { HOME_PARTS, MANIFEST, type Manifest, RESERVE_BYTES, ZLIB_BYTES } from "./layout.js";
import { Packer } from "./packer.js";

const CHECK_DISK_EVERY_BYTES = 8 * 2 ** 20;

type BackupOptions = {
  signal?: AbortSignal;
  /** The backup is given up rather than leave its disk with less room than this. */
  reserveBytes?: number;
};
/** `damage` describes the archive files that were already damaged. They are saved as they are. */
type Contents = { chats: number; damage: string[] };
type Written = Contents & { bytes: number; problems: string[] };

/** Search indexes are made again from what is saved. */
const isIndex = (name: string): boolean => name.split("/")[2] === `workspace${INDEX_FOLDER_SUFFIX}`;

/** The caches in a workspace's `HOME`. */
const isCache = (name: string): boolean =>
  HOME_CACHES.some((cache) => name.replace(/^chats\/[^/]+\//, "") === `workspace${HOME_SUFFIX}/${cache}`);

/** False for an archive file written after the snapshot. After a restore, new entries would reuse its numbers. */
function belongsTo(logs: Map<number, Log>, name: string): boolean {
  const [, , part, session, file] = name.split("/");
  if (part !== "archive" || session === undefined) return true;
  const last = file === undefined ? 1 : Number(/^\d+-(\d+)\.jsonl$/.exec(file)?.[1]);
  return last <= (logs.get(Number(session))?.archivedSeq ?? 0);
}

/** A chat's files are read after its snapshot. A file is written before the entry that names it, so none is missed. */
async function packAll(packer: Packer, store: ChatStore): Promise<Contents> {
  const { home } = store;
  const backupStore = new BackupStore(store);
  const manifest: Manifest = { format: FORMAT, createdAt: Date.now() };
  await packer.add({ name: MANIFEST }, JSON.stringify(manifest));
  const { shared, byChat } = await backupStore.surveyKeys();
  // Shared keys go first, so that no platform's saved read position is ahead of the messages in the saved chats.
  for await (const writes of backupStore.sharedWrites(shared)) await packer.addWrites(writes);

  let chats = 0;
  const damage: string[] = [];
  for (const chatId of new Set([...byChat.keys(), ...(await store.chatIds()), ...(await namesIn(home.chats))])) {
    const { writes, logs, isDamaged } = await backupStore.snapshotChat(chatId, byChat.get(chatId) ?? []);
    await packer.addWrites(writes);
    if (isDamaged) packer.problems.push(`The state of chat ${chatId} is damaged. The chat is saved as it is.`);
    for (const [session, log] of logs ?? []) {
      let missing = log.lastSeq - log.archivedSeq;
      for await (const page of backupStore.logWrites(chatId, session, log)) {
        await packer.addWrites(page);
        missing -= page.length;
      }
      if (missing) packer.problems.push(`Redis lacks ${missing} of the entries of session ${session} in ${chatId}.`);
    }
    for await (const each of archiveDamage(home.archive(chatId), logs ?? new Map())) damage.push(each);
    await packer.addTree(
      `chats/${chatId}`,
      (name) => !isIndex(name) && !isCache(name) && (!logs || belongsTo(logs, name)),
    );
    if (logs || isDamaged) chats++;
  }
  for (const part of HOME_PARTS) if (part !== "chats") await packer.addTree(part, (name) => !isCache(name));
  await packer.finish();
  return { chats, damage };
}

/** Merges small chunks for gzip: iterating over a stream yields all that it has buffered, which piping does not. */
async function* coalesce(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield* stream;
}

/** Call with the maintenance lock held. The file appears whole or not at all. */
export async function writeBackup(store: ChatStore, file: string, options: BackupOptions = {}): Promise<Written> {
  const { signal, reserveBytes = RESERVE_BYTES } = options;
  const folder = dirname(file);
  const partial = `${file}.partial`;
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
  await rm(partial, { force: true });
  const packer = new Packer(store.home.root);
  try {
    const output = createWriteStream(partial, { flags: "wx", mode: 0o600, flush: true });
    // Otherwise, after an early failure, the cleanup could run before the file is created.
    await once(output, "open");
    const source = packer.tar as unknown as NodeJS.ReadableStream;
    const buffer = new PassThrough({ highWaterMark: ZLIB_BYTES });
    const gzip = createGzip({ level: 1, chunkSize: ZLIB_BYTES });
    const saved = pipeline(source, buffer, coalesce, gzip, whileThereIsRoom, output, { signal });
    const filled = packAll(packer, store).catch((error) => void packer.tar.destroy(error));
    await saved;
    await rename(partial, file);
    await syncPath(folder);
    return { chats: 0, damage: [], ...(await filled), bytes: size, problems: packer.problems };
  } finally {
    await rm(partial, { force: true });
  }
}

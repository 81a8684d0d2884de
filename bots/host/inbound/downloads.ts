import { existsSync } from "node:fs";
import { join } from "node:path";
import { isStorageFull } from "../../../common/errors.js";
import { writeDurably } from "../../../common/files.js";
import { backOffMs, pause } from "../../../common/wait.js";
import type { Attachment, Role } from "../../../queue/messages.js";
import { UndeliverableError } from "../../port/adapter.js";
import type { RemoteFile } from "../../port/host.js";
import { LIMITS } from "../../port/limits.js";
import { digest, type PlatformDeps } from "../deps.js";

const MAX_BYTES = LIMITS.attachmentMegabytes * 2 ** 20;
const TOO_LARGE = `it is larger than the limit of ${LIMITS.attachmentMegabytes} MB`;
const NO_ROOM = "this chat's storage is full; an owner can delete old sessions or raise media.maxChatBytes";
const ATTEMPTS = 3;
const DISK_TOPIC = "media-disk-full";

export function unreadable({ name, caption }: RemoteFile, reason: string): Attachment {
  return { kind: "unreadable", name, caption, reason };
}

/**
 * Saves a file in the chat's media folder, or returns why it could not. The name follows from `id`, so a redelivered
 * event is not downloaded twice. It throws only when `signal` is aborted.
 */
export async function download(
  { mediaFolder, hasRoomFor, alerts, log }: PlatformDeps,
  { chatId, id, remote, role }: { chatId: string; id: string; remote: RemoteFile; role: Role },
  signal: AbortSignal,
): Promise<Attachment> {
  if ((remote.bytes ?? 0) > MAX_BYTES) return unreadable(remote, TOO_LARGE);
  const { kind, name, caption, mediaType } = remote;
  const file = `in-${digest(id)}${/\.[a-z\d]{1,8}$/i.exec(name)?.[0].toLowerCase() ?? ""}`;
  const path = join(mediaFolder(chatId), file);
  const saved: Attachment = { kind, name, caption, mediaType, file };
  if (existsSync(path)) return saved;
  if (role !== "owner" && !(await hasRoomFor(chatId, remote.bytes ?? MAX_BYTES))) return unreadable(remote, NO_ROOM);

  const cancel = new AbortController();
  const stop = () => cancel.abort();
  const deadline = setTimeout(stop, LIMITS.downloadSeconds * 1000);
  signal.addEventListener("abort", stop);
  try {
    for (let attempt = 1; ; attempt++) {
      try {
        signal.throwIfAborted();
        await writeDurably(path, limited(await remote.open(cancel.signal)), cancel.signal);
        void alerts.clear(DISK_TOPIC);
        return saved;
      } catch (err) {
        signal.throwIfAborted();
        const reason = finalReason(err, cancel.signal.aborted);
        if (reason || attempt === ATTEMPTS) {
          log.warn({ chat: chatId, problem: reason ?? String(err) }, "an attachment was not downloaded");
          if (isStorageFull(err)) void alerts.raise(DISK_TOPIC, "The disk is full, so attachments cannot be saved.");
          return unreadable(remote, reason ?? "the download failed; it may work if sent again");
        }
        await pause(backOffMs(attempt), cancel.signal);
      }
    }
  } finally {
    clearTimeout(deadline);
    signal.removeEventListener("abort", stop);
    stop();
  }
}

function finalReason(error: unknown, timedOut: boolean): string | undefined {
  if (timedOut) return `the download took more than ${LIMITS.downloadSeconds} seconds`;
  if (isStorageFull(error)) return "the server's disk is full";
  return error instanceof UndeliverableError ? error.message : undefined;
}

async function* limited(body: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_BYTES) throw new UndeliverableError(TOO_LARGE);
    yield chunk;
  }
}

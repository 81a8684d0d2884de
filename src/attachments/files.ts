// Files are named after their content, so storing one again after a crash changes nothing.

import type { Stats } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { writeDurably } from "../../common/files.js";
import { tail } from "../../common/text.js";
import { shortHash } from "../workspace/files.js";
import { resolveInside } from "../workspace/paths.js";

export const MEGABYTE = 1024 * 1024;
const MAX_FILE_BYTES = 50 * MEGABYTE;

type Content = Uint8Array | string;

export function checkSize(size: number): void {
  if (size > MAX_FILE_BYTES) throw new UnreadableError(`It is larger than ${MAX_FILE_BYTES / MEGABYTE} MB.`);
  if (size === 0) throw new UnreadableError("It is empty.");
}

export function readWhole(file: FileHandle, { size }: Stats): Promise<Buffer> {
  checkSize(size);
  return file.readFile();
}

/** Resolves to the file's name in the chat's media folder. */
export type StoreMedia = (content: Uint8Array, extension: string) => Promise<string>;

export const contentName = (content: Content, extension: string): string => `${shortHash(content, 32)}.${extension}`;

export const storeIn =
  (mediaFolder: string): StoreMedia =>
  async (content, extension) => {
    const file = contentName(content, extension);
    await writeDurably(join(mediaFolder, file), content);
    return file;
  };

/** Resolves to the file's path within the workspace. */
export async function saveToInbox(workspace: string, name: string, content: Content): Promise<string> {
  // 60 units are at most 180 bytes, which every file system takes. The end is kept, for its extension.
  const path = `inbox/${shortHash(content, 10)}-${tail(name.replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_"), 60)}`;
  await writeDurably(await resolveInside(workspace, path), content);
  return path;
}

/** An attachment cannot be read. The message is shown to the sender, so it must hold no path or secret. */
export class UnreadableError extends Error {
  override readonly name = "UnreadableError";
}

/** For `catch`, on a job whose error messages are already fit to show. */
export const asUnreadable =
  (signal: AbortSignal) =>
  (cause: Error): never => {
    signal.throwIfAborted();
    throw new UnreadableError(cause.message, { cause });
  };

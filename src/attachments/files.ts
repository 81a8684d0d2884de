// Files are named for their content, so that storing one again after a crash changes nothing.
import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { writeDurably } from "../../common/files.js";
import { tail } from "../../common/text.js";
import { resolveInside } from "../workspace/paths.js";
import { UnreadableError } from "./errors.js";

export const MEGABYTE = 1024 * 1024;
const MAX_FILE_BYTES = 50 * MEGABYTE;

type Content = Uint8Array | string;

export const digest = (content: Content, length: number): string =>
  createHash("sha256").update(content).digest("hex").slice(0, length);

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

export const contentName = (content: Content, extension: string): string => `${digest(content, 32)}.${extension}`;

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
  const path = `inbox/${digest(content, 10)}-${tail(name.replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_"), 60)}`;
  await writeDurably(await resolveInside(workspace, path), content);
  return path;
}

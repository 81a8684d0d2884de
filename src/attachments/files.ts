// What the readers of files share. Files are stored under names that follow from their content, so storing one again
// after a crash changes nothing.

import type { Stats } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import { writeDurably } from "../../common/files.js";
import { inSubprocess } from "../../common/subprocess.js";
import type { DocumentPart, ImagePart } from "../context/messages.js";
import { shortHash } from "../workspace/files.js";

export const MEGABYTE = 1024 * 1024;
const MAX_FILE_BYTES = 50 * MEGABYTE;

/** What the model is shown of a file. */
export type Content = {
  text: string;
  media: (ImagePart | DocumentPart)[];
  /** What the model should know of how the file was read, such as what is missing. */
  note?: string;
  /** The text is the file itself, and not converted from it. */
  isPlainText?: boolean;
};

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

export const contentName = (content: Uint8Array, extension: string): string => `${shortHash(content, 32)}.${extension}`;

export const storeIn =
  (mediaFolder: string): StoreMedia =>
  async (content, extension) => {
    const file = contentName(content, extension);
    await writeDurably(join(mediaFolder, file), content);
    return file;
  };

/** A file cannot be read. The message is shown to the sender, so it must hold no path or secret. */
export class UnreadableError extends Error {
  override readonly name = "UnreadableError";
}

/** Runs a module's job in a subprocess, one file at a time to limit memory use. Its errors must be fit to show. */
export function parser<Job extends (input: never) => unknown>(module: URL, what: string) {
  const oneAtATime = pLimit(1);
  return (input: Parameters<Job>[0], signal: AbortSignal): Promise<Awaited<ReturnType<Job>>> =>
    oneAtATime(() => inSubprocess<Job>(module, input, { what, signal })).catch((cause: Error) => {
      signal.throwIfAborted();
      throw new UnreadableError(cause.message, { cause });
    });
}

// Changes single lines of a note file. Lines are handled as Latin-1, so the others keep their bytes in any encoding.

import { mkdir, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { ifMissing } from "../../../common/files.js";
import { replaceIfUnchanged } from "../../workspace/files.js";

export const splitLines = (content: Buffer): string[] => content.toString("latin1").split(/(?<=\n|\r(?!\n))/);
export const joinLines = (lines: string[]): Buffer => Buffer.from(lines.join(""), "latin1");
export const ended = (line: string): string => (/[\r\n]$/.test(line) ? line : `${line}\n`);
export const textOfLine = (bytes: string): string => Buffer.from(bytes, "latin1").toString().trim();

/** `edit` gets the lines with their line breaks, and is called again if someone else changes the file meanwhile. */
export async function editLines(
  path: string,
  edit: (lines: string[]) => string[],
  beforeWriting?: (before: Buffer | undefined) => Promise<void>,
): Promise<void> {
  const before = await readFile(path).catch(ifMissing(undefined));
  const after = joinLines(edit(before?.length ? splitLines(before) : []));
  if (after.equals(before ?? Buffer.alloc(0))) return;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  if (!(await replaceIfUnchanged(path, before, after, async () => beforeWriting?.(before))))
    await editLines(path, edit, beforeWriting);
}

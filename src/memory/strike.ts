// Taking a forgotten fact's lines out of the notes.

import { readFile } from "node:fs/promises";
import { ifMissing } from "../../queue/files.js";
import { pacer } from "../common/pace.js";
import { replaceIfUnchanged } from "../workspace/replace.js";
import { filesNamed, keptVersions, noteFiles } from "./note-files.js";
import { passagesWhere, type Traces } from "./traces.js";

/** The file's other lines keep their bytes, whatever the encoding. */
async function strike(workspace: string, name: string, traces: Traces, renew: () => Promise<void>): Promise<void> {
  const [file] = await filesNamed(workspace, [name]);
  if (!file) return;
  const pace = pacer();
  const before = await readFile(file.path);
  const lines = before.toString("latin1").split(/(?<=\n|\r(?!\n))/);
  const kept: string[] = [];
  for (const line of lines) {
    const found = await passagesWhere(Buffer.from(line, "latin1").toString(), (reading) => reading.shows(traces), pace);
    if (found.length === 0) kept.push(line);
  }
  if (kept.length === lines.length) return;
  const after = Buffer.from(kept.join(""), "latin1");
  const isDone = await replaceIfUnchanged(file.path, before, after, renew).catch(ifMissing(true));
  if (!isDone) await strike(workspace, name, traces, renew);
}

/** The caller holds the lock on the notes. */
export async function strikeFromNotes(workspace: string, traces: Traces, renew: () => Promise<void>): Promise<void> {
  const files = [...(await noteFiles(workspace)), ...(await keptVersions(workspace))];
  for (const { name } of files) await strike(workspace, name, traces, renew);
}

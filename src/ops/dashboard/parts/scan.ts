// Reads a long session quickly, by parsing only those lines of its archive that may matter.

import { archiveFiles, readLines } from "../../../chat/archive.js";
import { parseEntry } from "../../../chat/lines.js";
import type { Session } from "../../../chat/state.js";
import type { ChatStore } from "../../../chat/store/store.js";
import type { Entry } from "../../../context/entries.js";

export type LineFilter = (line: Buffer) => boolean;

type Range = { chatId: string; session: Session; from: number; to: number };

/** The entries whose lines pass `mayMatter`. Where a range is in Redis or in a damaged file, the others come too. */
export async function scanEntries(store: ChatStore, range: Range, mayMatter: LineFilter): Promise<Entry[]> {
  const { chatId, session, from, to } = range;
  const files = to <= session.archivedSeq ? await archiveFiles(store.home.archive(chatId), session.number) : [];
  const lines: Buffer[] = [];
  for (const file of files) {
    const next = from + lines.length;
    if (next > to || file.first > next || file.last < next) continue;
    const all = await readLines(file);
    if (all.length === file.last - file.first + 1) lines.push(...all.slice(next - file.first, to - file.first + 1));
  }
  const entries = lines.filter(mayMatter).map((line) => parseEntry(line.toString()));
  const isWhole = lines.length > to - from && entries.every((entry) => entry !== undefined);
  return isWhole ? entries : store.read(chatId, session.number, from, to);
}

// Reads a chat's whole archive, to name the files that have lost entries.
import { counted } from "../../common/format.js";
import { archiveFiles, archivePath, readEntries } from "./archive.js";
import type { Log } from "./state.js";

/** A sentence for each file that is damaged or gone. `logs` is by session. */
export async function* archiveDamage(archive: string, logs: ReadonlyMap<number, Log>): AsyncGenerator<string> {
  for (const [session, { archivedSeq }] of logs) {
    const gone = (first: number, last: number): string =>
      `${archivePath(archive, session, first, last)} is missing, with entries ${first} to ${last} of session ${session}.`;
    let reached = 0;
    for (const file of await archiveFiles(archive, session)) {
      if (file.first > archivedSeq) break;
      if (file.first > reached + 1) yield gone(reached + 1, file.first - 1);
      reached = Math.max(reached, file.last);
      const count = file.last - file.first + 1;
      const lost = count - (await readEntries(file)).size;
      if (lost) yield `${file.path} is damaged: ${lost} of its ${counted(count, "line")} cannot be read.`;
    }
    if (reached < archivedSeq) yield gone(reached + 1, archivedSeq);
  }
}

export const DAMAGE_ADVICE = "Only those entries are left out. To get them back, copy the file from an earlier backup.";

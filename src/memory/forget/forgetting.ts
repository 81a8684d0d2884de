// Previews, applies, lists and undoes a /forget.
import type { Redis } from "ioredis";
import type { Transcripts } from "../../chat/transcripts.js";
import { withWorkspaceLock } from "../../workspace/store.js";
import type { Tombstone } from "./forgotten.js";
import { Matcher } from "./matcher.js";
import { type RemovedLine, removeFromNotes, restoreLines, wordsOfLine } from "./note-lines.js";
import { Tombstones } from "./store.js";
import { createScans, type ForgetRequest, type Survey, survey } from "./survey.js";

/** `files` has an entry for each line that was removed. */
export type ListedTombstone = Pick<Tombstone, "words" | "at" | "asker"> & { id: string; files: string[] };

export class Forgetting {
  readonly tombstones: Tombstones;
  readonly #scans = createScans();

  constructor(
    private readonly redis: Redis,
    private readonly transcripts: Transcripts,
  ) {
    this.tombstones = new Tombstones(redis, transcripts);
  }

  /** What would be removed and hidden. It changes nothing. */
  async survey(request: ForgetRequest): Promise<Survey> {
    const forgotten = await this.tombstones.current(request.workspace, request.chatId);
    return survey(request, this.transcripts, forgotten, this.#scans);
  }

  /**
   * Safe to repeat with the same `id`, and resolves to whether this was a repeat. The tombstone is stored first, so the
   * text stays hidden after a crash.
   */
  forget(
    { workspace, chatId }: ForgetRequest,
    found: Survey,
    id: string,
    asker?: Tombstone["asker"],
  ): Promise<boolean> {
    return withWorkspaceLock(this.redis, workspace, "notes", async (renew) => {
      const earlier = (await this.tombstones.all(workspace)).get(id);
      const tombstone = earlier ?? { ...found.terms, at: Date.now(), chatId, asker, isRenewed: false, restated: [] };
      if (!earlier) await this.tombstones.add(workspace, id, tombstone);
      const save = (lines: RemovedLine[]) => this.tombstones.addLines(workspace, id, lines);
      await removeFromNotes(workspace, new Matcher(tombstone), save, renew);
      return earlier !== undefined;
    });
  }

  /** Newest first. */
  async list(workspace: string): Promise<ListedTombstone[]> {
    const listed = [...(await this.tombstones.all(workspace))].map(async ([id, { words, at, asker }]) => {
      const files = (await this.tombstones.linesOf(workspace, id)).map(({ file }) => file);
      return { id, words, at, asker, files };
    });
    return (await Promise.all(listed)).sort((a, b) => b.at - a.at);
  }

  /** Safe to repeat. A line that another tombstone also covers stays removed, and is counted as `withheld`. */
  restore(workspace: string, id: string): Promise<{ returned: number; withheld: number }> {
    return withWorkspaceLock(this.redis, workspace, "notes", async (renew) => {
      const removed = await this.tombstones.linesOf(workspace, id);
      let free = removed;
      for (const [other, tombstone] of await this.tombstones.all(workspace)) {
        if (other === id) continue;
        const matcher = new Matcher(tombstone);
        const covered = new Set(free.filter(({ bytes }) => matcher.coversLine(wordsOfLine(bytes))));
        if (covered.size) await this.tombstones.addLines(workspace, other, [...covered]);
        free = free.filter((line) => !covered.has(line));
      }
      await restoreLines(workspace, free, renew);
      await this.tombstones.remove(workspace, [id]);
      return { returned: free.length, withheld: removed.length - free.length };
    });
  }
}

// Brings the indexes up to date with the transcript, the notes and what is forgotten.
import { DAY_MS, localDay } from "../../../common/dates.js";
import { yieldPeriodically } from "../../../common/wait.js";
import type { SessionLog, Transcripts } from "../../chat/transcripts.js";
import { entriesOf } from "../../chat/transcripts.js";
import { isLost } from "../../context/lost.js";
import type { Forgotten } from "../forget/forgotten.js";
import { isUntrustedEntry, passagesOf, saidIn } from "../text/passages.js";
import type { Batch } from "./chat-index.js";
import type { EngineProcess } from "./engine-process.js";
import { windowOf } from "./excerpts.js";
import { chatIndexPath, DamagedIndexError, notesIndexPath, removeChatIndexes } from "./location.js";

/** The search process answers nothing else while it stores a batch. */
const BATCH_PASSAGES = 250;

export type Scope = { chatId: string; workspace: string };
export type IndexerDeps = {
  transcripts: Transcripts;
  timeZone: string;
  engine: EngineProcess;
  forgotten(workspace: string): Promise<Forgotten>;
};
type Source = Scope & { path: string; stamp: string; timeZone: string; forgotten: Forgotten };
type Update = { since: number; done: Promise<unknown>; next?: Promise<void> };

export class Indexer {
  readonly #updates = new Map<string, Update>();

  constructor(private readonly deps: IndexerDeps) {}

  /** For how long the chat's index has been busy catching up. */
  busyMs(chatId: string): number {
    return performance.now() - (this.#updates.get(chatId)?.since ?? performance.now());
  }

  /** Resolves once the index holds the words of all that was stored before the call, and nothing forgotten. */
  chat(scope: Scope): Promise<void> {
    return this.#afterRunning(scope.chatId, () => this.#updateChat(scope));
  }

  /** The same for the notes. */
  notes(workspace: string): Promise<void> {
    return this.#afterRunning(workspace, () =>
      this.deps.engine.call("indexNotes", notesIndexPath(workspace), workspace),
    );
  }

  /** One update of an index runs at a time, and all who ask meanwhile share the next. */
  #afterRunning(name: string, update: () => Promise<void>): Promise<void> {
    const start = (since: number): Promise<void> => {
      const result = update().catch((error: Error) =>
        error.name === DamagedIndexError.name ? update() : Promise.reject(error),
      );
      const end = (): void => void (running.next || this.#updates.delete(name));
      const running: Update = { since, done: result.then(end, end) };
      this.#updates.set(name, running);
      return result;
    };
    const running = this.#updates.get(name);
    if (!running) return start(performance.now());
    running.next ??= running.done.then(() => start(running.since));
    return running.next;
  }

  async #updateChat({ chatId, workspace }: Scope): Promise<void> {
    const { transcripts, engine } = this.deps;
    let last: Source | undefined;
    // A deletion or a forgetting may come while the logs are read, so the last round only looks for one.
    for (;;) {
      const [{ stamp, logs, timeZone = this.deps.timeZone }, forgotten] = await Promise.all([
        transcripts.logs(chatId),
        this.deps.forgotten(workspace),
      ]);
      if (logs.length === 0) return removeChatIndexes(workspace, chatId);
      const path = chatIndexPath(workspace, chatId, stamp);
      if (last?.path === path && last.forgotten.version === forgotten.version) return engine.call("erase", path);
      const indexed = await engine.call("indexedUpTo", path, forgotten.version);
      if (indexed.size === 0 || last) await removeChatIndexes(workspace, chatId, path);
      const source = { chatId, workspace, path, stamp, timeZone, forgotten };
      let isWhole = true;
      for (const log of logs.toReversed()) isWhole &&= await this.#readLog(source, log, indexed.get(log.session) ?? 0);
      last = isWhole ? source : undefined;
    }
  }

  /** False if another process has moved the index on meanwhile. */
  async #readLog(
    { chatId, path, stamp, timeZone, forgotten }: Source,
    { session, lastSeq }: SessionLog,
    after: number,
  ): Promise<boolean> {
    const { transcripts, engine } = this.deps;
    const pace = yieldPeriodically();
    const batchAfter = (after: number): Batch => ({
      forgotten: forgotten.version,
      session,
      after,
      last: after,
      lost: 0,
      passages: [],
    });
    let batch = batchAfter(after);
    for await (const entry of entriesOf(transcripts, chatId, { session, from: after + 1, to: lastSeq })) {
      const { seq, at } = entry;
      const said = saidIn(entry);
      if (said) {
        const day = Date.parse(localDay(at, timeZone)) / DAY_MS;
        const place = {
          kind: said.by,
          source: said.speaker.toWellFormed(),
          seq,
          at,
          day,
          isUntrusted: isUntrustedEntry(entry),
        };
        for (const span of passagesOf(said)) {
          const text = windowOf(said.text, span).toWellFormed();
          const isHidden = forgotten.hidesStored({ chatId, stamp, session, entry }, text);
          batch.passages.push({ ...place, start: span.start, text: isHidden ? undefined : text });
          await pace();
        }
      }
      batch.last = seq;
      if (isLost(entry)) batch.lost++;
      if (batch.passages.length < BATCH_PASSAGES && seq < lastSeq) continue;
      if (!(await engine.call("addBatch", path, batch))) return false;
      batch = batchAfter(seq);
    }
    return true;
  }
}

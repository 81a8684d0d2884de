// Notes, recall and forgetting, as the rest of besom uses them.

import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { localDay } from "../../common/dates.js";
import { namesIn } from "../../common/files.js";
import { clip } from "../../common/text.js";
import { PendingWork, within } from "../../common/wait.js";
import type { Transcripts } from "../chat/transcripts.js";
import type { Home } from "../config/home.js";
import type { History } from "../workspace/history.js";
import { withWorkspaceLock } from "../workspace/store.js";
import { ModelInstaller } from "./embedding/installer.js";
import type { ModelSource } from "./embedding/model.js";
import { Forgetting } from "./forget/forgetting.js";
import type { Forgotten } from "./forget/forgotten.js";
import { appendToDay } from "./notes/changes.js";
import { asPlainNote } from "./notes/note.js";
import { Notebook } from "./notes/notebook.js";
import { removeMark } from "./notes/vouch.js";
import { around, type RefRequest } from "./search/around.js";
import { EngineProcess } from "./search/engine-process.js";
import type { Scope } from "./search/indexer.js";
import { erasureMarks } from "./search/location.js";
import type { Attachment, NewMessage, Recall, Search } from "./search/recall.js";

const ERASE_PATIENCE_MS = 5000;
/** What is left by then waits for a Redis that is down. */
const CLOSE_PATIENCE_MS = 1000;

export type MemoryOptions = {
  transcripts: Transcripts;
  redis: Redis;
  timeZone: string;
  log: Logger;
  /** Keeps the earlier versions of the notes. */
  history: History;
  /** Where the embedding model comes from. Without it, search goes by words. */
  embedding?: ModelSource;
  /** By default, a search process of its own. */
  engine?: EngineProcess;
};

export type NewNotes = {
  workspace: string;
  notes: string[];
  at: number;
  /** The chat that they come from. If its users have restated something forgotten, it may be noted again. */
  chatId?: string;
};

export class Memory {
  readonly forgetting: Forgetting;
  readonly notebook: Notebook;
  /** For chats without one of their own. */
  timeZone: string;
  readonly #options: MemoryOptions;
  readonly #installer: ModelInstaller | undefined;
  readonly #engine: EngineProcess;
  readonly #pending = new PendingWork();
  #loaded: Promise<Recall> | undefined;
  #isClosed = false;

  constructor(options: MemoryOptions) {
    const { redis, transcripts, history, embedding, log } = options;
    this.#options = options;
    this.timeZone = options.timeZone;
    this.#installer = embedding && new ModelInstaller(embedding, log);
    this.#engine = options.engine ?? new EngineProcess(this.#installer?.folder);
    this.forgetting = new Forgetting(redis, transcripts);
    this.notebook = new Notebook(
      (workspace, work) => this.#withNotesLock(workspace, work),
      history,
      (at, chatId) => this.#dayOf(at, chatId),
    );
  }

  /** Returns how many were added. Duplicates within the day and notes about something forgotten are skipped. */
  async appendNotes({ workspace, notes, at, chatId }: NewNotes): Promise<number> {
    if (notes.length === 0) return 0;
    await this.forgotten(workspace, chatId);
    return this.#withNotesLock(workspace, async () => {
      const { hides } = await this.forgetting.tombstones.stored(workspace);
      const allowedLines = notes.map((note) => note.split("\n").filter((line) => !hides(line)));
      const allowed = allowedLines.map((lines) => lines.join("\n")).filter((note) => !hides(note));
      return appendToDay(workspace, await this.#dayOf(at, chatId), allowed.map(asPlainNote));
    });
  }

  /** Dated excerpts from all that the chat ever held and from its notes, or a sentence that says there are none. */
  async search(query: Search): Promise<string> {
    const [recall, forgotten] = await Promise.all([this.#recall(), this.forgotten(query.workspace, query.chatId)]);
    return this.#pending.add(recall.search(query, forgotten));
  }

  /** A message among its neighbours, or a page of a tool's result or of a long message. */
  async around(request: RefRequest): Promise<string> {
    return around(request, await this.forgotten(request.workspace, request.chatId), {
      ...this.#options,
      timeZone: this.timeZone,
    });
  }

  /** What a new message brings up from the notes and the session's compacted part. It never fails, or waits long. */
  attach(message: NewMessage): Promise<Attachment | undefined> {
    return this.#orWarn(message, "unasked recall failed", (recall) => recall.attach(message));
  }

  /** Builds the chat's index. There is no need to wait for it, and it never fails. */
  warm(scope: Scope): Promise<void> {
    return this.#orWarn(scope, "the search index could not be built", (recall) => recall.build(scope));
  }

  /** Erases from the workspace's indexes what it has forgotten. A large index finishes in the background. */
  eraseForgotten(scope: { workspace: string; chatId?: string }): Promise<void> {
    const erase = (recall: Recall) => recall.eraseForgotten(scope.workspace);
    return within(ERASE_PATIENCE_MS, this.#orWarn(scope, "the search index could not be erased", erase));
  }

  /** Finishes the erasures that a crash or a stop cut short. There is no need to wait for it, and it never fails. */
  async resumeErasing(home: Home): Promise<void> {
    const chatIds = await namesIn(home.chats).catch(() => []);
    for (const workspace of [home.mainWorkspace, ...chatIds.map((id) => home.workspace({ id, home: false }))]) {
      const marks = await erasureMarks(workspace).catch(() => []);
      if (marks.length > 0 && !this.#isClosed) await this.eraseForgotten({ workspace });
    }
  }

  /** Unset if search goes by meaning too. */
  whyWordsOnly(): string | undefined {
    const { modelFailure } = this.#engine;
    return modelFailure
      ? `The embedding model does not run here. ${clip(modelFailure, 200)}`
      : this.#installer?.whyMissing;
  }

  /** What the workspace has forgotten. Pass `chatId` so that anything its users have restated since is allowed. */
  forgotten(workspace: string, chatId?: string): Promise<Forgotten> {
    return this.forgetting.tombstones.current(workspace, chatId);
  }

  /** Removes the "unverified" mark from the note with this id. Resolves to the note, if it was there and marked. */
  vouch(workspace: string, id: string): Promise<string | undefined> {
    return this.#withNotesLock(workspace, () => removeMark(workspace, id));
  }

  /** Stops the indexing and the model's download. Once it resolves, neither writes to the home. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([this.#engine.close(), this.#installer?.close()]);
    await within(CLOSE_PATIENCE_MS, this.#pending.ended());
  }

  async #dayOf(at: number, chatId: string | undefined): Promise<string> {
    const own = chatId === undefined ? undefined : (await this.#options.transcripts.logs(chatId)).timeZone;
    return localDay(at, own ?? this.timeZone);
  }

  #withNotesLock<Result>(workspace: string, work: () => Promise<Result>): Promise<Result> {
    return withWorkspaceLock(this.#options.redis, workspace, "notes", work);
  }

  #recall(): Promise<Recall> {
    this.#loaded ??= import("./search/recall.js").then(({ Recall }) => {
      const forgotten = (workspace: string) => this.forgetting.tombstones.stored(workspace);
      return new Recall({ ...this.#options, engine: this.#engine, installer: this.#installer, forgotten });
    });
    return this.#loaded;
  }

  async #orWarn<Result>({ chatId }: Partial<Scope>, warning: string, work: (recall: Recall) => Promise<Result>) {
    try {
      return await this.#pending.add(this.#recall().then(work));
    } catch (err) {
      if (!this.#isClosed) this.#options.log.warn({ err, chat: chatId }, warning);
      return undefined;
    }
  }
}

// Notes, recall and forgetting, as the rest of besom uses them.

import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { sum } from "../../common/compute.js";
import { localDay } from "../../common/dates.js";
import type { Transcripts } from "../chat/transcripts.js";
import { History } from "../workspace/history.js";
import { withWorkspaceLock } from "../workspace/store.js";
import { Forgetting } from "./forget/forgetting.js";
import type { Forgotten } from "./forget/forgotten.js";
import { appendToDay } from "./notes/changes.js";
import { asPlainNote } from "./notes/note.js";
import { Notebook } from "./notes/notebook.js";
import { removeMark } from "./notes/vouch.js";
import { around, type RefRequest } from "./search/around.js";
import { INDEX_IDLE_MS, LARGE_BUILD_ENTRIES } from "./search/index-limits.js";
import type { Attachment, NewMessage, Query, Recall } from "./search/recall.js";

export type MemoryOptions = {
  transcripts: Transcripts;
  redis: Redis;
  timeZone: string;
  log: Logger;
  /** Bounds the earlier versions that are kept of the notes. */
  maxWorkspaceBytes?: number;
  /** The limit for all search indexes together. One chat may take two thirds of it. */
  maxIndexBytes?: number;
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
  readonly #options: MemoryOptions;
  #loaded: Promise<Recall> | undefined;

  constructor(options: MemoryOptions) {
    this.#options = options;
    this.forgetting = new Forgetting(options.redis, options.transcripts);
    const history = new History(options.maxWorkspaceBytes ?? Number.POSITIVE_INFINITY);
    this.notebook = new Notebook((workspace, work) => this.#withNotesLock(workspace, work), history, options.timeZone);
  }

  /** Returns how many were added. Duplicates within the day and notes about something forgotten are skipped. */
  async appendNotes({ workspace, notes, at, chatId }: NewNotes): Promise<number> {
    if (notes.length === 0) return 0;
    await this.forgotten(workspace, chatId);
    return this.#withNotesLock(workspace, async () => {
      const { hides } = await this.forgetting.tombstones.stored(workspace);
      const allowedLines = notes.map((note) => note.split("\n").filter((line) => !hides(line)));
      const allowed = allowedLines.map((lines) => lines.join("\n")).filter((note) => !hides(note));
      return appendToDay(workspace, localDay(at, this.#options.timeZone), allowed.map(asPlainNote));
    });
  }

  /** Dated excerpts from all that the chat ever held and from its notes, or a sentence that says there are none. */
  async search(query: Query): Promise<string> {
    const [recall, forgotten] = await Promise.all([this.#recall(), this.forgotten(query.workspace, query.chatId)]);
    return recall.search(query, forgotten);
  }

  /** A message among its neighbours, or a page of a tool's result or of a long message. */
  async around(request: RefRequest): Promise<string> {
    return around(request, await this.forgotten(request.workspace, request.chatId), this.#options);
  }

  /** Strong matches for a new message in the session's compacted part. It never fails, and never waits long. */
  async attach(message: NewMessage): Promise<Attachment | undefined> {
    if (message.before <= 1) return undefined;
    try {
      return await (await this.#recall()).attach(message, () => this.forgetting.tombstones.stored(message.workspace));
    } catch (err) {
      this.#options.log.warn({ err, chat: message.chatId }, "unasked recall failed");
      return undefined;
    }
  }

  /** Builds the chat's index in the background. There is no need to wait for it, and it never fails. */
  async warm(chatId: string): Promise<void> {
    try {
      await (await this.#recall()).indexes.withChat(chatId, () => {});
    } catch (err) {
      const { redis, log } = this.#options;
      if (redis.status !== "end") log.warn({ err, chat: chatId }, "the recall index could not be built");
    }
  }

  /** At start-up, builds the indexes that are too large to build during a reply. Pass the most recent chat first. */
  async warmLarge(chats: readonly { chatId: string; activeAt: number }[], signal: AbortSignal): Promise<void> {
    for (const { chatId, activeAt } of chats) {
      if (signal.aborted || Date.now() - activeAt > INDEX_IDLE_MS) return;
      const { logs } = await this.#options.transcripts.logs(chatId);
      if (sum(logs, ({ lastSeq }) => lastSeq) <= LARGE_BUILD_ENTRIES) continue;
      if (!(await this.#recall()).indexes.hasRoom) return;
      await this.warm(chatId);
    }
  }

  /** What the workspace has forgotten. Pass `chatId` so that anything its users have restated since is allowed. */
  forgotten(workspace: string, chatId?: string): Promise<Forgotten> {
    return this.forgetting.tombstones.current(workspace, chatId);
  }

  /** Removes the "unverified" mark from the note with this id. Resolves to the note, if it was there and marked. */
  vouch(workspace: string, id: string): Promise<string | undefined> {
    return this.#withNotesLock(workspace, () => removeMark(workspace, id));
  }

  #withNotesLock<Result>(workspace: string, work: () => Promise<Result>): Promise<Result> {
    return withWorkspaceLock(this.#options.redis, workspace, "notes", work);
  }

  #recall(): Promise<Recall> {
    this.#loaded ??= import("./search/recall.js").then(({ Recall }) => new Recall(this.#options));
    return this.#loaded;
  }
}

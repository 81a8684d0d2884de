// Reads chats, from any process. Writing goes through `ChatTransaction`.

import type { Redis } from "ioredis";
import { LRUCache } from "lru-cache";
import { sum } from "../../../common/compute.js";
import type { Chat } from "../../../queue/messages.js";
import type { Home } from "../../config/home.js";
import type { Entry } from "../../context/entries.js";
import { isLost } from "../../context/lost.js";
import { hasOmittedText, isPrune, omitPruned } from "../../context/omitted.js";
import { archiveFiles, readArchive } from "../archive.js";
import { highestDeleted, readDeletions } from "../deletions.js";
import { parseEntry } from "../lines.js";
import { DamagedStateError, parseSession, parseState } from "../parse-state.js";
import { type ChatState, logsOf, newChatState, type Session } from "../state.js";
import { type ChatLogs, entriesOf, pagesOf, type Transcripts } from "../transcripts.js";
import { CHATS_KEY, leftoversKey, logKey, orderKey, sessionsKey, stateKey, stopKey } from "./keys.js";

const CACHED_CHATS = 2000;
const CACHED_ENTRY_CHARS = 24_000_000;

/** KEYS: state, sessions. A script, since a full Redis refuses a transaction even if it only reads. */
const READ_SESSIONS = `#!lua flags=no-writes
return {redis.call('GET', KEYS[1]), redis.call('HVALS', KEYS[2])}`;

export type ChatSnapshot = {
  /** Unset for a chat that has stored nothing yet. */
  state: ChatState | undefined;
  /** The session's active part. */
  entries: readonly Entry[];
  stopOrder: number;
};

/** Valid on one connection only: a failover can lose the newest entries, and their numbers are then used again. */
type Cached = { stamp: string; session: number; entries: readonly Entry[]; connection: unknown };

const sizes = new WeakMap<Entry, number>();

export function serialize(entry: Entry): string {
  const json = JSON.stringify(entry);
  sizes.set(entry, json.length);
  return json;
}

function parse(id: string, json: string): Entry {
  const entry = parseEntry(json);
  if (!entry) throw new Error(`Entry ${Number.parseInt(id, 10)} of a transcript in Redis is damaged.`);
  sizes.set(entry, json.length);
  return entry;
}

export class ChatStore implements Transcripts {
  /** Entries never change, so a turn only reads those that other workers have added since. */
  readonly #active = new LRUCache<string, Cached>({
    max: CACHED_CHATS,
    maxSize: CACHED_ENTRY_CHARS,
    sizeCalculation: ({ entries }) => 1 + sum(entries, (entry) => sizes.get(entry) ?? serialize(entry).length),
  });

  constructor(
    readonly redis: Redis,
    readonly home: Home,
  ) {}

  chatIds(): Promise<string[]> {
    return this.redis.smembers(CHATS_KEY);
  }

  /** Every chat's state, the most recently active first, and why each damaged one cannot be read, by chat id. */
  async survey(chatIds?: readonly string[]): Promise<{ states: ChatState[]; damaged: Map<string, Error> }> {
    const damaged = new Map<string, Error>();
    const read = (chatId: string) =>
      this.state(chatId).catch((error: unknown) => {
        if (!(error instanceof DamagedStateError)) throw error;
        return void damaged.set(chatId, error);
      });
    const states = await Promise.all((chatIds ?? (await this.chatIds())).map(read));
    return { states: states.flatMap((state) => state ?? []).sort((a, b) => b.activeAt - a.activeAt), damaged };
  }

  async state(chatId: string): Promise<ChatState | undefined> {
    const json = await this.redis.get(stateKey(chatId));
    return json ? parseState(json, chatId) : undefined;
  }

  /** For a chat that has stored nothing yet. Its session number is above those of any deleted sessions. */
  async newState(chat: Chat): Promise<ChatState> {
    const deletions = await readDeletions(this.home, chat.id);
    const state = newChatState(chat, Date.now());
    state.session.number = state.sessions = highestDeleted(deletions) + 1;
    return { ...state, deletions: deletions.count || undefined };
  }

  /** Resolves to a function that names each of these chats. */
  async titles(chatIds: readonly string[]): Promise<(chatId: string) => string> {
    const { states } = await this.survey(chatIds);
    const titles = new Map(states.map(({ chat }) => [chat.id, chat.title]));
    return (chatId) => titles.get(chatId) || chatId;
  }

  /** The order of the newest event that the chat has received. */
  async newestOrder(chatId: string): Promise<number> {
    return Number(await this.redis.get(orderKey(chatId)));
  }

  async stopOrder(chatId: string): Promise<number> {
    return Number(await this.redis.get(stopKey(chatId)));
  }

  /** The deleted sessions whose files may still be there. */
  async beingDeleted(chatId: string): Promise<number[]> {
    return (await this.redis.hkeys(leftoversKey(chatId))).map(Number);
  }

  async closedSession(chatId: string, number: number): Promise<Session | undefined> {
    const json = await this.redis.hget(sessionsKey(chatId), String(number));
    return json ? parseSession(json, chatId) : undefined;
  }

  async load(chatId: string): Promise<ChatSnapshot> {
    const [json, stop] = await this.redis.mget(stateKey(chatId), stopKey(chatId));
    const state = json ? parseState(json, chatId) : undefined;
    return { state, entries: state ? await this.activePart(state) : [], stopOrder: Number(stop) };
  }

  /** The text of pruned results may be omitted. `withPrunedText` gives it back. */
  async activePart(state: Pick<ChatState, "chat" | "stamp" | "session">): Promise<readonly Entry[]> {
    const { chat, stamp, session } = state;
    const { number, activeFrom, lastSeq } = session;
    const cached = this.#active.get(chat.id);
    const isSameLog = cached?.stamp === stamp && cached.session === number && cached.connection === this.redis.stream;
    // A prune that came after this state has omitted text that its view still shows.
    const usable =
      isSameLog &&
      (cached.entries[0]?.seq ?? 0) <= activeFrom &&
      (cached.entries.findLast(isPrune)?.seq ?? 0) <= lastSeq;
    const known = usable ? cached.entries.filter(({ seq }) => seq >= activeFrom && seq <= lastSeq) : [];
    if (known.length === lastSeq - activeFrom + 1) return known;
    let entries: readonly Entry[] = known;
    for await (const page of pagesOf(this, chat.id, { session: number, from: activeFrom + known.length, to: lastSeq }))
      entries = omitPruned([...entries, ...page]);
    this.cache(state, entries);
    return entries;
  }

  /** The same entries, with each pruned result as it is stored. One whose archive file is damaged stays as it is. */
  async withPrunedText(chatId: string, session: number, entries: readonly Entry[]): Promise<readonly Entry[]> {
    const omitted = entries.filter(hasOmittedText);
    const stretch = { session, from: omitted[0]?.seq ?? 1, to: omitted.at(-1)?.seq ?? 0 };
    const stored = new Map<number, Entry>();
    for await (const entry of entriesOf(this, chatId, stretch))
      if (entry.kind === "result") stored.set(entry.seq, entry);
    return stored.size ? entries.map((entry) => stored.get(entry.seq) ?? entry) : entries;
  }

  /** Caches committed entries. A history with a lost entry is not cached, since its file may be mended. */
  cache({ chat, stamp, session }: Pick<ChatState, "chat" | "stamp" | "session">, entries: readonly Entry[]): void {
    if (entries.some(isLost)) this.#active.delete(chat.id);
    else
      this.#active.set(chat.id, {
        stamp,
        session: session.number,
        entries: omitPruned(entries),
        connection: this.redis.stream,
      });
  }

  /** Redis is read first: an entry is written to its file before it leaves Redis, so none is missed. */
  async read(chatId: string, session: number, from: number, to: number): Promise<Entry[]> {
    if (from > to) return [];
    const rows = await this.redis.xrange(logKey(chatId, session), from, to);
    const recent = rows.map(([id, [, json = ""]]) => parse(id, json));
    const archivedTo = (recent[0]?.seq ?? to + 1) - 1;
    if (archivedTo < from) return recent;
    const files = await archiveFiles(this.home.archive(chatId), session);
    return [...(await readArchive(files, from, archivedTo)), ...recent];
  }

  /** All of a chat's sessions, oldest first. */
  async sessions(chatId: string): Promise<{ state: ChatState; sessions: Session[] } | undefined> {
    const replies = await this.redis.eval(READ_SESSIONS, 2, stateKey(chatId), sessionsKey(chatId));
    const [json, closed] = replies as [string | null, string[]];
    if (!json) return undefined;
    const state = parseState(json, chatId);
    const sessions = [state.session, ...closed.map((each) => parseSession(each, chatId))];
    return { state, sessions: sessions.sort((a, b) => a.number - b.number) };
  }

  async logs(chatId: string): Promise<ChatLogs> {
    const found = await this.sessions(chatId);
    if (!found) return { stamp: "", logs: [] };
    const logs = [...logsOf(found.state, found.sessions)].map(([session, { lastSeq, retracted }]) => ({
      session,
      lastSeq,
      retracted,
    }));
    return { stamp: found.state.stamp, logs, timeZone: found.state.timeZone };
  }
}

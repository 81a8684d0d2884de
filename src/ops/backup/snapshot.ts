// Reads Redis as the commands that would build it again.

import type { Redis } from "ioredis";
import { WORK_LANES } from "../../../bots/platforms.js";
import { chatKey, dueKey, key, PREFIX, type Write } from "../../../queue/keys.js";
import { parseSession, parseState } from "../../chat/parse-state.js";
import { type Log, logsOf } from "../../chat/state.js";
import { CHATS_KEY, keysUnder, livelyKeys, logKey, sessionsKey, stateKey } from "../../chat/store/keys.js";
import type { ChatStore } from "../../chat/store/store.js";
import { pagesOf } from "../../chat/transcripts.js";
import { isLost } from "../../context/lost.js";
import { MAINTENANCE_LOCK } from "../maintenance/exclusive.js";

/** KEYS: any. Returns the name, type, expiry and value of each that exists, all as of one instant. */
const READ = `#!lua flags=no-writes
local readers = {
  string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'},
  list = {'LRANGE', 0, -1}, zset = {'ZRANGE', 0, -1, 'WITHSCORES'}, stream = {'XRANGE', '-', '+'},
}
local found = {}
for _, name in ipairs(KEYS) do
  local kind = redis.call('TYPE', name).ok
  local reader = readers[kind]
  if reader then
    found[#found + 1] = {name, kind, redis.call('PEXPIRETIME', name), redis.call(reader[1], name, unpack(reader, 2))}
  end
end
return found`;

const KEYS_AT_ONCE = 100;
export const COMMANDS = ["SET", "HSET", "SADD", "RPUSH", "ZADD", "XADD", "PEXPIREAT"];

type Content =
  | [kind: "string", expiresAt: number, value: string]
  | [kind: "hash" | "set" | "list" | "zset", expiresAt: number, words: string[]]
  | [kind: "stream", expiresAt: number, rows: [id: string, fields: string[]][]];
type Stored = [name: string, ...Content];

const read = (redis: Redis, keys: string[]) => redis.eval(READ, keys.length, keys) as Promise<Stored[]>;

const pairs = (words: string[]): [string, string][] =>
  words.flatMap((word, index): [string, string][] => (index % 2 ? [] : [[word, words[index + 1] ?? ""]]));

function fill([name, kind, , value]: Stored): Write[] {
  switch (kind) {
    case "string":
      return [["SET", name, value]];
    case "hash":
      return pairs(value).map((pair) => ["HSET", name, ...pair]);
    case "zset":
      return pairs(value).map(([member, score]) => ["ZADD", name, score, member]);
    case "stream":
      return value.map(([id, fields]) => ["XADD", name, id, ...fields]);
    default:
      return value.map((member) => [kind === "set" ? "SADD" : "RPUSH", name, member]);
  }
}

function rebuild(stored: Stored): Write[] {
  const [name, , expiresAt] = stored;
  return expiresAt < 0 ? fill(stored) : [...fill(stored), ["PEXPIREAT", name, expiresAt]];
}

/**
 * The keys worth saving, by chat. BullMQ's are left out: its jobs only say when to look at lanes and tasks, and a
 * restore makes them anew. So are fences and logs, and the list of chats, which follow from each chat's state.
 */
export async function surveyKeys(redis: Redis): Promise<{ shared: string[]; byChat: Map<string, string[]> }> {
  const all = new Set(await keysUnder(redis, PREFIX));
  const shared: string[] = [];
  const byChat = new Map<string, string[]>();
  for (const name of all) {
    const [, area = "", chatId = "", kind] = name.split(":");
    if (area === "chat") {
      const own = byChat.get(chatId) ?? [];
      if (kind !== "log" && !name.endsWith(":fence")) own.push(name);
      byChat.set(chatId, own);
    } else if (!all.has(key(area, "meta")) && name !== CHATS_KEY && name !== MAINTENANCE_LOCK) shared.push(name);
  }
  return { shared, byChat };
}

export async function* sharedWrites(redis: Redis, keys: string[]): AsyncGenerator<Write[]> {
  for (let at = 0; at < keys.length; at += KEYS_AT_ONCE) {
    yield (await read(redis, keys.slice(at, at + KEYS_AT_ONCE))).flatMap(rebuild);
  }
}

type ChatSnapshot = {
  writes: Write[];
  /** How far each log reached, by session. Unset for a chat that has stored nothing yet. */
  logs: Map<number, Log> | undefined;
};

/** All but the entries, as of one instant. Entries never change, so those can be read at leisure. */
export async function snapshotChat(redis: Redis, chatId: string, found: string[]): Promise<ChatSnapshot> {
  const stored = await read(redis, [...new Set([...found, ...livelyKeys(chatId)])]);
  const values = new Map(stored.map(([name, , , value]) => [name, value]));
  const json = values.get(stateKey(chatId));
  const state = json ? parseState(String(json), chatId) : undefined;
  const hasTurn = state?.turn;
  const hasWork = (lane: string) => values.get(chatKey(chatId, lane))?.length || (lane === "inbox" && hasTurn);
  const writes = [
    ...stored.flatMap(rebuild),
    ...WORK_LANES.filter(hasWork).map((lane): Write => ["ZADD", dueKey(lane), 0, chatId]),
  ];
  if (!state) return { writes, logs: undefined };
  const closed = pairs((values.get(sessionsKey(chatId)) ?? []) as string[]).map(([, each]) =>
    parseSession(each, chatId),
  );
  return { writes: [...writes, ["SADD", CHATS_KEY, chatId]], logs: logsOf(state, [state.session, ...closed]) };
}

/** The entries that were in Redis at the snapshot, even if they have moved to a file since. */
export async function* logWrites(store: ChatStore, chatId: string, session: number, log: Log): AsyncGenerator<Write[]> {
  for await (const page of pagesOf(store, chatId, { session, from: log.archivedSeq + 1, to: log.lastSeq })) {
    yield page
      .filter((entry) => !isLost(entry))
      .map((entry) => ["XADD", logKey(chatId, session), `${entry.seq}-0`, "entry", JSON.stringify(entry)]);
  }
}

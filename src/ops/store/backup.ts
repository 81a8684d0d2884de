// Reads Redis as the commands that would rebuild it, and replays them for a restore.

import { randomUUID } from "node:crypto";
import { PLATFORMS, WORK_LANES } from "../../../bots/platforms.js";
import { leaseKey } from "../../../bots/store/leader.js";
import { chatKey, dueKey, key, PREFIX, type Write } from "../../../queue/keys.js";
import { DamagedStateError, parseSession, parseState } from "../../chat/parse-state.js";
import { type ChatState, type Log, logsOf } from "../../chat/state.js";
import { FORMAT_KEY } from "../../chat/store/format.js";
import { CHATS_KEY, keysUnder, logKey, sessionsKey, stateKey } from "../../chat/store/keys.js";
import type { ChatStore } from "../../chat/store/store.js";
import { pagesOf } from "../../chat/transcripts.js";
import { isLost } from "../../context/lost.js";
import { jobsKey, listChat } from "../../jobs/store.js";
import { MAINTENANCE_LOCK, volatileKeys } from "./maintenance.js";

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

const READS_AT_ONCE = 100;
const DELETES_AT_ONCE = 1000;
const COMMANDS = ["SET", "HSET", "SADD", "RPUSH", "ZADD", "XADD", "PEXPIREAT"];

type Content =
  | [kind: "string", expiresAt: number, value: string]
  | [kind: "hash" | "set" | "list" | "zset", expiresAt: number, words: string[]]
  | [kind: "stream", expiresAt: number, rows: [id: string, fields: string[]][]];
type Stored = [name: string, ...Content];

const pairs = (words: string[]): [string, string][] =>
  words.flatMap((word, index): [string, string][] => (index % 2 ? [] : [[word, words[index + 1] ?? ""]]));

function contentWrites([name, kind, , value]: Stored): Write[] {
  switch (kind) {
    case "string":
      return [["SET", name, value]];
    case "hash":
      return pairs(value).map((pair) => ["HSET", name, ...pair]);
    case "zset":
      return pairs(value).map(([member, score]) => ["ZADD", name, score, member]);
    case "stream":
      return value.map(([id, fields]) => ["XADD", name, id, ...fields]);
    case "set":
    case "list":
      return value.map((member) => [kind === "set" ? "SADD" : "RPUSH", name, member]);
  }
}

function rebuild(stored: Stored): Write[] {
  const [name, , expiresAt] = stored;
  return expiresAt < 0 ? contentWrites(stored) : [...contentWrites(stored), ["PEXPIREAT", name, expiresAt]];
}

/** Parses one of a backup's files of commands, and refuses any that could reach beyond besom's keys. */
export function parseWrites(lines: string): Write[] {
  const writes: Write[] = lines.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
  if (writes.every(([command, name]) => COMMANDS.includes(command) && String(name).startsWith(`${PREFIX}:`)))
    return writes;
  throw new Error("it holds a Redis command that besom does not write");
}

export const countChats = (writes: Write[]): number => writes.filter(([, name]) => name === CHATS_KEY).length;

const isLogKey = (name: string): boolean => name.split(":")[3] === "log";

type ChatBackup = {
  writes: Write[];
  /** How far each log reached, by session. Unset for a chat whose state is missing or damaged. */
  logs?: Map<number, Log>;
  /** Its state cannot be read. `writes` then copy all its keys as they are, the logs included. */
  isDamaged?: boolean;
};

export class BackupStore {
  constructor(private readonly chats: ChatStore) {}

  async isEmpty(): Promise<boolean> {
    return (await this.#allKeys()).every((name) => name === FORMAT_KEY);
  }

  /**
   * The keys to save, by chat. It leaves out BullMQ's, the fences and the list of chats, all of which a restore
   * derives from the rest, and the leaders' leases, which a new start would wait for.
   */
  async surveyKeys(): Promise<{ shared: string[]; byChat: Map<string, string[]> }> {
    const all = new Set(await this.#allKeys());
    for (const platform of PLATFORMS) all.delete(leaseKey(platform));
    const shared: string[] = [];
    const byChat = new Map<string, string[]>();
    for (const name of all) {
      const [, area = "", chatId = ""] = name.split(":");
      const isBullMq = all.has(key(area, "meta"));
      if (area === "chat") {
        const own = byChat.get(chatId) ?? [];
        if (!name.endsWith(":fence")) own.push(name);
        byChat.set(chatId, own);
      } else if (!isBullMq && name !== CHATS_KEY) shared.push(name);
    }
    return { shared, byChat };
  }

  async *sharedWrites(keys: string[]): AsyncGenerator<Write[]> {
    for (let at = 0; at < keys.length; at += READS_AT_ONCE) {
      yield (await this.#read(keys.slice(at, at + READS_AT_ONCE))).flatMap(rebuild);
    }
  }

  /** Reads a chat's keys atomically, except its logs. Entries never change, so `logWrites` can read those later. */
  async snapshotChat(chatId: string, scanned: string[]): Promise<ChatBackup> {
    const keys = new Set([...scanned.filter((name) => !isLogKey(name)), ...volatileKeys(chatId)]);
    const stored = await this.#read([...keys]);
    const values = new Map(stored.map(([name, , , value]) => [name, value]));
    const json = values.get(stateKey(chatId));
    const markDue = (lane: string): Write => ["ZADD", dueKey(lane), 0, chatId];
    const hasItems = (lane: string) => values.get(chatKey(chatId, lane))?.length;
    const writes = [...stored.flatMap(rebuild), ...WORK_LANES.filter(hasItems).map(markDue)];
    if (values.has(jobsKey(chatId))) writes.push(listChat(chatId));
    if (!json) return { writes };
    writes.push(["SADD", CHATS_KEY, chatId]);
    try {
      const state = parseState(String(json), chatId);
      const fields = (values.get(sessionsKey(chatId)) ?? []) as string[];
      const closed = pairs(fields).map(([, each]) => parseSession(each, chatId));
      if (state.turn) writes.push(markDue("inbox"));
      return { writes, logs: logsOf(state, [state.session, ...closed]) };
    } catch (error) {
      if (!(error instanceof DamagedStateError)) throw error;
      const logs = await this.#read(scanned.filter(isLogKey));
      return { writes: [...writes, ...logs.flatMap(rebuild)], isDamaged: true };
    }
  }

  /** The entries that were in Redis at the snapshot, even if they have moved to a file since. */
  async *logWrites(chatId: string, session: number, log: Log): AsyncGenerator<Write[]> {
    for await (const page of pagesOf(this.chats, chatId, { session, from: log.archivedSeq + 1, to: log.lastSeq })) {
      yield page
        .filter((entry) => !isLost(entry))
        .map((entry) => ["XADD", logKey(chatId, session), `${entry.seq}-0`, "entry", JSON.stringify(entry)]);
    }
  }

  async clear(): Promise<void> {
    const keys = await this.#allKeys();
    for (let at = 0; at < keys.length; at += DELETES_AT_ONCE)
      await this.chats.redis.del(keys.slice(at, at + DELETES_AT_ONCE));
  }

  /** In one transaction, which Redis syncs to disk once. */
  async replay(writes: Write[]): Promise<void> {
    const commands = writes.map(([command, ...words]) => [command.toLowerCase(), ...words]);
    const replies = await this.chats.redis.multi(commands).exec();
    for (const [error] of replies ?? []) if (error) throw error;
  }

  /** Gives a chat a new stamp, which invalidates whatever was cached or indexed before the restore. */
  async restamp(state: ChatState): Promise<void> {
    await this.chats.redis.set(stateKey(state.chat.id), JSON.stringify({ ...state, stamp: randomUUID() }));
  }

  async #allKeys(): Promise<string[]> {
    return (await keysUnder(this.chats.redis, PREFIX)).filter((name) => name !== MAINTENANCE_LOCK);
  }

  #read(keys: string[]): Promise<Stored[]> {
    return this.chats.redis.eval(READ, keys.length, keys) as Promise<Stored[]>;
  }
}

// The atomic steps of a lane. Each script's header lists its keys, arguments and result.
import type { Redis, Result } from "ioredis";

/** Each script that sets a timer has the clock's hash as its last key, and the present time as its last argument. */
const NOTE_TIME = `
local now = tonumber(ARGV[#ARGV])
local latest = tonumber(redis.call('HGET', KEYS[#KEYS], 'latest') or 0)
local function noteTime()
  if now > latest then redis.call('HSET', KEYS[#KEYS], 'latest', ARGV[#ARGV]) end
end`;

/**
 * KEYS: stream, due, seen, order, guard. ARGV: chat, when due, ids to remember, the guard's ceiling or "", then each item
 * as its id, its text and its backlog limit. Returns "stored", "duplicate" or "full" for each, or else "guarded".
 */
const PUSH = `${NOTE_TIME}
if ARGV[4] ~= '' and tonumber(redis.call('GET', KEYS[5]) or 0) > tonumber(ARGV[4]) then return 'guarded' end
local function push(id, item, limit)
  if redis.call('LPOS', KEYS[3], id) then return 'duplicate' end
  if redis.call('XLEN', KEYS[1]) >= tonumber(limit) then return 'full' end
  redis.call('XADD', KEYS[1], '*', 'item', item, 'order', redis.call('INCR', KEYS[4]))
  redis.call('ZADD', KEYS[2], 'LT', ARGV[2], ARGV[1])
  noteTime()
  redis.call('LPUSH', KEYS[3], id)
  redis.call('LTRIM', KEYS[3], 0, ARGV[3] - 1)
  return 'stored'
end
local outcomes = {}
for at = 5, #ARGV - 1, 3 do table.insert(outcomes, push(unpack(ARGV, at, at + 2))) end
return outcomes`;

/**
 * KEYS: stream, due, fence, the job's lock. ARGV: chat, when to look again, token, count, the lock's token or "".
 * Returns whether the last holder failed to release the chat, and the first items. Returns nil if the job has moved on.
 */
const TAKE = `#!lua flags=allow-oom${NOTE_TIME}
if ARGV[5] ~= '' and redis.call('GET', KEYS[4]) ~= ARGV[5] then return false end
local held = redis.call('EXISTS', KEYS[3])
redis.call('SET', KEYS[3], ARGV[3])
redis.call('ZADD', KEYS[2], ARGV[2], ARGV[1])
noteTime()
return {held, redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', ARGV[4])}`;

/** Runs the writes that follow a script's first two arguments, each as its length and its words. */
export const RUN_WRITES = `local at = 3
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  redis.call(unpack(ARGV, at + 1, last))
  at = last + 1
end`;

/**
 * KEYS: fence, guard. ARGV: token, the guard's ceiling or "", then each write as its length and its words.
 * Returns "written", "fenced" or "guarded". A full Redis refuses new work, but lets accepted work be recorded.
 */
const COMMIT = `#!lua flags=allow-oom
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 'fenced' end
if ARGV[2] ~= '' and tonumber(redis.call('GET', KEYS[2]) or 0) > tonumber(ARGV[2]) then return 'guarded' end
${RUN_WRITES}
return 'written'`;

/**
 * KEYS: stream, due, fence. ARGV: chat, token, the newest id seen, when to wake or "".
 * Returns "released", "fenced", or "more" if an item came in unseen.
 */
const RELEASE = `#!lua flags=allow-oom${NOTE_TIME}
if redis.call('GET', KEYS[3]) ~= ARGV[2] then return 'fenced' end
if #redis.call('XRANGE', KEYS[1], '(' .. ARGV[3], '+', 'COUNT', 1) > 0 then return 'more' end
redis.call('DEL', KEYS[3])
if ARGV[4] == '' then redis.call('ZREM', KEYS[2], ARGV[1]) else redis.call('ZADD', KEYS[2], ARGV[4], ARGV[1]) end
noteTime()
return 'released'`;

/**
 * KEYS: due. ARGV: when to look again, the smallest setback of the clock that counts or "". Returns whether the clock
 * was set back, and the due chats, which it postpones. After a setback all timers would fire late, so every chat is
 * made due, and its drain sets its timer again.
 */
const SWEEP = `#!lua flags=allow-oom${NOTE_TIME}
if ARGV[2] ~= '' and now < latest - tonumber(ARGV[2]) then
  redis.call('HSET', KEYS[2], 'latest', ARGV[3])
  redis.call('HINCRBY', KEYS[2], 'setbacks', 1)
end
local counts = redis.call('HMGET', KEYS[2], 'setbacks', KEYS[1])
local wasSetBack = counts[1] ~= counts[2]
if wasSetBack then
  for _, chat in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do redis.call('ZADD', KEYS[1], 'LT', ARGV[3], chat) end
  redis.call('HSET', KEYS[2], KEYS[1], counts[1])
end
local chats = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[3], 'LIMIT', 0, 1000)
for _, chat in ipairs(chats) do redis.call('ZADD', KEYS[1], ARGV[1], chat) end
if #chats > 0 then noteTime() end
return {wasSetBack and 1 or 0, chats}`;

/**
 * KEYS: BullMQ's active jobs, and the key that spaces its checks for stalled ones. ARGV: its prefix, a lock's lifetime.
 * Redis stores when a key expires, so once its clock is set back a dead worker's locks would last that much longer.
 * Returns the number of active jobs.
 */
const CAP_LOCKS = `#!lua flags=allow-oom
local function cap(name)
  if redis.call('PTTL', name) > tonumber(ARGV[2]) then redis.call('PEXPIRE', name, ARGV[2]) end
end
cap(KEYS[2])
local jobs = redis.call('LRANGE', KEYS[1], 0, -1)
for _, job in ipairs(jobs) do cap(ARGV[1] .. job .. ':lock') end
return #jobs`;

export type StreamRow = [id: string, fields: string[]];
export type PushOutcome = "stored" | "duplicate" | "full";
type Words = (string | number)[];

declare module "ioredis" {
  interface RedisCommander<Context> {
    lanePush(words: Words): Result<PushOutcome[] | "guarded", Context>;
    laneTake(words: Words): Result<[held: 0 | 1, rows: StreamRow[]] | null, Context>;
    laneCommit(words: Words): Result<"written" | "fenced" | "guarded", Context>;
    laneRelease(words: Words): Result<"released" | "fenced" | "more", Context>;
    laneSweep(words: Words): Result<[wasSetBack: 0 | 1, chats: string[]], Context>;
    laneCapLocks(words: Words): Result<number, Context>;
  }
}

export function defineLaneScripts(redis: Redis): void {
  if (Object.hasOwn(redis, "lanePush")) return;
  redis.defineCommand("lanePush", { numberOfKeys: 6, lua: PUSH });
  redis.defineCommand("laneTake", { numberOfKeys: 5, lua: TAKE });
  redis.defineCommand("laneCommit", { numberOfKeys: 2, lua: COMMIT });
  redis.defineCommand("laneRelease", { numberOfKeys: 4, lua: RELEASE });
  redis.defineCommand("laneSweep", { numberOfKeys: 2, lua: SWEEP });
  redis.defineCommand("laneCapLocks", { numberOfKeys: 2, lua: CAP_LOCKS });
}

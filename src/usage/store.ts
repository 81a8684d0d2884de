// The ledger's atomic steps. Money is in billionths of a dollar. A day's budget hash holds `spent:all`,
// `spent:others`, `spent:<guest>`, the caps that an owner set (`cap:all`, `cap:guest`) and which warnings were given.
import type { Redis, Result } from "ioredis";

/** Both scripts start their ARGV with: the overall cap, the guests' cap, the guest or "", the call's name. */
const LIMITS = `
local function limit(scope, who, default)
  local row = redis.call('HMGET', KEYS[1], 'cap:' .. scope, 'spent:' .. who)
  return { scope = scope, who = who, cap = tonumber(row[1] or default), spent = tonumber(row[2] or 0) }
end
local function limits()
  local all = limit('all', 'all', ARGV[1])
  if ARGV[3] == '' then return { all } end
  return { all, limit('guest', ARGV[3], ARGV[2]), limit('others', 'others', math.floor(all.cap / 2)) }
end`;

/**
 * KEYS: budget, holds. ARGV after the first four: the call's likely cost, now, how long a hold lasts.
 * Returns ["go"], ["wait"] while calls in flight may use up what is left, or ["spent", scope, cap].
 * A call under a hundredth of what is left holds nothing, which spares most messages a write to disk.
 */
const CHECK = `#!lua flags=allow-oom${LIMITS}
local limits, cost, now, large = limits(), tonumber(ARGV[5]), tonumber(ARGV[6]), false
for _, each in ipairs(limits) do
  if each.spent >= each.cap then return { 'spent', each.scope, each.cap } end
  large = large or cost * 100 > each.cap - each.spent
end
local holds = redis.call('HGETALL', KEYS[2])
for at = 1, #holds, 2 do
  local held, ends, guest = unpack(cjson.decode(holds[at + 1]))
  -- One that ends too late was made before the clock was set back.
  if ends <= now or ends > now + 2 * ARGV[7] then redis.call('HDEL', KEYS[2], holds[at])
  elseif holds[at] ~= ARGV[4] then
    for _, each in ipairs(limits) do
      if each.scope == 'all' or each.who == guest or (each.scope == 'others' and guest ~= '') then each.spent = each.spent + held end
      if each.spent >= each.cap then return { 'wait' } end
    end
  end
end
if large then
  redis.call('HSET', KEYS[2], ARGV[4], cjson.encode({ cost, now + ARGV[7], ARGV[3] }))
  redis.call('PEXPIRE', KEYS[2], ARGV[7])
end
return { 'go' }`;

/**
 * KEYS: budget, holds, the chat's last bookings, the day's chats, then the hashes of totals. ARGV after the first four:
 * cost, chat, seconds to keep the budget, seconds to keep the rest, the booking's id, then fields and increments.
 * Returns new warnings as [scope, spent, cap]. A command whose answer was lost is sent again, and then adds nothing.
 */
const BOOK = `#!lua flags=allow-oom${LIMITS}
if redis.call('LPOS', KEYS[3], ARGV[9]) then return {} end
redis.call('LPUSH', KEYS[3], ARGV[9])
redis.call('LTRIM', KEYS[3], 0, 255)
redis.call('EXPIRE', KEYS[3], 3600)
redis.call('HDEL', KEYS[2], ARGV[4])
redis.call('SADD', KEYS[4], ARGV[6])
for key = 5, #KEYS do
  for at = 10, #ARGV, 2 do redis.call('HINCRBY', KEYS[key], ARGV[at], ARGV[at + 1]) end
end
for key = 4, #KEYS do redis.call('EXPIRE', KEYS[key], ARGV[8]) end
local warnings = {}
if ARGV[5] == '0' then return warnings end
for _, each in ipairs(limits()) do
  local spent = redis.call('HINCRBY', KEYS[1], 'spent:' .. each.who, ARGV[5])
  local level = spent >= each.cap and 'cap' or spent * 5 >= each.cap * 4 and 'near'
  if level and redis.call('HSETNX', KEYS[1], table.concat({ 'warned', each.who, level, each.cap }, ':'), 1) == 1 then
    table.insert(warnings, { each.scope, spent, each.cap })
  end
end
redis.call('EXPIRE', KEYS[1], ARGV[7])
return warnings`;

/** "others" are all who are not owners, together. They get half of the overall cap. */
export type Scope = "all" | "guest" | "others";
type Words = (string | number)[];

declare module "ioredis" {
  interface RedisCommander<Context> {
    ledgerCheck(words: Words): Result<["go"] | ["wait"] | ["spent", Scope, cap: number], Context>;
    ledgerBook(words: Words): Result<[Scope, spent: number, cap: number][], Context>;
  }
}

export function defineLedgerScripts(redis: Redis): void {
  if (Object.hasOwn(redis, "ledgerCheck")) return;
  redis.defineCommand("ledgerCheck", { numberOfKeys: 2, lua: CHECK });
  redis.defineCommand("ledgerBook", { numberOfKeys: 7, lua: BOOK });
}

// The ledger's data in Redis. Money is in billionths of a dollar. A day's budget hash holds `spent:all`,
// `spent:others`, `spent:<guest>`, the caps that an owner set (`cap:all`, `cap:guest`) and which warnings were given.

import { randomUUID } from "node:crypto";
import type { Redis, Result } from "ioredis";
import { chatKey, key } from "../../queue/keys.js";
import type { Account, Booking } from "./port.js";
import { type Counts, increments, toDollars, toNanos } from "./totals.js";

export const KEPT_DAYS = 400;
const DAY_SECONDS = 86_400;
const BUDGET_SECONDS = 3 * DAY_SECONDS;
/** A hold reserves a running call's likely cost. One that is never booked or released expires after this long. */
const HOLD_MS = 180_000;

const HOLDS_KEY = key("budget", "holds");
/** A hash from each raised warning's topic to its day. */
const WARNINGS_KEY = key("budget", "warnings");
const budgetKey = (day: string): string => key("budget", day);
const chatsKey = (day: string): string => key("usage", day, "chats");
const dayKey = (day: string, chatId?: string): string => (chatId ? chatKey(chatId, "usage", day) : key("usage", day));
const sessionKey = (chatId: string, session: number): string => chatKey(chatId, "usage", "session", session);
/** A chat has one call of each purpose in flight at most. */
const callName = ({ chatId, purpose }: Account): string => `${chatId}:${purpose}`;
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
 * Returns new warnings as [scope, spent, cap]. The id makes it safe for the client to resend the command.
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
export type Budget = { dailyUsd: number; guestDailyUsd: number };
type Words = (string | number)[];

declare module "ioredis" {
  interface RedisCommander<Context> {
    ledgerCheck(words: Words): Result<["go"] | ["wait"] | ["spent", Scope, cap: number], Context>;
    ledgerBook(words: Words): Result<[Scope, spent: number, cap: number][], Context>;
  }
}

export class UsageStore {
  /** `budget` holds the configured caps, which apply on each day for which an owner has set no others. */
  constructor(
    private readonly redis: Redis,
    private readonly budget: Budget,
  ) {
    if (Object.hasOwn(redis, "ledgerCheck")) return;
    redis.defineCommand("ledgerCheck", { numberOfKeys: 2, lua: CHECK });
    redis.defineCommand("ledgerBook", { numberOfKeys: 7, lua: BOOK });
  }

  hold(account: Account, nanos: number, day: string, now: number) {
    return this.redis.ledgerCheck([budgetKey(day), HOLDS_KEY, ...this.#limitsOf(account), nanos, now, HOLD_MS]);
  }

  async release(account: Account): Promise<void> {
    await this.redis.hdel(HOLDS_KEY, callName(account));
  }

  /** Resolves to the warnings that this booking sets off. */
  book(booking: Booking, day: string) {
    const { chatId, session, dollars = 0 } = booking;
    return this.redis.ledgerBook([
      ...[budgetKey(day), HOLDS_KEY, chatKey(chatId, "booked")],
      ...[chatsKey(day), dayKey(day), dayKey(day, chatId), sessionKey(chatId, session)],
      ...this.#limitsOf(booking),
      ...[toNanos(dollars), chatId, BUDGET_SECONDS, KEPT_DAYS * DAY_SECONDS, randomUUID().slice(-12)],
      ...increments(booking),
    ]);
  }

  async addWarning(topic: string, day: string): Promise<void> {
    const { redis } = this;
    await Promise.all([redis.hset(WARNINGS_KEY, topic, day), redis.expire(WARNINGS_KEY, KEPT_DAYS * DAY_SECONDS)]);
  }

  /** Deletes each warning from before `day`, once `clear` has resolved for its topic. */
  async removeWarningsBefore(day: string, clear: (topic: string) => Promise<void>): Promise<void> {
    for (const [topic, raisedOn] of Object.entries(await this.redis.hgetall(WARNINGS_KEY))) {
      if (raisedOn >= day) continue;
      await clear(topic);
      await this.redis.hdel(WARNINGS_KEY, topic);
    }
  }

  async setCap(day: string, scope: "all" | "guest", dollars: number): Promise<void> {
    const hash = budgetKey(day);
    await Promise.all([
      this.redis.hset(hash, `cap:${scope}`, toNanos(dollars)),
      this.redis.expire(hash, BUDGET_SECONDS),
    ]);
  }

  async caps(day: string): Promise<Budget> {
    const { dailyUsd, guestDailyUsd } = this.budget;
    const [all, guest] = await this.redis.hmget(budgetKey(day), "cap:all", "cap:guest");
    return { dailyUsd: all ? toDollars(all) : dailyUsd, guestDailyUsd: guest ? toDollars(guest) : guestDailyUsd };
  }

  dayCounts(day: string, chatId?: string): Promise<Counts> {
    return this.redis.hgetall(dayKey(day, chatId));
  }

  sessionCounts(chatId: string, session: number): Promise<Counts> {
    return this.redis.hgetall(sessionKey(chatId, session));
  }

  async countsByChat(days: string[]): Promise<Map<string, Counts[]>> {
    const chats = new Map<string, Counts[]>();
    for (const day of days) {
      const read = async (chatId: string): Promise<void> => {
        const hashes = chats.get(chatId) ?? [];
        chats.set(chatId, hashes);
        hashes.push(await this.dayCounts(day, chatId));
      };
      await Promise.all((await this.redis.smembers(chatsKey(day))).map(read));
    }
    return chats;
  }

  #limitsOf(account: Account): Words {
    const guest = account.payer.role === "owner" ? "" : account.payer.id;
    return [toNanos(this.budget.dailyUsd), toNanos(this.budget.guestDailyUsd), guest, callName(account)];
  }
}

// The ledger's data in Redis. Money is in billionths of a dollar. A day's budget hash holds `spent:all`,
// `spent:others`, `spent:<guest>`, the caps that an owner set (`cap:all`, `cap:guest`) and which warnings were given.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis, Result } from "ioredis";
import type { Alerts } from "../../bots/port/host.js";
import { DAY_MS, localDay, MINUTE_MS } from "../../common/dates.js";
import { formatCount } from "../../common/format.js";
import { chatKey, key } from "../../queue/keys.js";
import type { Prices } from "../context/request.js";
import { capNotice, ownerWarning } from "./format.js";
import { type Account, type Booking, BudgetError, type Scope } from "./port.js";
import { type Counts, increments, type Report, reportOf, type Totals, toDollars, toNanos, totalsOf } from "./totals.js";

export const KEPT_DAYS = 400;
const DAY_SECONDS = 86_400;
const BUDGET_SECONDS = 3 * DAY_SECONDS;
/** A hold reserves a running call's likely cost. One that is never booked or released expires after this long. */
const HOLD_MS = 180_000;
/** The most that an owner can set from a chat. */
const LARGEST_CAP = 100_000;
const RECHECK_MS = 200;
const LIKELY_OUTPUT_TOKENS = 2000;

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

export type Budget = { dailyUsd: number; guestDailyUsd: number };
type Words = (string | number)[];

declare module "ioredis" {
  interface RedisCommander<Context> {
    ledgerCheck(words: Words): Result<["go"] | ["wait"] | ["spent", Scope, cap: number], Context>;
    ledgerBook(words: Words): Result<[Scope, spent: number, cap: number][], Context>;
  }
}

/** `budget` holds the configured caps, which apply on each day for which an owner has set no others. */
type LedgerOptions = { redis: Redis; budget: Budget; timeZone: string; alerts: Alerts };

/** The call that is about to be made. `prices` is unset for a model that is free. */
type PlannedCall = { prices: Prices | undefined; promptTokens: number; signal?: AbortSignal };

/** Books every model call and holds spending to the day's budget, across workers. */
export class Ledger {
  private readonly redis: Redis;
  private clearedBefore = "";

  constructor(private readonly options: LedgerOptions) {
    this.redis = options.redis;
    if (Object.hasOwn(this.redis, "ledgerCheck")) return;
    this.redis.defineCommand("ledgerCheck", { numberOfKeys: 2, lua: CHECK });
    this.redis.defineCommand("ledgerBook", { numberOfKeys: 7, lua: BOOK });
  }

  /**
   * Throws a `BudgetError` if the overall budget or the payer's is spent. If running calls could spend the rest, it
   * waits for them, so a cap is exceeded by about one call at most. Follow it with `book`, or `release` on failure.
   */
  async check(account: Account, { prices, promptTokens, signal }: PlannedCall): Promise<void> {
    if (!prices) return;
    const promptPrice = Math.max(prices.input, prices.cacheWrite1h);
    const likely = toNanos((promptTokens * promptPrice + LIKELY_OUTPUT_TOKENS * prices.output) / 1e6);
    if (likely === 0) return;
    for (;;) {
      signal?.throwIfAborted();
      const now = Date.now();
      const keys = [budgetKey(this.dayOf(now)), HOLDS_KEY];
      const answer = await this.redis.ledgerCheck([...keys, ...this.limitsOf(account), likely, now, HOLD_MS]);
      if (answer[0] === "go") return;
      if (answer[0] === "spent") {
        const { timeZone } = this.options;
        const liftsInMs = nextDayAt(now, timeZone) - now;
        throw new BudgetError(capNotice(answer[1], toDollars(answer[2]), liftsInMs, timeZone));
      }
      await sleep(RECHECK_MS);
    }
  }

  /** Frees what `check` reserved for a call that was never billed. */
  async release(account: Account): Promise<void> {
    await this.redis.hdel(HOLDS_KEY, callName(account));
  }

  async book(booking: Booking): Promise<void> {
    const { chatId, session, payer, dollars = 0 } = booking;
    const { redis, alerts } = this.options;
    const day = this.dayOf(booking.at);
    const warnings = await redis.ledgerBook([
      ...[budgetKey(day), HOLDS_KEY, chatKey(chatId, "booked")],
      ...[chatsKey(day), dayKey(day), dayKey(day, chatId), sessionKey(chatId, session)],
      ...this.limitsOf(booking),
      ...[toNanos(dollars), chatId, BUDGET_SECONDS, KEPT_DAYS * DAY_SECONDS, randomUUID().slice(-12)],
      ...increments(booking),
    ]);
    for (const [scope, spent, cap] of warnings) {
      // The alert stays raised for the rest of the day, in case the owners cannot be reached right now.
      const topic = `budget:${day}:${scope === "guest" ? payer.id : scope}:${spent}`;
      await Promise.all([redis.hset(WARNINGS_KEY, topic, day), redis.expire(WARNINGS_KEY, KEPT_DAYS * DAY_SECONDS)]);
      await alerts.raise(topic, ownerWarning(scope, toDollars(spent), toDollars(cap), payer));
    }
    if (day <= this.clearedBefore) return;
    this.clearedBefore = day;
    for (const [topic, raisedOn] of Object.entries(await redis.hgetall(WARNINGS_KEY))) {
      if (raisedOn >= day) continue;
      await alerts.clear(topic);
      await redis.hdel(WARNINGS_KEY, topic);
    }
  }

  /** Sets today's overall cap, or that of each guest, to `dollars`. A `RangeError` can be shown to the user. */
  async raise({ dollars, guests = false }: { dollars: number; guests?: boolean }): Promise<void> {
    if (!(dollars >= 0 && dollars <= LARGEST_CAP)) {
      throw new RangeError(`A budget is a number of dollars from 0 to ${formatCount(LARGEST_CAP)}.`);
    }
    const hash = budgetKey(this.dayOf());
    const field = guests ? "cap:guest" : "cap:all";
    await Promise.all([this.redis.hset(hash, field, toNanos(dollars)), this.redis.expire(hash, BUDGET_SECONDS)]);
  }

  async caps(): Promise<Budget> {
    const { dailyUsd, guestDailyUsd } = this.options.budget;
    const [all, guest] = await this.redis.hmget(budgetKey(this.dayOf()), "cap:all", "cap:guest");
    return { dailyUsd: all ? toDollars(all) : dailyUsd, guestDailyUsd: guest ? toDollars(guest) : guestDailyUsd };
  }

  /** Today's calls in one chat, or in all. */
  async today(chatId?: string): Promise<Totals> {
    return totalsOf([await this.countsOn(this.dayOf(), chatId)]);
  }

  /** The total of `report`, without reading every chat's. */
  async total(days: number, chatId?: string): Promise<Totals> {
    return totalsOf(await Promise.all(daysUpTo(this.dayOf(), days).map((day) => this.countsOn(day, chatId))));
  }

  async session(chatId: string, session: number): Promise<Totals> {
    return totalsOf([await this.redis.hgetall(sessionKey(chatId, session))]);
  }

  /** The last `days` days, today included, of one chat or of all. A `RangeError` can be shown to the user. */
  async report({ chatId, days }: { chatId?: string; days: number }): Promise<Report> {
    if (!Number.isInteger(days) || days < 1 || days > KEPT_DAYS) {
      throw new RangeError(`Usage is kept for ${KEPT_DAYS} days: ask for a whole number from 1 to ${KEPT_DAYS}.`);
    }
    const dates = daysUpTo(this.dayOf(), days);
    const rows = await Promise.all(dates.map(async (day) => ({ day, hash: await this.countsOn(day, chatId) })));
    const used = rows.filter(({ hash }) => Object.keys(hash).length);
    if (chatId) return reportOf(days, used, new Map([[chatId, used.map(({ hash }) => hash)]]));
    const chats = new Map<string, Counts[]>();
    for (const { day } of used) {
      const read = async (id: string) => [id, await this.countsOn(day, id)] as const;
      const counts = await Promise.all((await this.redis.smembers(chatsKey(day))).map(read));
      for (const [id, hash] of counts) chats.set(id, [...(chats.get(id) ?? []), hash]);
    }
    return reportOf(days, used, chats);
  }

  private countsOn(day: string, chatId?: string): Promise<Counts> {
    return this.redis.hgetall(dayKey(day, chatId));
  }

  private limitsOf(account: Account): Words {
    const { dailyUsd, guestDailyUsd } = this.options.budget;
    const guest = account.payer.role === "owner" ? "" : account.payer.id;
    return [toNanos(dailyUsd), toNanos(guestDailyUsd), guest, callName(account)];
  }

  private dayOf(at = Date.now()): string {
    return localDay(at, this.options.timeZone);
  }
}

/** The `count` calendar days that end with `day`, newest first. */
export const daysUpTo = (day: string, count: number): string[] =>
  Array.from({ length: count }, (_, back) => new Date(Date.parse(day) - back * DAY_MS).toISOString().slice(0, 10));

/** When the next local day begins. It is searched for, since clock changes make some days longer or skip a midnight. */
export function nextDayAt(now: number, timeZone: string): number {
  const today = localDay(now, timeZone);
  let within = Math.floor(now / MINUTE_MS);
  let after = within + (2 * DAY_MS) / MINUTE_MS;
  while (after - within > 1) {
    const middle = Math.floor((within + after) / 2);
    if (localDay(middle * MINUTE_MS, timeZone) > today) after = middle;
    else within = middle;
  }
  return after * MINUTE_MS;
}

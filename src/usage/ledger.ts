import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { Alerts } from "../../bots/port/host.js";
import { DAY_MS, localDay, MINUTE_MS } from "../../common/dates.js";
import { formatCount } from "../../common/format.js";
import { chatKey, key } from "../../queue/keys.js";
import type { Prices } from "../context/request.js";
import { capNotice, ownerWarning } from "./format.js";
import { type Account, type Booking, BudgetError, type Purpose } from "./port.js";
import { defineLedgerScripts } from "./store.js";
import { type Counts, increments, purposesIn, type Totals, toDollars, toNanos, totalsOf } from "./totals.js";

const KEPT_DAYS = 400;
const DAY_SECONDS = 86_400;
const BUDGET_SECONDS = 3 * DAY_SECONDS;
/** The most that an owner can set from a chat. */
const LARGEST_CAP = 100_000;
/** A hold that is neither booked nor released, as after a crash, lapses after this long. */
const HOLD_MS = 180_000;
const RECHECK_MS = 200;
const LIKELY_OUTPUT_TOKENS = 2000;

export type Budget = { dailyUsd: number; guestDailyUsd: number };
export type LedgerOptions = { redis: Redis; budget: Budget; timeZone: string; alerts: Alerts };

/** The call that is about to be made. `prices` is unset for a model that is free. */
export type PlannedCall = { prices: Prices | undefined; promptTokens: number; signal?: AbortSignal };

/** Days are newest first, the rest dearest first. Rows without a call are left out. */
export type Report = {
  days: number;
  total: Totals;
  byDay: (Totals & { day: string })[];
  byChat: (Totals & { chatId: string })[];
  byPurpose: (Totals & { purpose: Purpose })[];
};

const HOLDS_KEY = key("budget", "holds");
/** The raised warnings' topics, and the day of each. */
const WARNINGS_KEY = key("budget", "warnings");
const budgetKey = (day: string): string => key("budget", day);
const chatsKey = (day: string): string => key("usage", day, "chats");
const dayKey = (day: string, chatId?: string): string => (chatId ? chatKey(chatId, "usage", day) : key("usage", day));
const sessionKey = (chatId: string, session: number): string => chatKey(chatId, "usage", "session", session);
/** A chat has one call of each purpose in flight at most. */
const callName = ({ chatId, purpose }: Account): string => `${chatId}:${purpose}`;
const dearestFirst = (a: Totals, b: Totals): number => b.dollars - a.dollars || b.calls - a.calls;

/** Books every model call and holds spending to the day's budget, across workers. */
export class Ledger {
  private readonly redis: Redis;
  private readonly options: LedgerOptions;
  private clearedBefore = "";

  constructor(options: LedgerOptions) {
    this.redis = options.redis;
    this.options = options;
    defineLedgerScripts(this.redis);
  }

  /**
   * Throws a `BudgetError` if the overall budget or the payer's is spent. Where calls in flight could spend the rest,
   * it waits for them, so a cap is passed by about one call. Follow it with `book`, or `release` if the call fails.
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

  /** Frees what `check` set aside for a call that was never billed. */
  async release(account: Account): Promise<void> {
    await this.redis.hdel(HOLDS_KEY, callName(account));
  }

  async book(booking: Booking): Promise<void> {
    const { chatId, session, payer, dollars = 0 } = booking;
    const day = this.dayOf(booking.at);
    const warnings = await this.redis.ledgerBook([
      ...[budgetKey(day), HOLDS_KEY, chatKey(chatId, "booked")],
      ...[chatsKey(day), dayKey(day), dayKey(day, chatId), sessionKey(chatId, session)],
      ...this.limitsOf(booking),
      ...[toNanos(dollars), chatId, BUDGET_SECONDS, KEPT_DAYS * DAY_SECONDS, randomUUID().slice(-12)],
      ...increments(booking),
    ]);
    for (const [scope, spent, cap] of warnings) {
      // It stays raised for the rest of its day, since the owners may be out of reach just now.
      const topic = `budget:${day}:${scope === "guest" ? payer.id : scope}:${spent}`;
      await Promise.all([
        this.redis.hset(WARNINGS_KEY, topic, day),
        this.redis.expire(WARNINGS_KEY, KEPT_DAYS * DAY_SECONDS),
      ]);
      await this.options.alerts.raise(topic, ownerWarning(scope, toDollars(spent), toDollars(cap), payer));
    }
    await this.clearWarningsBefore(day);
  }

  private async clearWarningsBefore(day: string): Promise<void> {
    if (day <= this.clearedBefore) return;
    this.clearedBefore = day;
    for (const [topic, raisedOn] of Object.entries(await this.redis.hgetall(WARNINGS_KEY))) {
      if (raisedOn >= day) continue;
      await this.options.alerts.clear(topic);
      await this.redis.hdel(WARNINGS_KEY, topic);
    }
  }

  /** Sets today's overall cap, or that of each guest, to `dollars`. Its `RangeError` is fit for the chat. */
  async raise({ dollars, guests = false }: { dollars: number; guests?: boolean }): Promise<void> {
    if (!(dollars >= 0 && dollars <= LARGEST_CAP)) {
      throw new RangeError(`A budget is a number of dollars from 0 to ${formatCount(LARGEST_CAP)}.`);
    }
    const budget = budgetKey(this.dayOf(Date.now()));
    await Promise.all([
      this.redis.hset(budget, guests ? "cap:guest" : "cap:all", toNanos(dollars)),
      this.redis.expire(budget, BUDGET_SECONDS),
    ]);
  }

  /** The caps that hold today. */
  async caps(): Promise<Budget> {
    const { dailyUsd, guestDailyUsd } = this.options.budget;
    const [all, guest] = await this.redis.hmget(budgetKey(this.dayOf(Date.now())), "cap:all", "cap:guest");
    return { dailyUsd: all ? toDollars(all) : dailyUsd, guestDailyUsd: guest ? toDollars(guest) : guestDailyUsd };
  }

  /** Today's calls in one chat, or in all. */
  async today(chatId?: string): Promise<Totals> {
    return totalsOf([await this.redis.hgetall(dayKey(this.dayOf(Date.now()), chatId))]);
  }

  async session(chatId: string, session: number): Promise<Totals> {
    return totalsOf([await this.redis.hgetall(sessionKey(chatId, session))]);
  }

  /** The last `days` days, today included, of one chat or of all. Its `RangeError` is fit for the chat. */
  async report({ chatId, days }: { chatId?: string; days: number }): Promise<Report> {
    if (!Number.isInteger(days) || days < 1 || days > KEPT_DAYS) {
      throw new RangeError(`Usage is kept for ${KEPT_DAYS} days: ask for a whole number from 1 to ${KEPT_DAYS}.`);
    }
    const dates = daysUpTo(this.dayOf(Date.now()), days);
    const rows = await Promise.all(
      dates.map(async (day) => ({ day, hash: await this.redis.hgetall(dayKey(day, chatId)) })),
    );
    const used = rows.filter(({ hash }) => Object.keys(hash).length);
    const hashes = used.map(({ hash }) => hash);
    const chats = chatId ? new Map([[chatId, hashes]]) : await this.hashesByChat(used.map(({ day }) => day));
    return {
      days,
      total: totalsOf(hashes),
      byDay: used.map(({ day, hash }) => ({ day, ...totalsOf([hash]) })),
      byChat: Array.from(chats, ([id, own]) => ({ chatId: id, ...totalsOf(own) }))
        .filter(({ calls }) => calls)
        .sort(dearestFirst),
      byPurpose: purposesIn(hashes)
        .map((purpose) => ({ purpose, ...totalsOf(hashes, purpose) }))
        .sort(dearestFirst),
    };
  }

  private async hashesByChat(days: string[]): Promise<Map<string, Counts[]>> {
    const chats = new Map<string, Counts[]>();
    for (const day of days) {
      const read = async (chatId: string): Promise<void> => {
        const hashes = chats.get(chatId) ?? [];
        chats.set(chatId, hashes);
        hashes.push(await this.redis.hgetall(dayKey(day, chatId)));
      };
      await Promise.all((await this.redis.smembers(chatsKey(day))).map(read));
    }
    return chats;
  }

  private dayOf(at: number): string {
    return localDay(at, this.options.timeZone);
  }

  private limitsOf(account: Account): (string | number)[] {
    const { dailyUsd, guestDailyUsd } = this.options.budget;
    const guest = account.payer.role === "owner" ? "" : account.payer.id;
    return [toNanos(dailyUsd), toNanos(guestDailyUsd), guest, callName(account)];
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

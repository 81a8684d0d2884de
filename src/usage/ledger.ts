import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { Alerts } from "../../bots/port/host.js";
import { DAY_MS, localDay, MINUTE_MS } from "../../common/dates.js";
import { formatCount } from "../../common/format.js";
import type { Prices } from "../context/request.js";
import { capNotice, ownerWarning } from "./format.js";
import { type Account, type Booking, BudgetError } from "./port.js";
import { type Budget, KEPT_DAYS, UsageStore } from "./store.js";
import { purposesIn, type Report, type Totals, toDollars, toNanos, totalsOf } from "./totals.js";

/** The most that an owner can set from a chat. */
const LARGEST_CAP = 100_000;
const RECHECK_MS = 200;
const LIKELY_OUTPUT_TOKENS = 2000;

export type LedgerOptions = { redis: Redis; budget: Budget; timeZone: string; alerts: Alerts };

/** The call that is about to be made. `prices` is unset for a model that is free. */
export type PlannedCall = { prices: Prices | undefined; promptTokens: number; signal?: AbortSignal };

const costliestFirst = (a: Totals, b: Totals): number => b.dollars - a.dollars || b.calls - a.calls;

/** Books every model call and holds spending to the day's budget, across workers. */
export class Ledger {
  private readonly store: UsageStore;
  private clearedBefore = "";

  constructor(private readonly options: LedgerOptions) {
    this.store = new UsageStore(options.redis, options.budget);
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
      const answer = await this.store.hold(account, likely, this.dayOf(now), now);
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
  release(account: Account): Promise<void> {
    return this.store.release(account);
  }

  async book(booking: Booking): Promise<void> {
    const { payer } = booking;
    const { alerts } = this.options;
    const day = this.dayOf(booking.at);
    for (const [scope, spent, cap] of await this.store.book(booking, day)) {
      // The alert stays raised for the rest of the day, in case the owners cannot be reached right now.
      const topic = `budget:${day}:${scope === "guest" ? payer.id : scope}:${spent}`;
      await this.store.addWarning(topic, day);
      await alerts.raise(topic, ownerWarning(scope, toDollars(spent), toDollars(cap), payer));
    }
    if (day <= this.clearedBefore) return;
    this.clearedBefore = day;
    await this.store.removeWarningsBefore(day, (topic) => alerts.clear(topic));
  }

  /** Sets today's overall cap, or that of each guest, to `dollars`. A `RangeError` can be shown to the user. */
  async raise({ dollars, guests = false }: { dollars: number; guests?: boolean }): Promise<void> {
    if (!(dollars >= 0 && dollars <= LARGEST_CAP)) {
      throw new RangeError(`A budget is a number of dollars from 0 to ${formatCount(LARGEST_CAP)}.`);
    }
    await this.store.setCap(this.dayOf(Date.now()), guests ? "guest" : "all", dollars);
  }

  caps(): Promise<Budget> {
    return this.store.caps(this.dayOf(Date.now()));
  }

  /** Today's calls in one chat, or in all. */
  async today(chatId?: string): Promise<Totals> {
    return totalsOf([await this.store.dayCounts(this.dayOf(Date.now()), chatId)]);
  }

  async session(chatId: string, session: number): Promise<Totals> {
    return totalsOf([await this.store.sessionCounts(chatId, session)]);
  }

  /** The last `days` days, today included, of one chat or of all. A `RangeError` can be shown to the user. */
  async report({ chatId, days }: { chatId?: string; days: number }): Promise<Report> {
    if (!Number.isInteger(days) || days < 1 || days > KEPT_DAYS) {
      throw new RangeError(`Usage is kept for ${KEPT_DAYS} days: ask for a whole number from 1 to ${KEPT_DAYS}.`);
    }
    const dates = daysUpTo(this.dayOf(Date.now()), days);
    const rows = await Promise.all(dates.map(async (day) => ({ day, hash: await this.store.dayCounts(day, chatId) })));
    const used = rows.filter(({ hash }) => Object.keys(hash).length);
    const hashes = used.map(({ hash }) => hash);
    const chats = chatId ? new Map([[chatId, hashes]]) : await this.store.countsByChat(used.map(({ day }) => day));
    return {
      days,
      total: totalsOf(hashes),
      byDay: used.map(({ day, hash }) => ({ day, ...totalsOf([hash]) })),
      byChat: Array.from(chats, ([id, own]) => ({ chatId: id, ...totalsOf(own) }))
        .filter(({ calls }) => calls)
        .sort(costliestFirst),
      byPurpose: purposesIn(hashes)
        .map((purpose) => ({ purpose, ...totalsOf(hashes, purpose) }))
        .sort(costliestFirst),
    };
  }

  private dayOf(at: number): string {
    return localDay(at, this.options.timeZone);
  }
}

/** The `count` calendar days that end with `day`, newest first. */
const daysUpTo = (day: string, count: number): string[] =>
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

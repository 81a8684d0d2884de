// Totals of model calls. They are stored in Redis hashes, with one field `<purpose>:<counter>` for each counter.

import { promptSize, type Usage } from "../context/request.js";
import { type Booking, PURPOSES, type Purpose } from "./port.js";

export type Totals = Omit<Usage, "webSearches"> & {
  calls: number;
  /** The cost of the calls that had a price. */
  dollars: number;
  freeCalls: number;
  /** Calls that were stored before every paid model had a price. `dollars` leaves them out. */
  unpricedCalls: number;
  /** The share of prompt tokens that came from the cache, from 0 to 1. */
  cacheHitShare: number;
};

/** Money is stored in whole billionths of a dollar, so that sums are exact. */
export const toNanos = (dollars: number): number => Math.round(dollars * 1e9);
export const toDollars = (nanos: number | string): number => Number(nanos) / 1e9;

export type Counts = Record<string, string>;

/** The fields that a call adds to, and by how much. */
export function increments({ purpose, usage, dollars }: Booking): (string | number)[] {
  const { webSearches: _billedInDollars, ...tokens } = usage;
  const cost = dollars === undefined ? { freeCalls: 1 } : { nanos: toNanos(dollars) };
  const counters = Object.entries({ ...tokens, calls: 1, ...cost });
  return counters.flatMap(([name, count]) => (count > 0 ? [`${purpose}:${name}`, Math.round(count)] : []));
}

/** Adds up the hashes: all purposes, or just one. */
export function totalsOf(hashes: Counts[], only?: Purpose): Totals {
  const sums: Record<string, number> = {};
  for (const [field, count] of hashes.flatMap((hash) => Object.entries(hash))) {
    const [purpose, name = ""] = field.split(":");
    if (!only || purpose === only) sums[name] = (sums[name] ?? 0) + Number(count);
  }
  const { input = 0, cacheRead = 0, cacheWrite5m = 0, cacheWrite1h = 0, output = 0 } = sums;
  const { calls = 0, nanos = 0, freeCalls = 0, unpricedCalls = 0 } = sums;
  const usage = { input, cacheRead, cacheWrite5m, cacheWrite1h, output };
  const cacheHitShare = cacheRead && cacheRead / promptSize(usage);
  return { ...usage, calls, dollars: toDollars(nanos), freeCalls, unpricedCalls, cacheHitShare };
}

/** Days are newest first, the rest costliest first. Rows without a call are left out. */
export type Report = {
  days: number;
  total: Totals;
  byDay: (Totals & { day: string })[];
  byChat: (Totals & { chatId: string })[];
  byPurpose: (Totals & { purpose: Purpose })[];
};

const costliestFirst = (a: Totals, b: Totals): number => b.dollars - a.dollars || b.calls - a.calls;

export function reportOf(days: number, used: { day: string; hash: Counts }[], chats: Map<string, Counts[]>): Report {
  const hashes = used.map(({ hash }) => hash);
  const names = new Set(hashes.flatMap((hash) => Object.keys(hash).map((field) => field.split(":")[0])));
  const purposes = [...names].flatMap((name) => PURPOSES.filter((purpose) => purpose === name));
  const byChat = Array.from(chats, ([chatId, own]) => ({ chatId, ...totalsOf(own) }));
  return {
    days,
    total: totalsOf(hashes),
    byDay: used.map(({ day, hash }) => ({ day, ...totalsOf([hash]) })),
    byChat: byChat.filter(({ calls }) => calls).sort(costliestFirst),
    byPurpose: purposes.map((purpose) => ({ purpose, ...totalsOf(hashes, purpose) })).sort(costliestFirst),
  };
}

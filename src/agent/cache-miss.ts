// Explains in the log a cache miss that besom did not expect.

import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { cacheExpiresAt } from "../context/economy/cache-stats.js";
import type { ModelRequest } from "../context/request.js";
import type { Model } from "../model/port.js";
import type { ModelAnswer } from "../requests/caller.js";
import { firstDifference, type PrefixPrint, printOf } from "../requests/fingerprint.js";

const lastPrints = new LRUCache<string, PrefixPrint>({ max: 2000 });

/** Call before the answer is recorded. */
export function noteCacheMiss(
  { chat, log }: { chat: ChatTransaction; log: Logger },
  model: Model,
  request: ModelRequest,
  answer: ModelAnswer,
): void {
  if (model.traits.cache !== "marked") return;
  const { cacheStats, turn, fallback } = chat.state;
  const { usage, cleared } = answer.reply;
  const last = lastPrints.get(chat.id);
  const print = printOf(model.ref, request);
  lastPrints.set(chat.id, print);
  const hasSwitched = (turn?.model && model.ref) !== fallback;
  const isWarm = answer.startedAt < cacheExpiresAt(cacheStats) && !cleared && !hasSwitched;
  const expected = isWarm ? (cacheStats.entry?.tokens ?? 0) : 0;
  if (usage.cacheRead >= expected * 0.9) return;
  const differsAt = last
    ? (firstDifference(last, print) ?? "nowhere: the provider dropped its entry")
    : "unknown: another process sent the last request";
  log.warn({ expected, read: usage.cacheRead, differsAt }, "unexpected cache miss");
}

// Explains in the log a cache miss that besom did not expect.

import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { memoized } from "../../common/compute.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { cacheExpiresAt } from "../context/economy/cache-stats.js";
import type { ModelRequest } from "../context/request.js";
import type { Model } from "../model/port.js";
import type { ModelAnswer } from "../requests/caller.js";

/** A request's fingerprint, which shows where two requests differ without keeping either. */
type PrefixPrint = { model: string; tools: number; system: number; messages: Uint32Array };

const hash = (text: string): number => createHash("sha1").update(text).digest().readUInt32LE();
const hashOf = memoized((value: object) => hash(JSON.stringify(value)));

export function printOf(model: string, { tools, system, messages }: ModelRequest): PrefixPrint {
  const hashes = messages.map(({ content }) => {
    let combined = 0;
    for (const block of content)
      combined = Math.imul(combined, 31) + hashOf(block.type === "result" ? block.parts : block);
    return combined;
  });
  return { model, tools: hashOf(tools), system: hash(system), messages: Uint32Array.from(hashes) };
}

/** Where `later` stops extending `earlier`, in the order in which the cache is matched. */
export function firstDifference(earlier: PrefixPrint, later: PrefixPrint): string | undefined {
  const part = (["model", "tools", "system"] as const).find((name) => earlier[name] !== later[name]);
  const message = earlier.messages.findIndex((each, index) => each !== later.messages[index]);
  return part ?? (message < 0 ? undefined : `messages.${message}`);
}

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

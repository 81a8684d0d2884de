// Prometheus metrics. Label values come from fixed lists and the configured models, never from a chat.

import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { CompactionReason } from "../../context/entries.js";
import { promptSize } from "../../context/request.js";
import type { Booking, Failure, Measurement } from "../../usage/port.js";
import type { SharedCounts } from "../store/monitor.js";

const FAILURES: Failure[] = ["model", "turn", "flush", "compaction", "set-aside"];
const REASONS: CompactionReason[] = ["manual", "limit", "overflow", "bytes", "economy", "digest"];
const TOKEN_KINDS = [
  ["input", "input"],
  ["cacheRead", "cache_read"],
  ["cacheWrite5m", "cache_write_5m"],
  ["cacheWrite1h", "cache_write_1h"],
  ["output", "output"],
] as const;

export function createRegistry() {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const spec = (name: string, help: string, ...labelNames: string[]) => ({
    name: `besom_${name}`,
    help,
    labelNames,
    registers: [registry],
  });

  const queueDelay = new Histogram({
    ...spec("queue_delay_seconds", "From when an item is stored until a worker takes it up.", "lane"),
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60, 300],
  });
  const turnTime = new Histogram({
    ...spec("turn_seconds", "From a turn's start to its end, with the model, tools and approvals."),
    buckets: [0.1, 0.5, 1, 2.5, 5, 10, 20, 45, 120, 300, 900],
  });
  const calls = new Counter(spec("model_calls_total", "Model calls that were booked.", "model", "purpose"));
  const tokens = new Counter(spec("tokens_total", "Tokens that were billed.", "model", "purpose", "kind"));
  const cost = new Counter(spec("cost_dollars_total", "The cost of calls to models with a price.", "model", "purpose"));
  const cacheShare = new Gauge(spec("cache_hit_ratio", "The share of prompt tokens read from the cache.", "model"));
  const compactions = new Counter(spec("compactions_total", "Compactions that were applied.", "reason"));
  const prunes = new Counter(spec("prunes_total", "Pruning rounds that besom itself made."));
  const failures = new Counter(spec("failures_total", "Failures, by what failed.", "of"));
  const redisUp = new Gauge(spec("redis_up", "1 if Redis answered this scrape."));
  const waiting = new Gauge(spec("waiting_chats", "Chats with work waiting or under way, over all processes.", "lane"));
  const uncertain = new Counter(
    spec("uncertain_sends_total", "Sends that may have left a duplicate, over all processes.", "platform"),
  );
  // Start each series at 0: Prometheus sees no increase in one that first appears at 1, and would miss that event.
  for (const of of FAILURES) failures.inc({ of }, 0);
  for (const reason of REASONS) compactions.inc({ reason }, 0);

  const prompts = new Map<string, { all: number; cached: number }>();
  function recordCall({ model, purpose, usage, dollars }: Booking): void {
    calls.inc({ model, purpose });
    for (const [field, kind] of TOKEN_KINDS) tokens.inc({ model, purpose, kind }, usage[field]);
    if (dollars !== undefined) cost.inc({ model, purpose }, dollars);
    const { all = 0, cached = 0 } = prompts.get(model) ?? {};
    const now = { all: all + promptSize(usage), cached: cached + usage.cacheRead };
    prompts.set(model, now);
    if (now.all) cacheShare.set({ model }, now.cached / now.all);
  }

  return {
    contentType: registry.contentType,

    record(measured: Measurement): void {
      switch (measured.kind) {
        case "queue-delay":
          queueDelay.observe({ lane: measured.lane }, measured.ms / 1000);
          break;
        case "turn":
          turnTime.observe(Math.max(0, measured.ms) / 1000);
          break;
        case "call":
          recordCall(measured.booking);
          break;
        case "compaction":
          compactions.inc({ reason: measured.reason });
          break;
        case "prune":
          prunes.inc();
          break;
        case "failure":
          failures.inc({ of: measured.of });
          break;
        default:
          measured satisfies never;
      }
    },

    /** While Redis is down, the metrics that come from it are omitted instead of reported stale. */
    render(shared: SharedCounts | undefined): Promise<string> {
      redisUp.set(shared ? 1 : 0);
      waiting.reset();
      uncertain.reset();
      for (const [lane, chats] of shared?.waitingChats ?? []) waiting.set({ lane }, chats);
      for (const [platform, sends] of shared?.uncertainSends ?? []) uncertain.inc({ platform }, sends);
      return registry.metrics();
    },
  };
}

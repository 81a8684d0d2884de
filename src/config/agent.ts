import { z } from "zod";
import { isTimeZone } from "../../common/time-zones.js";
import { byteSize, count, duration, durationOrMinutes, nonBlank, section, toggle, usd } from "./values.js";

export const EFFORTS = ["off", "low", "medium", "high"] as const;
/** How much the model thinks before it answers. */
export type Effort = (typeof EFFORTS)[number];

export const SMALLEST_WINDOW = 8000;
export const DEFAULT_KEEP_RECENT_TOKENS = 20_000;
const LONGEST_COMPACTION_SECONDS = 86_400;
const PLACEHOLDER = "[Old tool result content cleared]";

/** Other words for the levels of thinking, OpenClaw's among them. */
const EFFORT_SYNONYMS: Record<Effort, string[]> = {
  off: ["none", "no"],
  low: ["minimal", "min"],
  medium: ["med", "on", "adaptive"],
  high: ["xhigh", "max"],
};

export const effortNamed = (word: string): Effort | undefined =>
  EFFORTS.find((effort) => [effort, ...EFFORT_SYNONYMS[effort]].includes(word.trim().toLowerCase()));

const model = z
  .union([
    nonBlank,
    z.strictObject({
      primary: nonBlank.describe("The model to use."),
      fallbacks: z.array(nonBlank).default([]).describe("Tried in this order while it is down."),
    }),
  ])
  .transform((value) => (typeof value === "string" ? { primary: value, fallbacks: [] } : value))
  .prefault("anthropic/claude-sonnet-5-6")
  .describe("`provider/model-id` or an alias; or `{ primary, fallbacks }`, with models to use while it is down.");

const compaction = section({
  enabled: toggle(true, "Compact before the limit. Overflow recovery and `/compact` always work."),
  mode: z
    .enum(["safeguard", "default"])
    .default("safeguard")
    .describe("`safeguard` audits a summary before storing it."),
  keepRecentTokens: count
    .default(DEFAULT_KEEP_RECENT_TOKENS)
    .describe("The newest tokens, which stay word for word; fewer where the window demands it."),
  model: nonBlank.optional().describe("The model that writes summaries. By default the chat's."),
  identifierPolicy: z
    .enum(["strict", "off", "custom"])
    .transform((policy) => (policy === "custom" ? "strict" : policy))
    .prefault("strict")
    .describe("`strict` carries opaque ids exactly. OpenClaw's old `custom` means the same."),
  qualityGuard: section({
    enabled: toggle(true, "`false` skips the audit."),
    maxRetries: count
      .transform((retries) => Math.min(retries, 5))
      .prefault(1)
      .describe("How often a summary that fails the audit is corrected, up to 5 times."),
  }),
  memoryFlush: section({
    enabled: toggle(true, "Save notes to `memory/` before a compaction and at `/new`."),
    model: nonBlank.optional().describe("The model that flushes. By default the chat's."),
  }),
  notifyUser: toggle(true, "Post degraded-mode notices, and 🧹 lines in private chats."),
  maxActiveTranscriptBytes: byteSize
    .transform((bytes) => bytes || undefined)
    .optional()
    .describe("Also compact when the active history reaches this size. 0 is off."),
  timeoutSeconds: z
    .number()
    .positive()
    .transform((seconds) => Math.min(seconds, LONGEST_COMPACTION_SECONDS))
    .optional()
    .describe("The longest that a compaction may take, up to a day. By default 180, or what a local model needs."),
});

const toolNames = z.array(nonBlank).default([]);

const contextPruning = section({
  mode: z
    .enum(["cache-ttl", "off"])
    .optional()
    .describe("By default `cache-ttl` for provider `anthropic`, else `off`."),
  ttl: durationOrMinutes
    .optional()
    .describe(
      "Prune after a pause this long. By default 1h for `anthropic`; 5m if you set `mode`. A bare number is minutes.",
    ),
  tools: section({
    allow: toolNames.describe("Prune only these tools' results. `*` matches anything."),
    deny: toolNames.describe("Never prune these tools' results. It wins over `allow`."),
  }),
  hardClear: section({
    enabled: toggle(true, "Clear old results when trimming them is not enough."),
    placeholder: z
      .string()
      .trim()
      .default(PLACEHOLDER)
      .transform((text) => text || PLACEHOLDER)
      .describe("What takes their place."),
  }),
});

const clockTime = z
  .string()
  .trim()
  .regex(/^(([01]?\d|2[0-3]):[0-5]\d|24:00)$/, 'must be a time of day, such as "08:00"');

export const agentDefaults = section({
  model,
  models: z
    .record(z.string(), z.strictObject({ alias: nonBlank.optional().describe("A short name for it.") }))
    .default({})
    .describe('Aliases, as `{ "ollama/llama3.1:8b": { alias: "local" } }`.'),
  thinkingDefault: z
    .string()
    .refine(effortNamed, 'must be "off", "low", "medium" or "high"')
    .transform(effortNamed)
    .optional()
    .describe("`off`, `low`, `medium` or `high`, for chats that have not used `/think`. By default the model's own."),
  contextTokens: count.min(SMALLEST_WINDOW).optional().describe("The window. By default the model's, up to 200,000."),
  compaction,
  contextPruning,
  economy: section({
    enabled: toggle(true, "Choose cache lifetimes, renewals and early compactions by price."),
  }),
  budget: section({
    dailyUsd: usd.default(20).describe("The most that all model calls may cost in a day."),
    guestDailyUsd: usd
      .default(2)
      .describe("The same for each user who is no owner. Together they get half of `dailyUsd` at most."),
  }),
  userTimezone: z
    .string()
    .trim()
    .refine(isTimeZone, 'must be a time zone, such as "Asia/Seoul"')
    .optional()
    .transform((zone) => zone ?? new Intl.DateTimeFormat().resolvedOptions().timeZone)
    .describe("Dates budgets, and all else in a chat that has not used `/timezone`. By default the host's."),
  heartbeat: section({
    every: duration.optional().describe('By default 30m; 1h with an Anthropic token. `"0m"` is off.'),
    activeHours: section({
      start: clockTime.default("08:00").describe("`HEARTBEAT.md` is checked from this time of day…"),
      end: clockTime.default("22:00").describe("…until this one."),
    }),
  }),
});

export type AgentSettings = z.output<typeof agentDefaults>;
export type CompactionSettings = AgentSettings["compaction"];
export type PruningSettings = AgentSettings["contextPruning"];

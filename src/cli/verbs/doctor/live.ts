// `doctor --live`: one real turn, memory flush and compaction, through the real queue and worker, in a temporary home.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { TerminalAdapter } from "../../../../bots/terminal/adapter.js";
import { sum } from "../../../../common/compute.js";
import { formatCount, percent } from "../../../../common/format.js";
import { oneLine } from "../../../../common/text.js";
import { sample } from "../../../commands/sample.js";
import { COMMANDS } from "../../../commands/table.js";
import type { Settings } from "../../../config/schema.js";
import { promptSize } from "../../../context/request.js";
import { createModels } from "../../../model/registry/models.js";
import type { Config } from "../../../ops/settings/load.js";
import { settingsSchema } from "../../../ops/settings/schema.js";
import { formatDollars } from "../../../usage/format.js";
import type { Booking, Measurement, Purpose } from "../../../usage/port.js";
import { isolatedConfig, logFor, withBase } from "../../wiring/base.js";
import { serveTerminal } from "../chat.js";
import { type Check, fault, ok, warning } from "./findings.js";

const SCRIPT = ["/sample", "Which database did we choose? Answer in one word, and use no tool.", "/compact"];
const STEPS: [Purpose, string][] = [
  ["reply", "The turn"],
  ["flush", "The memory flush"],
  ["summary", "The summary"],
];
const KEPT_TOKENS = 1000;
const LIMIT_MS = 8 * 60_000;
const BUDGET_USD = 1;

/** The user's models, without fallbacks (which could hide a fault) and without the command and web tools. */
function trialSettings(settings: Settings): Settings {
  const { defaults } = settings.agents;
  const off = { enabled: false };
  const memoryFlush = { ...defaults.compaction.memoryFlush, enabled: true };
  const compaction = { ...defaults.compaction, enabled: false, keepRecentTokens: KEPT_TOKENS, memoryFlush };
  const model = { ...defaults.model, fallbacks: [] };
  const budget = { ...defaults.budget, dailyUsd: BUDGET_USD };
  return {
    ...settingsSchema.parse({ tools: { exec: off, web: { fetch: off, search: off } } }),
    models: settings.models,
    agents: { defaults: { ...defaults, model, compaction, budget, economy: off } },
  };
}

const promptTokens = (calls: Booking[]) => sum(calls, ({ usage }) => promptSize(usage));
const cacheShare = (calls: Booking[]) => sum(calls, ({ usage }) => usage.cacheRead) / (promptTokens(calls) || 1);

function figures(calls: Booking[]): string {
  const isPriced = calls.some(({ dollars }) => dollars !== undefined);
  const cost = isPriced ? formatDollars(sum(calls, ({ dollars = 0 }) => dollars)) : "free";
  return `${formatCount(promptTokens(calls))} prompt tokens, ${percent(cacheShare(calls))} from the cache, ${cost}`;
}

export async function* checkLive(given: Config): Check {
  const root = await mkdtemp(join(tmpdir(), "besom-"));
  const config = isolatedConfig(given, root, trialSettings(given.settings));
  const log = logFor(config, "silent");
  const models = createModels({ ...config, log });
  const measured: Measurement[] = [];
  const shown: string[] = [];
  const output = new PassThrough().on("data", (text) => shown.push(oneLine(String(text))));
  const input = Readable.from(SCRIPT.map((line) => `${line}\n`));
  try {
    const adapter = new TerminalAdapter({ input, output, interactive: false });
    const meter = (measurement: Measurement) => void measured.push(measurement);
    const parts = { commands: [sample, ...COMMANDS], models, meter };
    await withBase(config, (base) => serveTerminal(base, adapter, parts, { limitMs: LIMIT_MS }), log);
  } finally {
    // On a slow machine, Redis may not have stopped yet.
    await rm(root, { recursive: true, force: true, maxRetries: 5 });
  }

  const calls = measured.flatMap((each) => (each.kind === "call" ? each.booking : []));
  for (const [purpose, name] of STEPS) {
    const own = calls.filter((call) => call.purpose === purpose);
    yield own.length > 0 ? ok(`${name}: ${figures(own)}.`) : fault(`${name} got no answer from the model.`);
  }
  const isCompacted = measured.some(({ kind }) => kind === "compaction");
  const hasFailed = measured.some((each) => each.kind === "failure" && each.of !== "model");
  if (isCompacted && !hasFailed) yield ok(shown.findLast((line) => line.startsWith("🧹")) ?? "");
  else yield fault(["The trial did not go through. besom said:", ...shown.slice(1)].join("\n"));
  if (calls.length > 0) yield ok(`In all: ${figures(calls)}.`);

  const model = await models.get(config.settings.agents.defaults.model.primary);
  const background = calls.filter((call) => call.purpose !== "reply" && call.model === model.ref);
  if (model.traits.cache !== "none" && background.length > 0 && cacheShare(background) < 0.5) {
    yield warning(
      "The flush and the summary hardly used the prompt cache, so long chats will cost far more. " +
        "If a proxy stands before the model, have it pass cache_control on.",
    );
  }
}

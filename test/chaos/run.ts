// One chaos run. The seed fixes who writes what and when, and the faults' order and moments; the processes' own timing
// is real, so two runs of one seed differ in detail.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { copyProduct } from "../support/process.js";
import { kindOf } from "../support/script.js";
import { until } from "../support/until.js";
import { type Cluster, type Role, startCluster } from "./cluster.js";
import { diceFor } from "./dice.js";
import { type Evidence, gatherChats } from "./evidence.js";
import { Faults, MODEL_TIMEOUT_SECONDS } from "./faults.js";
import { chaosModel, userOf } from "./model.js";
import { SAFEGUARDS } from "./sabotage.js";
import { accessFor, chooseKind, type Place, placesFor, pressButtons, send } from "./users.js";

const WINDOW = 12_000;
const SETTLING_LIMIT_MS = 90_000;
/** Long enough for a Discord login and its reading of what was missed. */
const QUIET_MS = 1000;
const PRESS_EVERY_MS = 400;

const SETTINGS = {
  agents: {
    defaults: {
      contextTokens: WINDOW,
      compaction: { keepRecentTokens: 1000 },
      economy: { enabled: false },
      budget: { dailyUsd: 100_000, guestDailyUsd: 100_000 },
    },
  },
  tools: { exec: { confine: false } },
  models: { providers: { anthropic: { timeoutSeconds: MODEL_TIMEOUT_SECONDS } } },
};

export type Plan = {
  seed: number;
  chats: number;
  messages: number;
  faults: number;
  /** For how long people write and faults begin. */
  seconds: number;
  workers: number;
  /** By default, all kinds. */
  kinds?: string[];
  without?: keyof typeof SAFEGUARDS;
};

export type Outcome = { evidence: Evidence; faults: Record<string, number>; settledMs: number };

const sleepUntil = (at: number) => sleep(Math.max(0, at - performance.now()));

async function write(cluster: Cluster, places: Place[], { seed, messages, seconds }: Plan): Promise<void> {
  const dice = diceFor(seed, "messages");
  const start = performance.now();
  for (let count = 0; count < messages; count++) {
    await sleepUntil(start + (count * seconds * 1000) / messages);
    const place = dice.pick(places);
    send(cluster, place, chooseKind(place, dice), dice.between(20, 1200));
  }
}

/** The kinds are dealt like cards, so that each comes once before any comes twice. */
async function strike(faults: Faults, { seed, faults: count, seconds, kinds }: Plan) {
  const dice = diceFor(seed, "faults");
  const start = performance.now();
  const moments = Array.from({ length: count }, () => dice.between(0, seconds * 1000)).sort((a, b) => a - b);
  const struck: Record<string, number> = {};
  const running: Promise<unknown>[] = [];
  let deck: string[] = [];
  for (const [index, moment] of moments.entries()) {
    if (!deck.length) deck = kinds ?? Object.keys(faults.kinds);
    const kind = dice.pick(deck);
    deck = deck.filter((other) => other !== kind);
    struck[kind] = (struck[kind] ?? 0) + 1;
    const once = async () => {
      await sleepUntil(start + moment);
      for (;;) {
        const fault = faults.kinds[kind](diceFor(seed, "fault", index));
        if (fault) return fault;
        await sleep(100);
      }
    };
    running.push(once());
  }
  await Promise.all(running);
  return struck;
}

/** Counts each user's calls for a reply that the model began to answer, and keeps only invalid requests. */
function watchCalls({ anthropic }: Cluster): Map<number, number> {
  const callsBy = new Map<number, number>();
  const { respond } = anthropic;
  anthropic.respond = async (request) => {
    anthropic.requests = anthropic.requests.filter(({ invalid }) => invalid);
    const answer = await respond(request);
    const isRefused = typeof answer !== "string" && answer.status;
    const user = userOf(request);
    if (kindOf(request) === "turn" && !isRefused) callsBy.set(user, (callsBy.get(user) ?? 0) + 1);
    return answer;
  };
  return callsBy;
}

/** Waits until besom has nothing left to do. If that never comes, the checker says what is missing. */
async function settle(cluster: Cluster): Promise<void> {
  const hasTurns = async () => (await cluster.store.survey()).states.some(({ turn, suspended }) => turn ?? suspended);
  const limit = performance.now() + SETTLING_LIMIT_MS;
  for (let busyAt = performance.now(); performance.now() < Math.min(limit, busyAt + QUIET_MS); await sleep(50)) {
    if (!cluster.discord.isListening() || !(await cluster.isIdle()) || (await hasTurns())) busyAt = performance.now();
  }
}

export async function runChaos(plan: Plan, folder: string): Promise<Outcome> {
  const places = placesFor(plan.chats);
  mkdirSync(join(folder, "build"));
  const program = copyProduct(join(folder, "build"), plan.without ? [SAFEGUARDS[plan.without]] : []);
  const cluster = await startCluster({ program, folder, access: accessFor(places), settings: SETTINGS });
  const presses = diceFor(plan.seed, "presses");
  const pressing = setInterval(() => pressButtons(cluster, places, presses), PRESS_EVERY_MS);
  try {
    const { anthropic, discord, processes, secrets } = cluster;
    anthropic.respond = chaosModel(plan.seed);
    const faults = new Faults(cluster, diceFor(plan.seed, "luck"));
    const callsBy = watchCalls(cluster);
    const roles: Role[] = ["bots", "bots", ...Array(plan.workers).fill("worker")];
    await Promise.all(roles.map(cluster.add));

    // Discord cannot be asked for private chats that besom has never heard from, so each is opened before the faults.
    await until(discord.isListening);
    for (const place of places) send(cluster, place, "ask");
    await settle(cluster);

    const rest = { ...plan, messages: plan.messages - places.length };
    const [struck] = await Promise.all([strike(faults, plan), write(cluster, places, rest)]);
    const calmAt = performance.now();
    await settle(cluster);
    const settledMs = performance.now() - calmAt - QUIET_MS;
    for (const { cable } of cluster.nodes) cable.loseAnswerTo("");
    for (const place of places) send(cluster, place, "/status");
    await settle(cluster);

    const evidence: Evidence = {
      ...(await gatherChats(cluster, places, faults, callsBy)),
      invalidRequests: anthropic.requests.flatMap(({ invalid }) => invalid ?? []),
      processes: processes.map((each) => ({
        output: each.output,
        died: !each.isRunning() && !faults.ended.has(each) && Boolean(each.logged("besom is running")),
      })),
      secrets,
      stopsMs: faults.stopsMs,
    };
    return { evidence, faults: struck, settledMs };
  } finally {
    clearInterval(pressing);
    await cluster.close();
  }
}

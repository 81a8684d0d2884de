// One chaos run. The seed fixes who writes what and when, and the faults' order and moments; the processes' own timing
// is real, so two runs of one seed differ in detail.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DeliveryStore } from "../../bots/store/delivery.js";
import { JobStore } from "../../src/jobs/store.js";
import { copyProduct } from "../support/process.js";
import { kindOf } from "../support/script.js";
import { until } from "../support/until.js";
import { type Cluster, type Role, START_LIMIT_MS, startCluster } from "./cluster.js";
import { type Dice, diceFor } from "./dice.js";
import { type Calls, type Evidence, gatherChats, keysOfJobs, runningCommands } from "./evidence.js";
import { Faults, MODEL_TIMEOUT_SECONDS } from "./faults.js";
import { chaosModel, ENDLESS, isOwner, READ_BY_TASKS, taskOf, userOf } from "./model.js";
import { SAFEGUARDS } from "./sabotage.js";
import { accessFor, answerQuestions, chooseKind, type Place, placesFor, send } from "./users.js";

const WINDOW = 12_000;
const SETTLING_LIMIT_MS = 90_000;
/** Long enough for a Discord login and its reading of what was missed. */
const QUIET_MS = 1000;
const ANSWER_EVERY_MS = 200;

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

/** Counts each user's calls for a reply or a task that the model began to answer, and keeps only invalid requests. */
function watchCalls({ anthropic }: Cluster): Map<number, Calls> {
  const callsBy = new Map<number, Calls>();
  const { respond } = anthropic;
  anthropic.respond = async (request) => {
    anthropic.requests = anthropic.requests.filter(({ invalid }) => invalid);
    const answer = await respond(request);
    const isRefused = typeof answer !== "string" && answer.status;
    const user = userOf(request);
    const calls = callsBy.get(user) ?? { reply: 0, delegation: 0, leaks: 0 };
    callsBy.set(user, calls);
    if (kindOf(request) === "turn" && !isRefused) calls[taskOf(request) ? "delegation" : "reply"]++;
    if (!taskOf(request) && request.raw.includes(READ_BY_TASKS)) calls.leaks++;
    return answer;
  };
  return callsBy;
}

async function hasJobsThatEnd({ redis }: Cluster): Promise<boolean> {
  const store = new JobStore(redis);
  const jobs = await Promise.all((await store.chatIds()).map((id) => store.all(id)));
  return jobs.flat().some(({ title }) => !title.includes(ENDLESS));
}

/** If a worker's signal to discard a preview is lost, the preview is removed only once it counts as abandoned. */
async function hasPreviews({ redis }: Cluster): Promise<boolean> {
  const store = new DeliveryStore(redis);
  return [...(await store.previews("telegram")), ...(await store.previews("discord"))].length > 0;
}

/** Waits until besom has nothing left to do. If that never comes, the checker says what is missing. */
async function settle(cluster: Cluster): Promise<void> {
  const hasTurns = async () => (await cluster.store.survey()).states.some(({ turn, suspended }) => turn ?? suspended);
  const limit = performance.now() + SETTLING_LIMIT_MS;
  for (let busyAt = performance.now(); performance.now() < Math.min(limit, busyAt + QUIET_MS); await sleep(50)) {
    const isBusy = !cluster.discord.isListening() || (await hasJobsThatEnd(cluster)) || !(await cluster.isIdle());
    if (isBusy || (await hasTurns()) || (await hasPreviews(cluster))) busyAt = performance.now();
  }
}

/** Discord cannot be asked for private chats that besom has never heard from, so each is opened before the faults. */
async function openChats(cluster: Cluster, places: Place[], callsBy: Map<number, Calls>): Promise<void> {
  await until(cluster.discord.isListening);
  for (const place of places) send(cluster, place, "ask");
  async function writeIntoTurn(place: Place): Promise<void> {
    await until(() => callsBy.has(place.user), "an owner's first turn", START_LIMIT_MS);
    send(cluster, place, "ask");
  }
  await Promise.all(places.filter(({ user }) => isOwner(user)).map(writeIntoTurn));
  await settle(cluster);
}

/** A cancelled command takes a moment to end. */
async function leftBehind(cluster: Cluster): Promise<Evidence["left"]> {
  await until(async () => !(await runningCommands(cluster)).length).catch(() => {});
  return { keys: await keysOfJobs(cluster), commands: await runningCommands(cluster) };
}

export async function runChaos(plan: Plan, folder: string): Promise<Outcome> {
  const places = placesFor(plan.chats);
  mkdirSync(join(folder, "build"));
  const program = copyProduct(join(folder, "build"), plan.without ? [SAFEGUARDS[plan.without]] : []);
  const cluster = await startCluster({ program, folder, access: accessFor(places), settings: SETTINGS });
  let answers: Dice | undefined;
  const answering = setInterval(() => answerQuestions(cluster, places, answers), ANSWER_EVERY_MS);
  try {
    const { anthropic, processes, secrets } = cluster;
    anthropic.respond = chaosModel(plan.seed);
    const faults = new Faults(cluster, diceFor(plan.seed, "luck"));
    const callsBy = watchCalls(cluster);
    const roles: Role[] = ["bots", "bots", ...Array(plan.workers).fill("worker")];
    await Promise.all(roles.map(cluster.add));

    await openChats(cluster, places, callsBy);
    answers = diceFor(plan.seed, "answers");

    const rest = { ...plan, messages: plan.messages - places.length };
    const [struck] = await Promise.all([strike(faults, plan), write(cluster, places, rest)]);
    const calmAt = performance.now();
    await settle(cluster);
    const settledMs = performance.now() - calmAt - QUIET_MS;
    for (const { cable } of cluster.nodes) cable.loseAnswerTo("");
    for (const place of places) if (isOwner(place.user)) send(cluster, place, "/jobs");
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
      left: await leftBehind(cluster),
    };
    return { evidence, faults: struck, settledMs };
  } finally {
    clearInterval(answering);
    await cluster.close();
  }
}

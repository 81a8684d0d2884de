// How a chat fares while jobs and delegated tasks work beside it: `npx tsx bench/jobs.ts`. It exits with 1 if a goal
// is missed.
import { setTimeout as sleep } from "node:timers/promises";
import { Jobs } from "../src/jobs/jobs.js";
import type { FakeAnswer, FakeRequest } from "../test/fakes/anthropic.js";
import { serve } from "../test/fakes/http.js";
import { silentLog } from "../test/support/log.js";
import { filler, toolResults, toolUse, use, wordsOf } from "../test/support/script.js";
import { until } from "../test/support/until.js";
import { quantile, startProduct } from "./load/product.js";
import { page, times } from "./tools/inputs.js";

const [COMMANDS, TASKS] = [5, 3];
const [REPLIES, REMINDERS, RESEARCH_PAGES] = [100, 5, 40];
const PAGE_BYTES = 200_000;
/** A task's model takes this long for each step. A hosted one takes longer, and so leaves besom less to do. */
const TASK_STEP_MS = 500;
/** A task has 100 steps. */
const MAX_PAGES = 95;
const REMINDER_MS = 2000;
/** About 100 lines a second. */
const BUILD = "while :; do printf 'compiled src/module%s.c without warnings\\n' 0 1 2 3 4 5 6 7 8 9; sleep 0.1; done &";
const [WARM_UP_CHAT, IDLE_CHAT, BUSY_CHAT, RESEARCH_CHAT] = [1, 2, 3, 4];

const says = (text: string): FakeAnswer => ({ content: [{ type: "text", text }] });
const round = (value: number) => Number(value.toFixed(1));

const html = Buffer.from(page(PAGE_BYTES));
let served = 0;
const site = await serve((_, response) => {
  served++;
  response.writeHead(200, { "content-type": "text/html" }).end(html);
});
const product = await startProduct({ economy: { enabled: false } }, [], {
  tools: { exec: { confine: false }, web: { fetch: { allowPrivate: ["127.0.0.1/32"] } } },
});
const { telegram } = product;
const jobs = new Jobs({ bus: product.base.bus, log: silentLog });

const watch = telegram.fault;
telegram.fault = (method, params) => {
  const question = () => telegram.messages.findLast(({ buttons }) => buttons.length > 0);
  if (method === "sendMessage" && /^Run this/.test(params.text))
    setImmediate(() => telegram.press(params.chat_id, question(), /Approve/));
  return watch(method, params);
};

/** Fetches the addresses in its task, one at each step, and answers in about 400 words. */
async function taskStep(request: FakeRequest, task: string): Promise<FakeAnswer> {
  const results = toolResults(request);
  if (results.some(({ is_error }) => is_error)) return says("A page could not be read.");
  const url = task.match(/http:\S+/g)?.[results.length];
  if (!url) return says(`Findings from ${results.length} pages: ${filler(2400)}`);
  return sleep(task.includes("at once") ? 0 : TASK_STEP_MS, use("web_fetch", { url }));
}

/** The chat's next answers. After them the model says "Done." */
const script: (FakeAnswer | (() => FakeAnswer))[] = [];
let lastRequest: FakeRequest;
product.reply = (request) => {
  const task = /<besom-task[^>]*>(Read .*)/s.exec(wordsOf(request.body.messages[0]).replaceAll(">\n", ">"))?.[1];
  if (task) return taskStep(request, task);
  lastRequest = request;
  const next = script.shift() ?? says("Done.");
  return typeof next === "function" ? next() : next;
};

async function replyDelays(chat: number, count: number) {
  const delays: number[] = [];
  for (let reply = 0; reply < count; reply++) {
    // The gaps differ, so that the messages do not keep time with the tasks' steps.
    await sleep(30 + ((reply * 37) % 60));
    delays.push(await product.ask(chat, filler(80, reply)));
  }
  return { p50: round(quantile(delays, 0.5)), p95: round(quantile(delays, 0.95)) };
}

/** From the model's call, so the time that it takes to set the reminder counts as lateness. */
async function reminderLateness(chat: number): Promise<number> {
  let dueAt = 0;
  script.push(() => {
    dueAt = performance.now() + REMINDER_MS;
    return use("schedule", { action: "add", text: "Check the stove", in: `${REMINDER_MS / 1000}s` });
  });
  await product.ask(chat, "Remind me to check the stove in two seconds.");
  script.push(says("The stove!"));
  const shown = await until(() => telegram.messages.find(({ text, at }) => text === "The stove!" && at > dueAt));
  return Math.round(shown.at - dueAt);
}

const research = (pages: number, pace = "") => ({
  task: `Read these${pace}, and sum them up: ${times(pages, (number) => `${site.url}/${number}`).join(" ")}`,
});

/** The report of a job opens a turn, and that request is the chat's whole context. */
async function researchGrowth(): Promise<number> {
  await product.ask(RESEARCH_CHAT, "Hello");
  const before = lastRequest.tokens;
  script.push(use("delegate", research(RESEARCH_PAGES, " at once")), says("Started."), says(`Done. ${filler(600)}`));
  await product.ask(RESEARCH_CHAT, "Find out what the manual says about swarms.");
  await product.ask(RESEARCH_CHAT, "Thanks");
  if (!lastRequest.raw.includes(`Findings from ${RESEARCH_PAGES} pages`)) throw new Error("The research failed.");
  return lastRequest.tokens - before;
}

async function requireAllRunning(): Promise<void> {
  const running = (await Promise.all((await jobs.store.chatIds()).map((id) => jobs.list(id)))).flat();
  if (running.length !== COMMANDS + TASKS)
    throw new Error(`${running.length} of ${COMMANDS + TASKS} jobs are running.`);
}

async function startWork(chat: number): Promise<void> {
  const tasks = times(TASKS, () => toolUse("delegate", research(MAX_PAGES)));
  script.push({ content: [...tasks, ...times(COMMANDS, () => toolUse("exec", { command: BUILD }))] });
  await product.ask(chat, "Build it all, and read the manuals.");
  await requireAllRunning();
}

try {
  const tokens = await researchGrowth();
  await replyDelays(WARM_UP_CHAT, REPLIES);
  const idle = await replyDelays(IDLE_CHAT, REPLIES);

  await startWork(BUSY_CHAT);
  const [since, servedBefore, cpuBefore] = [performance.now(), served, product.cpuMs()];
  const busy = await replyDelays(BUSY_CHAT, REPLIES);
  const lateness: number[] = [];
  while (lateness.length < REMINDERS) lateness.push(await reminderLateness(BUSY_CHAT));
  await requireAllRunning();
  const seconds = (performance.now() - since) / 1000;

  const rows = [
    ["A reply, median (ms)", idle.p50, busy.p50, round(2 * idle.p50)],
    ["A reply, 95th percentile (ms)", idle.p95, busy.p95, round(2 * idle.p95)],
    ["The latest reminder (ms)", "", Math.max(...lateness), 2000],
    [`The context after ${RESEARCH_PAGES} pages (more tokens)`, "", tokens, 2000],
  ] as const;
  console.table(Object.fromEntries(rows.map(([name, idle, measured, goal]) => [name, { idle, measured, goal }])));
  const cores = (product.cpuMs() - cpuBefore) / 1000 / seconds;
  console.log(
    `The tasks read ${round((served - servedBefore) / seconds)} pages a second. besom's own process used ${Math.round(100 * cores)}% of a core.`,
  );
  if (rows.some(([, , measured, goal]) => measured > goal)) process.exitCode = 1;
} finally {
  await Promise.all([product.close(), site.close()]);
}

// How `besom status` and the dashboard hear from the processes on a Redis. They are asked by a signal, so it costs them nothing until then.

import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { AlertStore } from "../../bots/store/alerts.js";
import { counted } from "../../common/format.js";
import { pause } from "../../common/wait.js";
import type { Bus } from "../../queue/bus.js";
import { Signals } from "../../queue/signals.js";
import type { ChatState } from "../chat/state.js";
import { redact } from "../log/secrets.js";

const ANSWER_MS = 3000;
const POLL_MS = 10;

/** `models` are those that its settings name. */
export type Health = { roles: ("bots" | "worker")[]; models: string[]; problems: string[] };
export type ProcessReport = Health & { pid: number; host: string; upMs: number };

export type Status = { state: "well" | "troubled" | "stopped"; processes: ProcessReport[]; problems: string[] };

const questions = (bus: Bus) => bus.signals.channel<{ id: string }>("status");
const answers = (signals: Signals) => signals.channel<{ id: string; report: ProcessReport }>("status-answers");

export async function answerStatus(bus: Bus, secrets: string[], health: () => Promise<Health>): Promise<void> {
  async function answer(id: string): Promise<void> {
    const found = await health();
    const problems = found.problems.map((problem) => redact(problem, secrets));
    const report = { ...found, problems, pid: process.pid, host: hostname(), upMs: process.uptime() * 1000 };
    answers(bus.signals).send({ id, report });
  }
  await questions(bus).listen(({ id }) => answer(id).catch((err) => bus.log.warn({ err }, "no status was given")));
}

/** `silent` counts the processes that are connected and do not answer, such as a frozen one. */
async function askProcesses(bus: Bus): Promise<{ reports: ProcessReport[]; silent: number }> {
  const id = randomUUID();
  const reports: ProcessReport[] = [];
  // It is closed at once, since a process that goes on listening is taken for a running besom.
  const signals = new Signals(bus.redis, bus.log);
  try {
    await answers(signals).listen((answer) => answer.id === id && reports.push(answer.report));
    const expected = await questions(bus).publish({ id });
    const deadline = AbortSignal.timeout(ANSWER_MS);
    while (reports.length < expected && !deadline.aborted) await pause(POLL_MS, deadline);
    return { reports, silent: Math.max(0, expected - reports.length) };
  } finally {
    signals.close();
  }
}

/** Alerts that stay raised after the event that they tell of. */
const EVENT = /^(budget:|lost-entries:|unreadable:|undelivered-|redis-behind)/;
/** Alerts on which the processes themselves report, sooner and never out of date. */
const REPORTED = /^settings-|-(down|sending|refused)$/;

/** What is wrong with the installation as a whole, beside what each process says of itself. */
async function sharedProblems(bus: Bus, reports: ProcessReport[], chats: ChatState[]): Promise<string[]> {
  const roles = reports.flatMap((report) => report.roles);
  const inUse = reports.flatMap(({ models }) => models.map((ref) => `model:${ref}`));
  const alerts = (await new AlertStore(bus).raised()).filter(({ topic }) =>
    topic.startsWith("model:") ? inUse.includes(topic) : !EVENT.test(topic) && !REPORTED.test(topic),
  );
  const waits = chats.flatMap(({ turn }) => (turn?.phase.kind === "suspended" ? turn.phase.suspension.reason : []));
  const waiting = (reason: string) => counted(waits.filter((each) => each === reason).length, "chat");
  return [
    ...(roles.includes("worker") ? [] : ["No worker runs, so messages wait."]),
    ...(roles.includes("bots") ? [] : ["No process runs the bots, so no message comes in or goes out."]),
    ...[...new Set(waits)].map((reason) => `A message is waiting in ${waiting(reason)}. ${reason}`),
    ...alerts.map(({ text }) => text),
  ];
}

export async function askStatus(bus: Bus, chats: ChatState[]): Promise<Status> {
  const { reports, silent } = await askProcesses(bus);
  if (reports.length + silent === 0) return { state: "stopped", processes: [], problems: [] };
  const problems = [
    ...(silent > 0 ? [`No answer came from ${counted(silent, "process", "processes")}.`] : []),
    ...reports.flatMap((report) => report.problems),
    ...(reports.length > 0 ? await sharedProblems(bus, reports, chats) : []),
  ];
  return { state: problems.length > 0 ? "troubled" : "well", processes: reports, problems: [...new Set(problems)] };
}

export const headline = (state: Status["state"], startCommand: string): string =>
  ({
    well: "besom is running, and knows of nothing wrong.",
    troubled: "besom is running, but something is wrong.",
    stopped: `besom is not running. Start it with: ${startCommand}`,
  })[state];

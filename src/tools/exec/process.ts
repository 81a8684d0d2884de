// Runs a program in a process group of its own, which lasts for as long as anything that the program started.

import { type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { yieldPeriodically } from "../../../common/wait.js";

const CHECK_GROUP_EVERY_MS = 250;
/** About 8 MB a second. A program that prints faster waits for its pipe, and so cannot slow the replies down. */
const CHARACTERS_PER_MS = 8192;

// Writes the exit status to descriptor 3, and gives the command a real pipe, because /dev/stderr cannot be opened on a
// socket.
const SUPERVISOR = '{ "$@" 2>&1 3<&-; echo $? >&3; } | cat';
// Kills the group when besom's end of its input closes, which happens even if besom is killed.
const WATCHDOG = 'read -r _; kill -s KILL -- "-$1"';

export type RunningProcess = {
  /** The program's own exit code. Undefined if its whole group was killed. */
  exited: Promise<number | undefined>;
  /** Resolves once all output is read, and no process of the group is left. */
  gone: Promise<void>;
  kill(): void;
};

type ProcessOptions = { cwd: string; env: Record<string, string>; onOutput(text: string): void };

function signalGroup(group: number, signal: "SIGKILL" | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

/** Synchronous, since /proc answers at once and an async read costs many times as much. */
function isLiveMember(pid: string, group: number): boolean {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [state, , ownGroup] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return Number(ownGroup) === group && state !== "Z";
  } catch {
    return false;
  }
}

/** On Linux a dead process takes signals until it is reaped, which in a container may be never. */
async function liveMember(group: number, known: string | undefined): Promise<string | undefined> {
  if (!signalGroup(group, 0)) return undefined;
  if (process.platform !== "linux") return String(group);
  if (known && isLiveMember(known, group)) return known;
  const yieldIfDue = yieldPeriodically();
  for (const pid of readdirSync("/proc")) {
    if (/^\d+$/.test(pid) && isLiveMember(pid, group)) return pid;
    await yieldIfDue();
  }
  return undefined;
}

async function untilEmpty(group: number): Promise<void> {
  let member = await liveMember(group, undefined);
  // The first checks follow quickly, since a process may be just about to end.
  for (let waitMs = 2; member; waitMs = Math.min(2 * waitMs, CHECK_GROUP_EVERY_MS)) {
    await sleep(waitMs);
    member = await liveMember(group, member);
  }
}

async function readSlowly(output: Readable, onOutput: (text: string) => void): Promise<void> {
  for await (const text of output.setEncoding("utf8")) {
    onOutput(text);
    if (text.length >= CHARACTERS_PER_MS) await sleep(text.length / CHARACTERS_PER_MS);
  }
}

export async function startProcess(argv: string[], { cwd, env, onOutput }: ProcessOptions): Promise<RunningProcess> {
  const stdio: StdioOptions = ["ignore", "pipe", "ignore", "pipe"];
  const child = spawn("/bin/sh", ["-c", SUPERVISOR, "sh", ...argv], { cwd, env, stdio, detached: true });
  const group = child.pid;
  if (group === undefined) throw (await once(child, "error"))[0];
  const [output, status] = [child.stdio[1], child.stdio[3]] as [Readable, Readable];
  const watchdog = spawn("/bin/sh", ["-c", WATCHDOG, "sh", String(group)], {
    env: {},
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });

  let isOver = false;
  function kill(): void {
    // Once the group is gone, its number may be another's.
    if (isOver) return;
    isOver = true;
    signalGroup(group as number, "SIGKILL");
    watchdog.kill("SIGKILL");
    for (const stream of [output, status]) stream.destroy();
  }
  watchdog.on("error", kill);

  const exited = new Promise<number | undefined>((resolve) => {
    status.on("data", (code: Buffer) => resolve(Number(code.toString())));
    status.on("close", () => resolve(undefined)).on("error", () => resolve(undefined));
  });
  // Reading fails only when `kill` closes the stream.
  const gone = Promise.all([readSlowly(output, onOutput).catch(() => {}), exited, once(child, "exit")])
    .then(() => untilEmpty(group))
    .then(kill, kill);
  return { exited, gone, kill };
}

// One run of a command, from its start until all that it started has ended.

import { existsSync } from "node:fs";
import ms from "ms";
import { unlessAborted } from "../../../common/wait.js";
import type { UntrustedLevel } from "../../../queue/messages.js";
import type { HeldCommand } from "../../jobs/holder.js";
import type { Progress } from "../../jobs/job.js";
import type { JobEnding } from "../../jobs/jobs.js";
import { FileMarks } from "../../workspace/marks.js";
import { Output } from "./output.js";
import { type RunningProcess, startProcess } from "./process.js";
import { SecretFilter } from "./secrets.js";

const PROGRESS_CHARACTERS = 6000;

type CommandOptions = {
  command: string;
  /** What goes before the shell, to confine it. */
  sandbox: string[];
  workspace: string;
  cwd: string;
  env: Record<string, string>;
  secrets: readonly string[];
  timeoutMs: number;
  /** How far its output is untrusted. */
  untrusted: UntrustedLevel | undefined;
  /** Whether the files that it changes may hold untrusted text. */
  marksFiles: boolean;
};

export type RunningCommand = HeldCommand &
  Pick<RunningProcess, "exited" | "gone"> & {
    /** Ends what is left of it, and tells how it went. */
    result(): Promise<{ output: string; status: string; isError: boolean; untrusted: UntrustedLevel | undefined }>;
  };

export async function startCommand(options: CommandOptions): Promise<RunningCommand> {
  const { command, sandbox, cwd, env, timeoutMs } = options;
  const shell = existsSync("/bin/bash") ? ["/bin/bash", "--norc"] : ["/bin/sh"];
  const output = new Output();
  const filter = new SecretFilter(options.secrets);
  const onOutput = (text: string) => output.add(filter.next(text));
  const markChanges = options.marksFiles ? await new FileMarks(options.workspace).watch(cwd) : undefined;
  const { exited, gone, kill } = await startProcess([...sandbox, ...shell, "-c", "--", command], {
    cwd,
    env,
    onOutput,
  }).catch(async (error: unknown) => {
    await markChanges?.();
    throw error;
  });

  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    kill();
  }, timeoutMs);
  const levelOf = (text: string) => (text ? options.untrusted : undefined);

  let stopped: Promise<void> | undefined;
  function stop(): Promise<void> {
    clearTimeout(timer);
    kill();
    // If the files cannot be marked, as on a full disk, the period in which they changed still counts.
    stopped ??= gone.then(markChanges).catch(() => {});
    return stopped;
  }

  const result: RunningCommand["result"] = async () => {
    await stop();
    output.add(filter.end());
    const [text, code] = [output.text(), await exited];
    const ended = code === undefined ? "Killed by a signal" : `Exit code ${code}`;
    const status = isLate ? `Stopped at the time limit of ${ms(timeoutMs, { long: true })}` : ended;
    return { output: text, status, isError: isLate || code !== 0, untrusted: levelOf(text) };
  };

  function progress(): Progress {
    const text = output.text(PROGRESS_CHARACTERS);
    return { text, untrusted: levelOf(text) };
  }

  async function finish(signal: AbortSignal): Promise<JobEnding> {
    await unlessAborted(gone, signal);
    const { output: text, status, untrusted } = await result();
    return { how: `has ended. ${status}`, output: text, untrusted };
  }

  return { exited, gone, kill: stop, result, progress, finish };
}

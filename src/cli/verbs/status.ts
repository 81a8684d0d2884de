// `besom status`. It starts nothing and stores nothing, and calls no platform or model.

import ms from "ms";
import { SetupError } from "../../../common/errors.js";
import { within } from "../../../common/wait.js";
import { Bus } from "../../../queue/bus.js";
import { connectIfRunning } from "../../../queue/connect.js";
import { ChatStore } from "../../chat/store/store.js";
import type { Environment } from "../../config/schema.js";
import { createLog } from "../../log/logger.js";
import { loadConfig, loadEnvironment } from "../../ops/settings/load.js";
import { askStatus, headline, type ProcessReport } from "../../ops/status.js";
import { commandLine } from "../wiring/process.js";
import { print } from "./terminal.js";

/** As `systemctl status` has them. */
const EXIT = { well: 0, troubled: 1, stopped: 3, unknown: 4 };
const LIMIT_MS = 10_000;

type Status = { state: keyof typeof EXIT; processes: ProcessReport[]; problems: string[] };

function settingsProblems(shell: Environment): string[] {
  try {
    loadConfig(shell);
    return [];
  } catch (error) {
    if (error instanceof SetupError) return [error.message];
    throw error;
  }
}

export async function examine(shell: Environment): Promise<Status> {
  const { home, env } = loadEnvironment(shell);
  const stopped = (): Status => ({ state: "stopped", processes: [], problems: settingsProblems(shell) });
  const log = createLog({ env: { BESOM_LOG_LEVEL: "silent" }, secrets: [] });
  const connection = await connectIfRunning({ url: env.REDIS_URL, folder: home.redis, log });
  if (!connection) return stopped();
  const bus = new Bus(connection.redis, log);
  try {
    const { states, damaged } = await new ChatStore(bus.redis, home).survey();
    const found = await askStatus(bus, states);
    if (found.state === "stopped") return stopped();
    const problems = [...found.problems, ...[...damaged.values()].map(({ message }) => message)];
    return { ...found, state: problems.length > 0 ? "troubled" : "well", problems };
  } finally {
    await bus.close();
    await connection.close();
  }
}

const UNKNOWN = "It cannot be told whether besom is running.";

const processLine = ({ roles, pid, host, upMs }: ProcessReport): string =>
  `  ${roles.join(" and ")}: process ${pid} on ${host}, up for ${ms(Math.round(upMs), { long: true })}`;

export async function status(shell: Environment, { json }: { json?: boolean }): Promise<void> {
  const unknown = (problem: string): Status => ({ state: "unknown", processes: [], problems: [problem] });
  const examined = examine(shell).catch((error: unknown) => {
    if (error instanceof SetupError) return unknown(error.message);
    throw error;
  });
  const found = (await within(LIMIT_MS, examined)) ?? unknown("Redis does not answer.");
  const { state, processes, problems } = found;
  process.exitCode = EXIT[state];
  const first = state === "unknown" ? UNKNOWN : headline(state, commandLine("start"));
  if (json) console.log(JSON.stringify(found, null, 2));
  else print([first, ...processes.map(processLine), ...problems.map((each) => `✗ ${each}`)].join("\n"));
}

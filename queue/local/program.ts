// Finds a Redis or Valkey server program, and installs one if there is none.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { SetupError } from "../../common/errors.js";

/** The lanes' scripts declare flags, which older servers refuse. */
export const OLDEST_REDIS = 7;

/** Where micromamba installs. It lies outside `$BESOM_HOME`, so that every home and the tests share it. */
export const privatePrefix = (): string => join(homedir(), ".local", "share", "besom", "redis");

export function findOnPath(name: string, ...furtherFolders: string[]): string[] {
  const folders = [...(process.env.PATH ?? "").split(delimiter).filter(Boolean), ...furtherFolders];
  return folders.map((folder) => resolve(folder, name)).filter((path) => existsSync(path));
}

function isRecent(program: string): boolean {
  const { stdout } = spawnSync(program, ["--version"], { encoding: "utf8" });
  return Number(/\bv=(\d+)/.exec(stdout)?.[1]) >= OLDEST_REDIS;
}

export function findServerProgram(): string | undefined {
  return ["redis-server", "valkey-server"]
    .flatMap((name) => findOnPath(name, join(privatePrefix(), "bin")))
    .find(isRecent);
}

/** The path of a Redis or Valkey server that is new enough, installed first if there is none. */
export async function provideServerProgram(): Promise<string> {
  return findServerProgram() ?? installServerProgram();
}

const shellWord = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

/** The install commands of this machine's package managers, the system's own first. */
function installCommands(): string[] {
  const isRoot = process.getuid?.() === 0;
  // sudo drops the proxy's variables unless it is asked to keep them.
  const keepProxy = process.env.https_proxy ? "--preserve-env=http_proxy,https_proxy,no_proxy " : "";
  const sudo = isRoot ? "" : `sudo ${keepProxy}`;
  const commands = {
    // One broken source fails the update, but need not stop the install.
    "apt-get": `${sudo}apt-get update; ${sudo}apt-get install -y --no-install-recommends redis-server`,
    dnf: `${sudo}dnf install -y valkey || ${sudo}dnf install -y redis`,
    brew: "brew install redis",
    micromamba: `micromamba create -y -p ${shellWord(privatePrefix())} --override-channels -c conda-forge redis-server`,
  };
  return Object.entries(commands).flatMap(([manager, command]) => (findOnPath(manager).length > 0 ? command : []));
}

async function agrees(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the terminal and leave the question unanswered.
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("no")));
  const answer = await Promise.race([terminal.question(`${question} [Y/n] `).catch(() => "no"), closed]);
  terminal.close();
  return /^(y|yes)?$/i.test(answer.trim());
}

/** Asks first on a terminal. Elsewhere it runs only what needs no password. */
async function installServerProgram(): Promise<string> {
  const missing = `besom needs Redis or Valkey ${OLDEST_REDIS} or later, and found none`;
  const onTerminal = process.stdin.isTTY && process.stderr.isTTY;
  let untried: string | undefined;
  const failures: string[] = [];

  for (const command of installCommands()) {
    const needsPassword = command.startsWith("sudo ");
    if (onTerminal ? !(await agrees(`${missing}. Install it with this?\n  ${command}\n`)) : needsPassword) {
      untried ??= command;
      if (onTerminal) break;
      continue;
    }
    if (!onTerminal) process.stderr.write(`${missing}. Running: ${command}\n`);
    const { status } = spawnSync("/bin/sh", ["-c", command], {
      stdio: [onTerminal ? "inherit" : "ignore", 2, 2],
      env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
    });
    const program = findServerProgram();
    if (program) return program;
    failures.push(`This ${status === 0 ? "installed no version that is new enough" : "failed"}: ${command}`);
  }

  const fix = untried ? `install one with:\n  ${untried}` : "install one (on Windows, inside WSL).";
  throw new SetupError([`${missing}.`, ...failures, `Set REDIS_URL to a server of your own, or ${fix}`].join("\n"));
}

// The product as real child processes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { buildIfStale } from "../../scripts/setup.mjs";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export type Patch = { file: string; from: string; to: string };
export type LogLine = { level: number; msg: string; time: number; [field: string]: unknown };

/** Copies the built product into `folder`, and returns its program. Each patch changes that copy alone. */
export function copyProduct(folder: string, patches: Patch[] = []): string {
  buildIfStale();
  cpSync(join(ROOT, "dist"), join(folder, "dist"), { recursive: true });
  copyFileSync(join(ROOT, "package.json"), join(folder, "package.json"));
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  for (const { file, from, to } of patches) {
    const path = join(folder, "dist", file);
    const code = readFileSync(path, "utf8");
    if (!code.includes(from)) throw new Error(`${file} no longer holds: ${from}`);
    writeFileSync(path, code.replace(from, to));
  }
  return join(folder, "dist", "src", "cli", "main.js");
}

/** Starts a program, and keeps what it prints. */
export function startProcess(program: string, args: string[], options: { env?: NodeJS.ProcessEnv; cwd?: string }) {
  const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const output: string[] = [];
  const lines: LogLine[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => {
      output.push(line);
      if (/^\{.*\}$/.test(line)) lines.push(JSON.parse(line));
    });
  }
  const end = () => void child.kill("SIGKILL");
  process.setMaxListeners(0).on("exit", end);
  /** Resolves to the exit code, or to the name of the signal that ended it. */
  const exited = once(child, "close").then(([code, signal]) => {
    process.off("exit", end);
    return (code ?? signal) as number | string;
  });
  return {
    output,
    lines,
    exited,
    isRunning: () => child.exitCode === null && child.signalCode === null,
    logged: (message: string) => lines.findLast(({ msg }) => msg === message),
    signal: (name: NodeJS.Signals) => void child.kill(name),
    stop(name: NodeJS.Signals = "SIGKILL") {
      child.kill(name);
      return exited;
    },
  };
}

export type RunningProcess = ReturnType<typeof startProcess>;

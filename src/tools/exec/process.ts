import { type StdioOptions, spawn } from "node:child_process";
import { unlessAborted } from "../../../common/wait.js";

export const MAX_OUTPUT_BYTES = 1024 * 1024;
/** How long to wait for output from background processes after the command has exited. */
const LINGER_MS = 1000;

// The first line kills the process group when besom's end of descriptor 3 closes, which happens even if besom is
// killed. The second writes the exit status to descriptor 3, and gives the command a real pipe, because /dev/stderr
// cannot be opened on a socket.
const SUPERVISOR = `
( (read -r _ <&3; kill -s KILL 0) >/dev/null & )
{ "$@" 2>&1 3<&-; echo $? >&3; } | cat
`;

export type Ending = { kind: "exit"; code: number } | { kind: "killed" | "timeout" | "overflow" };
type ProcessOptions = { cwd: string; env: Record<string, string>; timeoutMs: number; signal: AbortSignal };

/** Runs a program in its own process group, and kills the whole group afterwards. */
export async function runProcess(argv: string[], { cwd, env, timeoutMs, signal }: ProcessOptions) {
  signal.throwIfAborted();
  const stdio: StdioOptions = ["ignore", "pipe", "ignore", "pipe"];
  const child = spawn("/bin/sh", ["-c", SUPERVISOR, "sh", ...argv], { cwd, env, stdio, detached: true });
  const chunks: Buffer[] = [];
  let timer: NodeJS.Timeout | undefined;
  const finished = new Promise<Ending>((resolve, reject) => {
    let size = 0;
    let ending: Ending | undefined;
    timer = setTimeout(() => resolve({ kind: "timeout" }), timeoutMs);
    function ended(how: Ending): void {
      if (ending) return;
      ending = how;
      clearTimeout(timer);
      if (child.stdout?.readableEnded) resolve(how);
      else timer = setTimeout(() => resolve(how), LINGER_MS);
    }
    child.on("error", reject);
    child.stdio?.[3]
      ?.on("data", (status: Buffer) => ended({ kind: "exit", code: Number(status.toString()) }))
      .on("end", () => ended({ kind: "killed" }))
      .on("error", reject);
    child.stdout
      ?.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size > MAX_OUTPUT_BYTES) resolve({ kind: "overflow" });
      })
      .on("end", () => ending && resolve(ending))
      .on("error", reject);
  });
  try {
    const ending = await unlessAborted(finished, signal);
    return { output: Buffer.concat(chunks).toString("utf8", 0, MAX_OUTPUT_BYTES), ending };
  } finally {
    clearTimeout(timer);
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // The group has ended already.
    }
    for (const stream of child.stdio ?? []) stream?.destroy();
  }
}

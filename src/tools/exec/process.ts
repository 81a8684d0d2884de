import { spawn } from "node:child_process";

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
export type ProcessOptions = { cwd: string; env: Record<string, string>; timeoutMs: number; signal: AbortSignal };

/** Runs a program in its own process group, and kills the whole group afterwards. */
export function runProcess(argv: string[], options: ProcessOptions): Promise<{ output: string; ending: Ending }> {
  const { cwd, env, timeoutMs, signal } = options;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const child = spawn("/bin/sh", ["-c", SUPERVISOR, "sh", ...argv], {
      cwd,
      env,
      detached: true,
      stdio: ["ignore", "pipe", "ignore", "pipe"],
    });
    const chunks: Buffer[] = [];
    let size = 0;
    let ending: Ending | undefined;
    let drained = false;
    let over = false;
    let timer = setTimeout(() => finish({ kind: "timeout" }), timeoutMs);

    function cleanUp(): void {
      if (over) return;
      over = true;
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
      try {
        if (child.pid) process.kill(-child.pid, "SIGKILL");
      } catch {
        // The group has ended already.
      }
      for (const stream of child.stdio ?? []) stream?.destroy();
    }
    function finish(how: Ending): void {
      cleanUp();
      resolve({ output: Buffer.concat(chunks).toString("utf8", 0, MAX_OUTPUT_BYTES), ending: how });
    }
    function fail(error: unknown): void {
      cleanUp();
      reject(error);
    }
    function abort(): void {
      fail(signal.reason);
    }
    function ended(how: Ending): void {
      if (ending) return;
      ending = how;
      clearTimeout(timer);
      if (drained) finish(how);
      else timer = setTimeout(() => finish(how), LINGER_MS);
    }

    signal.addEventListener("abort", abort);
    child.on("error", fail);
    child.stdio?.[3]
      ?.on("data", (status: Buffer) => ended({ kind: "exit", code: Number(status.toString()) }))
      .on("end", () => ended({ kind: "killed" }))
      .on("error", fail);
    child.stdout
      ?.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size > MAX_OUTPUT_BYTES) finish({ kind: "overflow" });
      })
      .on("end", () => {
        drained = true;
        if (ending) finish(ending);
      })
      .on("error", fail);
  });
}

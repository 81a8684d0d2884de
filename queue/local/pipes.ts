// Node has no file locks, so named pipes serve instead. The kernel knows whether any process has one open, even after a
// crash, so there are no process ids or timeouts that could go stale.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants, existsSync, openSync, readdirSync, readSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";

const CLAIM = "claim-";

/** Makes the pipe if it is missing. It is held until the returned descriptor, and every copy of it, is closed. */
export function holdPipe(pipe: string): number {
  try {
    if (!existsSync(pipe)) execFileSync("mkfifo", ["-m", "600", pipe], { stdio: "pipe", env: systemEnv() });
  } catch (error) {
    if (!existsSync(pipe)) throw error;
  }
  return openSync(pipe, "r+");
}

export function isHeld(pipe: string): boolean {
  let reader: number | undefined;
  try {
    reader = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
    return readSync(reader, Buffer.alloc(1)) > 0;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== "EAGAIN" && code !== "ENOENT") throw error;
    return code === "EAGAIN";
  } finally {
    if (reader !== undefined) closeSync(reader);
  }
}

/** Also deletes the claims that nobody holds. */
export function countClaims(folder: string): number {
  let held = 0;
  for (const name of readdirSync(folder).filter((name) => name.startsWith(CLAIM))) {
    if (isHeld(join(folder, name))) held++;
    else rmSync(join(folder, name), { force: true });
  }
  return held;
}

/** Locks the folder with the descriptor returned. Two callers at once may both fail, but never both succeed. */
export function claim(folder: string): number | undefined {
  const id = randomUUID();
  const descriptor = holdPipe(join(folder, id));
  // It is renamed only once it is held, or `countClaims` could delete it as unheld.
  renameSync(join(folder, id), join(folder, CLAIM + id));
  if (countClaims(folder) === 1) return descriptor;
  closeSync(descriptor);
  return undefined;
}

/** An environment that finds the system's own tools and carries none of besom's secrets. */
export const systemEnv = () => ({ PATH: `${process.env.PATH}:/usr/bin:/bin` });

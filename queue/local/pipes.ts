// Node has no file locks. A named pipe serves as one: the kernel knows whether any process holds it open, and forgets
// a holder however that ends, so there are no process ids or time-outs to go stale.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants, existsSync, openSync, readdirSync, readSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";

const CLAIM = "claim-";

/** Makes the pipe if it is missing. It is held until the returned descriptor, and every copy of it, is closed. */
export function lease(pipe: string): number {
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

/** Also clears away the claims that nobody holds. */
export function countClaims(folder: string): number {
  let held = 0;
  for (const name of readdirSync(folder).filter((name) => name.startsWith(CLAIM))) {
    if (isHeld(join(folder, name))) held++;
    else rmSync(join(folder, name), { force: true });
  }
  return held;
}

/** The sole right to the folder, as a descriptor. Of two that ask at once both may be refused, but never both served. */
export function claim(folder: string): number | undefined {
  const id = randomUUID();
  const descriptor = lease(join(folder, id));
  // It gets its name only once it is held, or it could be cleared away as dead.
  renameSync(join(folder, id), join(folder, CLAIM + id));
  if (countClaims(folder) === 1) return descriptor;
  closeSync(descriptor);
  return undefined;
}

/** An environment that finds the system's own tools and carries none of besom's secrets. */
export const systemEnv = () => ({ PATH: `${process.env.PATH}:/usr/bin:/bin` });

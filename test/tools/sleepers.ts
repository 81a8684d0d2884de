import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";

/** A command that ignores SIGTERM and has two children, which are told from all others by their argument. */
export function sleepers() {
  const sleep = `sleep 60.${randomInt(1e9)}`;
  const lines = () => execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" }).split("\n");
  return {
    sleep,
    start: `trap '' TERM; ${sleep} & ${sleep} &`,
    count: () => lines().filter((line) => line.trim() === sleep).length,
  };
}

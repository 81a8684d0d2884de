import { basename, dirname, resolve } from "node:path";
import type { Redis } from "ioredis";
import { PLATFORMS } from "../../bots/platforms.js";
import { chatKey, key } from "../../queue/keys.js";
import { withLock } from "../../queue/lock.js";

/** The key depends on the workspace's position inside the home, so it stays the same when the home is moved. */
export function workspaceKey(workspace: string, name: string): string {
  const parent = dirname(resolve(workspace));
  // The home itself may lie in a folder called "chats".
  const isChatId = PLATFORMS.some((platform) => basename(parent).startsWith(`${platform}-`));
  const isOfOneChat = isChatId && basename(dirname(parent)) === "chats";
  return isOfOneChat ? chatKey(basename(parent), name) : key("workspace", basename(workspace), name);
}

const busy = () => new Error("The notes are busy. Try again in a moment.");

export const withWorkspaceLock = <Result>(
  redis: Redis,
  workspace: string,
  over: "notes" | "forgotten",
  work: (renew: () => Promise<void>) => Promise<Result>,
): Promise<Result> => withLock(redis, workspaceKey(workspace, `${over}-lock`), work, busy);

// A copy of a workspace's tombstones lies beside it. The archives outlast Redis, and so must what hides parts of them.
import { readFile, rm } from "node:fs/promises";
import { resolve } from "node:path";
import type { Redis } from "ioredis";
import { ifMissing, writeDurably } from "../../../common/files.js";
import { chatKey } from "../../../queue/keys.js";
import { withWorkspaceLock, workspaceKey } from "../workspace-keys.js";

/** Exists if Redis had lost a tombstone of this chat, whose context may then show what was forgotten. */
export const lostTombstoneKey = (chatId: string): string => chatKey(chatId, "lost-tombstone");

const fileOf = (workspace: string): string => `${resolve(workspace)}.forgotten.json`;

async function readCopy(workspace: string): Promise<Record<string, string>> {
  const json = await readFile(fileOf(workspace), "utf8").catch(ifMissing("{}"));
  try {
    return JSON.parse(json);
  } catch {
    // It is written anew from Redis.
    return {};
  }
}

/** Call under the workspace's lock, after each tombstone that is added or removed. */
export async function saveTombstones(redis: Redis, workspace: string): Promise<void> {
  const fields = await redis.hgetall(workspaceKey(workspace, "forgotten"));
  const file = fileOf(workspace);
  await (Object.keys(fields).length ? writeDurably(file, JSON.stringify(fields)) : rm(file, { force: true }));
}

/** Gives Redis and the copy each what only the other has. */
export async function syncTombstones(redis: Redis, workspace: string): Promise<void> {
  const name = workspaceKey(workspace, "forgotten");
  const [copied, stored] = await Promise.all([readCopy(workspace), redis.hkeys(name)]);
  if (Object.keys(copied).sort().join() === stored.sort().join()) return;
  await withWorkspaceLock(redis, workspace, "forgotten", async () => {
    for (const [id, json] of Object.entries(await readCopy(workspace))) {
      if (await redis.hexists(name, id)) continue;
      await Promise.all([
        redis.set(lostTombstoneKey(JSON.parse(json).tombstone.chatId), 1),
        redis.hset(name, id, json),
      ]);
    }
    await saveTombstones(redis, workspace);
  });
}

// Tombstones lie in Redis with the lines that they removed, and have a copy in the home. No file tool reaches either.

import { readFile, rm } from "node:fs/promises";
import { resolve } from "node:path";
import type { Redis } from "ioredis";
import { ifMissing, writeDurably } from "../../../common/files.js";
import { yieldPeriodically } from "../../../common/wait.js";
import { chatKey } from "../../../queue/keys.js";
import type { ChatLogs, Transcripts } from "../../chat/transcripts.js";
import { entriesOf } from "../../chat/transcripts.js";
import { withWorkspaceLock, workspaceKey } from "../../workspace/store.js";
import { afterHearing, Forgotten, type Tombstone } from "./forgotten.js";
import { Matcher } from "./matcher.js";
import type { RemovedLine } from "./note-lines.js";
import { type InferredTombstone, upgraded, withoutInference } from "./upgrade.js";

/** `heard` says how far each chat has been read for what its users said afterwards. */
type Kept<Shape = Tombstone> = { tombstone: Shape; heard: Record<string, ChatLogs> };

const tombstonesKey = (workspace: string): string => workspaceKey(workspace, "forgotten");
/** Apart from the tombstones, which every search reads. */
const linesKey = (workspace: string): string => workspaceKey(workspace, "forgotten-lines");

function unheard(tombstone: Tombstone): Kept {
  const { chatId, stamp, logs } = tombstone;
  return { tombstone, heard: { [chatId]: { stamp, logs } } };
}

export class Tombstones {
  constructor(
    readonly redis: Redis,
    readonly transcripts: Transcripts,
  ) {}

  add(workspace: string, id: string, tombstone: Tombstone): Promise<void> {
    return withWorkspaceLock(this.redis, workspace, "forgotten", async () => {
      await this.redis.hset(tombstonesKey(workspace), id, JSON.stringify(unheard(tombstone)));
      await saveTombstones(this.redis, workspace);
    });
  }

  /** With the lines that they removed. */
  remove(workspace: string, ids: string[]): Promise<void> {
    return withWorkspaceLock(this.redis, workspace, "forgotten", async () => {
      if (ids.length === 0) return;
      // The lines go first: without their tombstone, nothing would ever delete them.
      for (const key of [linesKey(workspace), tombstonesKey(workspace)]) await this.redis.hdel(key, ...ids);
      await saveTombstones(this.redis, workspace);
    });
  }

  /** Removes those that were asked for in a chat, from a workspace that outlives it. */
  async removeOf(workspace: string, chatId: string): Promise<void> {
    const own = [...(await this.all(workspace))].filter(([, tombstone]) => tombstone.chatId === chatId);
    await this.remove(
      workspace,
      own.map(([id]) => id),
    );
  }

  async linesOf(workspace: string, id: string): Promise<RemovedLine[]> {
    return JSON.parse((await this.redis.hget(linesKey(workspace), id)) ?? "[]");
  }

  /** Safe to repeat. The caller holds the lock on the notes. */
  async addLines(workspace: string, id: string, lines: RemovedLine[]): Promise<void> {
    const nameOf = ({ file, bytes }: RemovedLine): string => `${file}\n${bytes}`;
    const added = new Set(lines.map(nameOf));
    const others = (await this.linesOf(workspace, id)).filter((line) => !added.has(nameOf(line)));
    await this.redis.hset(linesKey(workspace), id, JSON.stringify([...others, ...lines]));
  }

  /** By id, as last brought up to date, in one round trip. */
  async all(workspace: string): Promise<Map<string, Tombstone>> {
    const kept = await this.#read(workspace);
    return new Map(kept.map(([id, { tombstone: each }]) => [id, "facts" in each ? withoutInference(each) : each]));
  }

  async stored(workspace: string): Promise<Forgotten> {
    return new Forgotten([...(await this.all(workspace)).values()]);
  }

  /** Takes in what users have said since, in this chat and in those where something was forgotten. */
  async current(workspace: string, chatId?: string): Promise<Forgotten> {
    if (!(await this.redis.exists(tombstonesKey(workspace)))) return new Forgotten([]);
    return withWorkspaceLock(this.redis, workspace, "forgotten", async (renew) => {
      const all = new Map<string, Kept>();
      let isUpgraded = false;
      for (const [id, { tombstone, heard }] of await this.#read(workspace)) {
        isUpgraded ||= "facts" in tombstone;
        all.set(id, "facts" in tombstone ? unheard(await upgraded(tombstone, this.transcripts)) : { tombstone, heard });
      }
      const kept = [...all.values()];
      const chatIds = new Set([...kept.map(({ tombstone }) => tombstone.chatId), ...(chatId ? [chatId] : [])]);
      let hasMoved = isUpgraded;
      for (const each of chatIds) hasMoved = (await this.#listen(each, kept)) || hasMoved;
      if (hasMoved) await renew().then(() => this.#update(workspace, all));
      if (isUpgraded) await saveTombstones(this.redis, workspace);
      return new Forgotten(kept.map(({ tombstone }) => tombstone));
    });
  }

  /** A long reading can outlast the lock, and what was taken back meanwhile must not return. */
  async #update(workspace: string, all: Map<string, Kept>): Promise<void> {
    const ids = (await this.redis.hkeys(tombstonesKey(workspace))).filter((id) => all.has(id));
    const fields = ids.flatMap((id) => [id, JSON.stringify(all.get(id))]);
    if (fields.length) await this.redis.hset(tombstonesKey(workspace), ...fields);
  }

  async #listen(chatId: string, kept: Kept[]): Promise<boolean> {
    const now = await this.transcripts.logs(chatId);
    const { stamp } = now;
    const yieldIfDue = yieldPeriodically();
    const listeners = kept.map((each) => ({ each, ban: new Matcher(each.tombstone) }));
    let hasMoved = false;
    for (const { session, lastSeq } of now.logs) {
      const heardUpTo = ({ heard: { [chatId]: last } }: Kept): number =>
        (last?.stamp === stamp && last.logs.find((log) => log.session === session)?.lastSeq) || 0;
      const from = Math.min(...kept.map(heardUpTo)) + 1;
      for await (const entry of entriesOf(this.transcripts, chatId, { session, from, to: lastSeq })) {
        hasMoved = true;
        for (const { each, ban } of listeners) {
          each.tombstone = afterHearing(each.tombstone, ban, { chatId, stamp, session, entry });
          await yieldIfDue();
        }
      }
    }
    for (const { heard } of kept) heard[chatId] = now;
    return hasMoved;
  }

  async #read(workspace: string): Promise<[id: string, Kept<Tombstone | InferredTombstone>][]> {
    const fields = await this.redis.hgetall(tombstonesKey(workspace));
    return Object.entries(fields).map(([id, json]) => [id, JSON.parse(json)]);
  }
}

// A copy of a workspace's tombstones lies beside it. The archives outlast Redis, and so must what hides parts of them.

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

// Stores tombstones, and the lines that they removed, in Redis. The tombstones are also copied to a file beside the
// workspace, because the archives whose text they hide survive the loss of Redis. No file tool can reach either place.

import { readFile, rm } from "node:fs/promises";
import { resolve } from "node:path";
import type { Redis } from "ioredis";
import { z } from "zod";
import { ifMissing, writeDurably } from "../../../common/files.js";
import { parseJson, parseStored } from "../../../common/json.js";
import { yieldPeriodically } from "../../../common/wait.js";
import { chatKey } from "../../../queue/keys.js";
import { entriesOf, type Transcripts } from "../../chat/transcripts.js";
import { withWorkspaceLock, workspaceKey } from "../../workspace/store.js";
import { chatLogsSchema, Forgotten, type Tombstone, tombstoneSchema, withRestatements } from "./forgotten.js";
import { Matcher } from "./matcher.js";
import { type RemovedLine, removedLineSchema } from "./note-lines.js";
import { inferredTombstoneSchema, upgraded, withoutInference } from "./upgrade.js";

const recordSchema = z.object({
  tombstone: z.union([tombstoneSchema, inferredTombstoneSchema]),
  /** How far each chat has been scanned for restatements. */
  heard: z.record(z.string(), chatLogsSchema),
});
type TombstoneRecord = { tombstone: Tombstone; heard: z.output<typeof recordSchema>["heard"] };
const linesSchema = z.array(removedLineSchema);
const copySchema = z.record(z.string(), z.string());

const tombstonesKey = (workspace: string): string => workspaceKey(workspace, "forgotten");
/** The removed lines have their own key, so that a search, which reads the tombstones, need not load them. */
const linesKey = (workspace: string): string => workspaceKey(workspace, "forgotten-lines");

function newRecord(tombstone: Tombstone): TombstoneRecord {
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
      await this.redis.hset(tombstonesKey(workspace), id, JSON.stringify(newRecord(tombstone)));
      await saveCopy(this.redis, workspace);
    });
  }

  /** Also deletes the lines that they removed. */
  remove(workspace: string, ids: string[]): Promise<void> {
    return withWorkspaceLock(this.redis, workspace, "forgotten", async () => {
      if (ids.length === 0) return;
      // The lines go first: without their tombstone, nothing would ever delete them.
      for (const key of [linesKey(workspace), tombstonesKey(workspace)]) await this.redis.hdel(key, ...ids);
      await saveCopy(this.redis, workspace);
    });
  }

  /** Removes one chat's tombstones from a shared workspace, when that chat is deleted. */
  async removeOf(workspace: string, chatId: string): Promise<void> {
    const ids = [...(await this.all(workspace))].flatMap(([id, tombstone]) => (tombstone.chatId === chatId ? id : []));
    await this.remove(workspace, ids);
  }

  async linesOf(workspace: string, id: string): Promise<RemovedLine[]> {
    const json = await this.redis.hget(linesKey(workspace), id);
    return parseStored(linesSchema, json ?? "[]", linesKey(workspace));
  }

  /** Safe to repeat. The caller holds the lock on the notes. */
  async addLines(workspace: string, id: string, lines: RemovedLine[]): Promise<void> {
    const nameOf = ({ file, bytes }: RemovedLine): string => `${file}\n${bytes}`;
    const added = new Set(lines.map(nameOf));
    const others = (await this.linesOf(workspace, id)).filter((line) => !added.has(nameOf(line)));
    await this.redis.hset(linesKey(workspace), id, JSON.stringify([...others, ...lines]));
  }

  /** The tombstones by id. Unlike `current`, it does not scan for restatements, and takes one round trip. */
  async all(workspace: string): Promise<Map<string, Tombstone>> {
    const records = await this.#read(workspace);
    return new Map(records.map(([id, { tombstone: each }]) => [id, "facts" in each ? withoutInference(each) : each]));
  }

  async stored(workspace: string): Promise<Forgotten> {
    return new Forgotten([...(await this.all(workspace)).values()]);
  }

  /** First scans new messages for restatements, in this chat and in each chat where something was forgotten. */
  async current(workspace: string, chatId?: string): Promise<Forgotten> {
    if (!(await this.redis.exists(tombstonesKey(workspace)))) return new Forgotten([]);
    return withWorkspaceLock(this.redis, workspace, "forgotten", async (renew) => {
      const all = new Map<string, TombstoneRecord>();
      let isUpgraded = false;
      for (const [id, { tombstone, heard }] of await this.#read(workspace)) {
        isUpgraded ||= "facts" in tombstone;
        if ("facts" in tombstone) all.set(id, newRecord(await upgraded(tombstone, this.transcripts)));
        else all.set(id, { tombstone, heard });
      }
      const records = [...all.values()];
      const chatIds = new Set([...records.map(({ tombstone }) => tombstone.chatId), ...(chatId ? [chatId] : [])]);
      let hasMoved = isUpgraded;
      for (const each of chatIds) hasMoved = (await this.#scanForRestatements(each, records)) || hasMoved;
      if (hasMoved) await renew().then(() => this.#update(workspace, all));
      if (isUpgraded) await saveCopy(this.redis, workspace);
      return new Forgotten(records.map(({ tombstone }) => tombstone));
    });
  }

  /** Writes only the tombstones that still exist: the lock may expire during a long scan, and one may be undone. */
  async #update(workspace: string, all: Map<string, TombstoneRecord>): Promise<void> {
    const ids = (await this.redis.hkeys(tombstonesKey(workspace))).filter((id) => all.has(id));
    const fields = ids.flatMap((id) => [id, JSON.stringify(all.get(id))]);
    if (fields.length) await this.redis.hset(tombstonesKey(workspace), ...fields);
  }

  async #scanForRestatements(chatId: string, records: TombstoneRecord[]): Promise<boolean> {
    const now = await this.transcripts.logs(chatId);
    const { stamp } = now;
    const yieldIfDue = yieldPeriodically();
    const matchers = records.map((each) => ({ each, matcher: new Matcher(each.tombstone) }));
    let hasMoved = false;
    for (const { session, lastSeq } of now.logs) {
      const scannedUpTo = ({ heard: { [chatId]: last } }: TombstoneRecord): number =>
        (last?.stamp === stamp && last.logs.find((log) => log.session === session)?.lastSeq) || 0;
      const from = Math.min(...records.map(scannedUpTo)) + 1;
      for await (const entry of entriesOf(this.transcripts, chatId, { session, from, to: lastSeq })) {
        hasMoved = true;
        for (const { each, matcher } of matchers) {
          each.tombstone = withRestatements(each.tombstone, matcher, { chatId, stamp, session, entry });
          await yieldIfDue();
        }
      }
    }
    for (const { heard } of records) heard[chatId] = now;
    return hasMoved;
  }

  async #read(workspace: string) {
    const name = tombstonesKey(workspace);
    const fields = Object.entries(await this.redis.hgetall(name));
    return fields.map(([id, json]) => [id, parseStored(recordSchema, json, name)] as const);
  }
}

/** Exists if Redis had lost one of this chat's tombstones, so that the chat's context may show forgotten text. */
export const lostTombstoneKey = (chatId: string): string => chatKey(chatId, "lost-tombstone");

const fileOf = (workspace: string): string => `${resolve(workspace)}.forgotten.json`;

/** A damaged copy counts as empty, and is then rewritten from Redis. */
async function readCopy(workspace: string): Promise<Record<string, string>> {
  const json = await readFile(fileOf(workspace), "utf8").catch(ifMissing("{}"));
  return copySchema.safeParse(parseJson(json)).data ?? {};
}

/** Call under the workspace's lock, after each tombstone that is added or removed. */
async function saveCopy(redis: Redis, workspace: string): Promise<void> {
  const fields = await redis.hgetall(tombstonesKey(workspace));
  const file = fileOf(workspace);
  await (Object.keys(fields).length ? writeDurably(file, JSON.stringify(fields)) : rm(file, { force: true }));
}

/** Adds to Redis the tombstones that only the file has, and the other way round. */
export async function syncTombstones(redis: Redis, workspace: string): Promise<void> {
  const name = tombstonesKey(workspace);
  const [copied, stored] = await Promise.all([readCopy(workspace), redis.hkeys(name)]);
  if (Object.keys(copied).sort().join() === stored.sort().join()) return;
  await withWorkspaceLock(redis, workspace, "forgotten", async () => {
    for (const [id, json] of Object.entries(await readCopy(workspace))) {
      if (await redis.hexists(name, id)) continue;
      const { tombstone } = parseStored(recordSchema, json, `${name} (from ${fileOf(workspace)})`);
      await Promise.all([redis.set(lostTombstoneKey(tombstone.chatId), 1), redis.hset(name, id, json)]);
    }
    await saveCopy(redis, workspace);
  });
}

// Tombstones lie in Redis, with a copy in the home, both out of the reach of file tools.

import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { pacer } from "../common/pace.js";
import { entriesOf } from "../session/pages.js";
import type { ChatLogs, Transcripts } from "../session/port.js";
import { afterHearing, Forgotten, type Tombstone } from "./forgotten.js";
import { saveTombstones } from "./tombstone-file.js";
import { withWorkspaceLock, workspaceKey } from "./workspace-keys.js";

/** `heard` says how far each chat has been read for what its users said afterwards. */
type Kept = { tombstone: Tombstone; heard: Record<string, ChatLogs> };

export class Tombstones {
  constructor(
    readonly redis: Redis,
    readonly transcripts: Transcripts,
  ) {}

  async add(workspace: string, tombstone: Tombstone): Promise<void> {
    const { chatId, stamp, logs } = tombstone;
    const kept: Kept = { tombstone, heard: { [chatId]: { stamp, logs } } };
    await withWorkspaceLock(this.redis, workspace, "forgotten", async () => {
      await this.redis.hset(workspaceKey(workspace, "forgotten"), randomUUID(), JSON.stringify(kept));
      await saveTombstones(this.redis, workspace);
    });
  }

  /** Removes those that were asked for in a chat, from a workspace that outlives it. */
  removeOf(workspace: string, chatId: string): Promise<void> {
    return withWorkspaceLock(this.redis, workspace, "forgotten", async () => {
      const ids = [...(await this.#read(workspace))].flatMap(([id, kept]) =>
        kept.tombstone.chatId === chatId ? [id] : [],
      );
      if (ids.length) await this.redis.hdel(workspaceKey(workspace, "forgotten"), ...ids);
      if (ids.length) await saveTombstones(this.redis, workspace);
    });
  }

  /** As last brought up to date, in one round trip. */
  async stored(workspace: string): Promise<Forgotten> {
    return new Forgotten([...(await this.#read(workspace)).values()].map(({ tombstone }) => tombstone));
  }

  /** Takes in what users have said since, in this chat and in those where something was forgotten. */
  async current(workspace: string, chatId?: string): Promise<Forgotten> {
    if (!(await this.redis.exists(workspaceKey(workspace, "forgotten")))) return new Forgotten([]);
    return withWorkspaceLock(this.redis, workspace, "forgotten", async () => {
      const all = await this.#read(workspace);
      const kept = [...all.values()];
      const chatIds = new Set([...kept.map(({ tombstone }) => tombstone.chatId), ...(chatId ? [chatId] : [])]);
      let hasMoved = false;
      for (const each of chatIds) hasMoved = (await this.#listen(each, kept)) || hasMoved;
      const fields = [...all].flatMap(([id, value]) => [id, JSON.stringify(value)]);
      if (hasMoved) await this.redis.hset(workspaceKey(workspace, "forgotten"), ...fields);
      return new Forgotten(kept.map(({ tombstone }) => tombstone));
    });
  }

  async #listen(chatId: string, kept: Kept[]): Promise<boolean> {
    const now = await this.transcripts.logs(chatId);
    const { stamp } = now;
    const pace = pacer();
    let hasMoved = false;
    for (const { session, lastSeq } of now.logs) {
      const heardUpTo = ({ heard: { [chatId]: last } }: Kept): number =>
        (last?.stamp === stamp && last.logs.find((log) => log.session === session)?.lastSeq) || 0;
      const from = Math.min(...kept.map(heardUpTo)) + 1;
      for await (const entry of entriesOf(this.transcripts, chatId, { session, from, to: lastSeq })) {
        hasMoved = true;
        for (const each of kept) {
          each.tombstone = afterHearing(each.tombstone, { chatId, stamp, session, entry });
          await pace();
        }
      }
    }
    for (const { heard } of kept) heard[chatId] = now;
    return hasMoved;
  }

  async #read(workspace: string): Promise<Map<string, Kept>> {
    const fields = await this.redis.hgetall(workspaceKey(workspace, "forgotten"));
    return new Map(Object.entries(fields).map(([id, json]) => [id, JSON.parse(json)]));
  }
}

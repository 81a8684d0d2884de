// Deletes a session or a chat, as the chat's writer. Redis goes first, so no entry ever names a file that is gone.

import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LANES } from "../../../bots/platforms.js";
import { SetupError } from "../../../common/errors.js";
import { namesIn } from "../../../common/files.js";
import { chatKey, dueKey, fenceKey, type Write } from "../../../queue/keys.js";
import type { Lane } from "../../../queue/lane.js";
import { ChatLease, FenceLostError } from "../../../queue/lease.js";
import { isServed } from "../../../queue/signals.js";
import { finishChatDeletion, readDeletions, writeDeletions } from "../../chat/deletions.js";
import type { Interrupts } from "../../chat/interrupts.js";
import { activeTurn } from "../../chat/state.js";
import { CHATS_KEY, flushKey, keysUnder, leftoversKey, livelyKeys, logKey } from "../../chat/store/keys.js";
import type { ChatStore } from "../../chat/store/store.js";
import { ChatTransaction } from "../../chat/store/transaction.js";
import { OVERHEARD, pagesOf } from "../../chat/transcripts.js";
import type { WorkerBus } from "../../chat/upkeep-jobs.js";
import type { Entry } from "../../context/entries.js";
import { filesIn } from "../../context/media.js";
import { Tombstones } from "../../memory/forget/store.js";
import type { Schedules } from "../../schedule/schedules.js";
import { abortTurn, removeSession } from "../../worker/recovery/remove-session.js";
import { exclusively } from "./exclusive.js";

const ATTEMPTS = 50;
/** How long a turn in another session gets to end, before it is made to go on from its last recorded step. */
const TURN_PATIENCE_MS = 10_000;
const DRAIN_PATIENCE_MS = 3000;

export type DeletionParts = { bus: WorkerBus; store: ChatStore; interrupts: Interrupts; schedules: Schedules };

function mediaOf(entry: Entry): string[] {
  if (entry.kind === "compaction") return filesIn(entry.media) ?? [];
  if (entry.kind !== "user" && entry.kind !== "result") return [];
  const whole = entry.kind === "result" && entry.wholeFile ? [entry.wholeFile] : [];
  return [...(filesIn(entry.parts) ?? []), ...(entry.files ?? []), ...whole];
}

/** The media that some of a chat's sessions name. */
class MediaInUse {
  readonly files = new Set<string>();
  readonly #reached = new Map<number, number>();

  constructor(
    private readonly store: ChatStore,
    private readonly chatId: string,
    private readonly counts: (session: number) => boolean,
  ) {}

  /** Reads only what was added since the last call. */
  async catchUp(): Promise<void> {
    for (const { session, lastSeq } of (await this.store.logs(this.chatId)).logs) {
      if (!this.counts(session)) continue;
      const stretch = { session, from: (this.#reached.get(session) ?? 0) + 1, to: lastSeq };
      for await (const page of pagesOf(this.store, this.chatId, stretch))
        for (const file of page.flatMap(mediaOf)) this.files.add(file);
      this.#reached.set(session, lastSeq);
    }
  }
}

async function waitUntil(isDone: () => Promise<boolean>, limitMs: number): Promise<void> {
  const patience = AbortSignal.timeout(limitMs);
  while (!patience.aborted && !(await isDone())) await sleep(20);
}

async function take<Item>(lane: Lane<Item>, chatId: string): Promise<ChatLease<Item>> {
  const lease = new ChatLease(lane, chatId, "delete", new AbortController().signal);
  await lease.take();
  return lease;
}

/** A worker then looks at whatever waits, and sets the chat's timer again. */
async function handBack<Item>(lease: ChatLease<Item>): Promise<void> {
  await lease.release(Date.now());
  lease.lane.wake(lease.chatId);
}

/** Any new message hands the chat back to a worker, and then the write is tried again. */
async function insist(write: () => Promise<void>): Promise<void> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    try {
      return await write();
    } catch (error) {
      if (!(error instanceof FenceLostError)) throw error;
      await sleep(Math.random() * 20);
    }
  }
  throw new SetupError("The chat is too busy just now. Try again in a moment.");
}

/** Resolves to a wait for the drain that now runs. Fenced off from Redis, it may still write a file before it ends. */
async function watchDrain({ redis, queue }: Lane<unknown>, chatId: string): Promise<() => Promise<void>> {
  const job = (await isServed(redis)) && (await queue.getDeduplicationJobId(chatId));
  return () => waitUntil(async () => !job || (await queue.getJobState(job)) !== "active", DRAIN_PATIENCE_MS);
}

/** Jobs from under an earlier stamp are void. Without its fence, a flush that is under way writes no note. */
async function dropUpkeepJobs({ bus, store }: DeletionParts, chatId: string, session: number): Promise<void> {
  const lease = await take(bus.lane("upkeep"), chatId);
  const [state, flushed] = await Promise.all([store.state(chatId), bus.redis.get(flushKey(chatId))]);
  const writes: Write[] = JSON.parse(flushed ?? "{}").session === session ? [["DEL", flushKey(chatId)]] : [];
  const voided = lease.items.filter(({ value }) => value.stamp !== state?.stamp);
  await lease.commit(writes, voided);
  await handBack(lease);
}

/** False means that the chat has no such session. It also finishes a deletion that was cut short. */
export function deleteSession(parts: DeletionParts, chatId: string, number: number): Promise<boolean> {
  const { bus, store, interrupts } = parts;
  const { redis, home } = store;
  const inbox = bus.lane("inbox");
  const own = new MediaInUse(store, chatId, (session) => session === number);

  async function write(): Promise<void> {
    const lease = await take(inbox, chatId);
    const [state] = await Promise.all([store.state(chatId), own.catchUp()]);
    if (!state) throw new SetupError(`The chat ${chatId} is gone.`);
    const chat = new ChatTransaction(store, bus, lease, { state, entries: [] });
    removeSession({ chat, interrupts }, number);
    state.deletions = Math.max(state.deletions ?? 0, (await readDeletions(home, chatId)).count) + 1;
    chat.write(["HSET", leftoversKey(chatId), number, JSON.stringify([...own.files])]);
    await chat.commit();
    await handBack(lease);
  }

  async function noteInHome(numbers: string[]): Promise<void> {
    const [state, noted] = await Promise.all([store.state(chatId), readDeletions(home, chatId)]);
    const count = state?.deletions ?? noted.count;
    const sessions = { ...noted.sessions, ...Object.fromEntries(numbers.map((each) => [each, count])) };
    if (numbers.length) await writeDeletions(home, chatId, { ...noted, count, sessions });
  }

  async function removeFiles(): Promise<boolean> {
    const leftovers = await redis.hgetall(leftoversKey(chatId));
    await noteInHome(Object.keys(leftovers));
    const files = Object.values(leftovers).flatMap((json): string[] => JSON.parse(json));
    // An output's name holds its session, so it goes even if the entry that named it is lost.
    const isOutput = (file: string) => Object.keys(leftovers).some((session) => file.startsWith(`output-${session}.`));
    files.push(...(await namesIn(home.media(chatId))).filter(isOutput));
    const kept = new MediaInUse(store, chatId, () => files.length > 0);
    // The second pass takes in what was said during the first.
    await kept.catchUp();
    await kept.catchUp();
    for (const file of files) if (!kept.files.has(file)) await remove(join(home.media(chatId), basename(file)));
    // Overheard talk goes on under its number, and may have new files since a deletion that was cut short.
    const inUse = (await store.state(chatId))?.overheard.archivedSeq ? OVERHEARD : undefined;
    for (const session of Object.keys(leftovers))
      if (Number(session) !== inUse) await remove(join(home.archive(chatId), session));
    await redis.del(leftoversKey(chatId));
    return number in leftovers;
  }

  return exclusively(redis, async () => {
    const { logs } = await store.logs(chatId);
    if (!logs.some(({ session, lastSeq }) => session === number && lastSeq > 0)) return removeFiles();
    await own.catchUp();
    await waitUntil(async () => {
      const state = await store.state(chatId);
      return !state || !activeTurn(state) || state.session.number === number || !(await isServed(redis));
    }, TURN_PATIENCE_MS);
    const drainEnded = await watchDrain(inbox, chatId);
    await insist(write);
    await insist(() => dropUpkeepJobs(parts, chatId, number));
    await drainEnded();
    return removeFiles();
  });
}

const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });

/** Whoever writes there afterwards starts a new chat. The main workspace lies outside the chat's folder, and stays. */
export function deleteChat({ bus, store, interrupts, schedules }: DeletionParts, chatId: string): Promise<void> {
  const { redis, home } = store;
  const inbox = bus.lane("inbox");

  async function write(found: string[]): Promise<void> {
    const lease = await take(inbox, chatId);
    const [state, { logs }] = await Promise.all([store.state(chatId), store.logs(chatId)]);
    if (state) abortTurn(interrupts, state);
    if (state?.compaction) interrupts.send({ chatId, kind: "cancel", compactionId: state.compaction.id });
    const keys = new Set([
      ...found,
      ...livelyKeys(chatId),
      ...logs.map(({ session }) => logKey(chatId, session)),
      ...LANES.map((lane) => fenceKey(chatId, lane)),
    ]);
    await lease.commit([
      ...[...keys].map((name): Write => ["UNLINK", name]),
      ...LANES.map((lane): Write => ["ZREM", dueKey(lane), chatId]),
      ["SREM", CHATS_KEY, chatId],
    ]);
    await lease.release(undefined);
  }

  return exclusively(redis, async () => {
    const [state, noted] = await Promise.all([store.state(chatId), readDeletions(home, chatId)]);
    const count = Math.max(state?.deletions ?? 0, noted.count) + 1;
    const at = Math.max(Date.now(), state?.activeAt ?? 0);
    await writeDeletions(home, chatId, { count, chat: { ordinal: count, at, isUnfinished: true }, sessions: {} });
    await schedules.cancelAll(chatId);
    await new Tombstones(redis, store).removeOf(home.mainWorkspace, chatId);
    const found = await keysUnder(redis, chatKey(chatId));
    const drainEnded = await watchDrain(inbox, chatId);
    await insist(() => write(found));
    await remove(home.chat(chatId));
    await drainEnded();
    // Only a new message sets the order again.
    if (!(await redis.exists(chatKey(chatId, "order")))) await remove(home.chat(chatId));
    await finishChatDeletion(home, chatId);
  });
}

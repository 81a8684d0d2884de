// Deletes a session or a chat while holding its lease. Redis is changed first, so no entry ever names a missing file.

import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SetupError } from "../../../common/errors.js";
import { namesIn } from "../../../common/files.js";
import type { Lane } from "../../../queue/lane.js";
import { ChatLease, FenceLostError } from "../../../queue/lease.js";
import { isServed } from "../../../queue/signals.js";
import { finishChatDeletion, readDeletions, writeDeletions } from "../../chat/deletions.js";
import type { Interrupts } from "../../chat/interrupts.js";
import { activeTurn } from "../../chat/state.js";
import type { ChatStore } from "../../chat/store/store.js";
import { ChatTransaction } from "../../chat/store/transaction.js";
import { OVERHEARD, pagesOf } from "../../chat/transcripts.js";
import type { WorkerBus } from "../../chat/upkeep-jobs.js";
import type { Home } from "../../config/home.js";
import type { Entry } from "../../context/entries.js";
import { filesIn } from "../../context/media.js";
import { Jobs } from "../../jobs/jobs.js";
import { Tombstones } from "../../memory/forget/store.js";
import { removeChatIndexes } from "../../memory/search/location.js";
import type { Schedules } from "../../schedule/schedules.js";
import { abortTurn, removeSession } from "../../worker/recovery/remove-session.js";
import { chatRemoval, MaintenanceStore, saveLeftovers } from "../store/maintenance.js";

const ATTEMPTS = 50;
/** How long to wait for a turn in another session. After that it is interrupted, and resumes from its last step. */
const TURN_TIMEOUT_MS = 10_000;
const DRAIN_TIMEOUT_MS = 3000;

export type DeletionParts = { bus: WorkerBus; store: ChatStore; interrupts: Interrupts; schedules: Schedules };

function mediaOf(entry: Entry): string[] {
  switch (entry.kind) {
    case "compaction":
      return filesIn(entry.media) ?? [];
    case "user":
    case "result": {
      const whole = entry.kind === "result" && entry.wholeFile ? [entry.wholeFile] : [];
      return [...(filesIn(entry.parts) ?? []), ...(entry.files ?? []), ...whole];
    }
    case "aside":
      return entry.wholeFile ? [entry.wholeFile] : [];
    default:
      entry.kind satisfies "assistant" | "prefix" | "projection" | "undo" | "retraction";
      return [];
  }
}

/** Collects the media files that the chosen sessions refer to. Each `catchUp` reads only what is new since the last. */
function mediaInUse(store: ChatStore, chatId: string, includes: (session: number) => boolean) {
  const files = new Set<string>();
  const reached = new Map<number, number>();
  async function catchUp(): Promise<void> {
    for (const { session, lastSeq } of (await store.logs(chatId)).logs) {
      if (!includes(session)) continue;
      for await (const page of pagesOf(store, chatId, { session, from: (reached.get(session) ?? 0) + 1, to: lastSeq }))
        for (const file of page.flatMap(mediaOf)) files.add(file);
      reached.set(session, lastSeq);
    }
  }
  return { files, catchUp };
}

async function waitUntil(isDone: () => Promise<boolean>, limitMs: number): Promise<void> {
  const deadline = AbortSignal.timeout(limitMs);
  while (!deadline.aborted && !(await isDone())) await sleep(20);
}

async function take<Item>(lane: Lane<Item>, chatId: string): Promise<ChatLease<Item>> {
  const lease = new ChatLease(lane, chatId, "delete", new AbortController().signal);
  await lease.take();
  return lease;
}

/** Releases the chat and wakes a worker, which handles anything queued and sets the chat's timer again. */
async function handBack<Item>(lease: ChatLease<Item>): Promise<void> {
  await lease.release(Date.now());
  lease.lane.wake(lease.chatId);
}

/** A new message makes a worker take the chat's lease, which fences the write. It is then tried again. */
async function retryIfFenced(write: () => Promise<void>): Promise<void> {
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

/** Returns a function that waits for the job now draining the chat, which may write files even once it is fenced. */
async function watchDrain({ redis, queue }: Lane<unknown>, chatId: string): Promise<() => Promise<void>> {
  const job = (await isServed(redis)) && (await queue.getDeduplicationJobId(chatId));
  return () => waitUntil(async () => !job || (await queue.getJobState(job)) !== "active", DRAIN_TIMEOUT_MS);
}

/** Drops the jobs queued before the deletion. Taking the lease also stops a running flush from saving notes. */
async function dropUpkeepJobs({ bus, store }: DeletionParts, chatId: string, session: number): Promise<void> {
  const lease = await take(bus.lane("upkeep"), chatId);
  const maintenance = new MaintenanceStore(store.redis);
  const [state, writes] = await Promise.all([store.state(chatId), maintenance.flushRemoval(chatId, session)]);
  const voided = lease.items.filter(({ value }) => value.stamp !== state?.stamp);
  await lease.commit(writes, voided);
  await handBack(lease);
}

/** False means that the chat has no such session. It also finishes a deletion that was cut short. */
export function deleteSession(parts: DeletionParts, chatId: string, number: number): Promise<boolean> {
  const { bus, store, interrupts } = parts;
  const { redis, home } = store;
  const maintenance = new MaintenanceStore(redis);
  const inbox = bus.lane("inbox");
  const own = mediaInUse(store, chatId, (session) => session === number);

  async function write(): Promise<void> {
    const lease = await take(inbox, chatId);
    const [state] = await Promise.all([store.state(chatId), own.catchUp()]);
    if (!state) throw new SetupError(`The chat ${chatId} is gone.`);
    const chat = new ChatTransaction(store, bus, lease, { state, entries: [] });
    removeSession({ chat, interrupts }, number);
    state.deletions = Math.max(state.deletions ?? 0, (await readDeletions(home, chatId)).count) + 1;
    chat.write(saveLeftovers(chatId, number, [...own.files]));
    await chat.commit();
    await handBack(lease);
  }

  async function recordInHome(numbers: number[]): Promise<void> {
    const [state, recorded] = await Promise.all([store.state(chatId), readDeletions(home, chatId)]);
    const count = state?.deletions ?? recorded.count;
    const sessions = { ...recorded.sessions, ...Object.fromEntries(numbers.map((each) => [each, count])) };
    if (numbers.length) await writeDeletions(home, chatId, { ...recorded, count, sessions });
  }

  async function removeFiles(): Promise<boolean> {
    const { sessions, media: files } = await maintenance.leftovers(chatId);
    await recordInHome(sessions);
    if (sessions.length) await removeIndexes(home, chatId);
    // A tool output's file name holds its session, so it is deleted even if the entry that named it is lost.
    const isOutput = (file: string) => sessions.some((session) => file.startsWith(`output-${session}.`));
    files.push(...(await namesIn(home.media(chatId))).filter(isOutput));
    const kept = mediaInUse(store, chatId, () => files.length > 0);
    // The second pass covers messages that arrived during the first.
    await kept.catchUp();
    await kept.catchUp();
    for (const file of files) if (!kept.files.has(file)) await remove(join(home.media(chatId), basename(file)));
    // Overheard talk keeps its session number, so since an interrupted deletion its folder may have gained new files.
    const inUse = (await store.state(chatId))?.overheard.archivedSeq ? OVERHEARD : undefined;
    for (const session of sessions) if (session !== inUse) await remove(join(home.archive(chatId), String(session)));
    await maintenance.clearLeftovers(chatId);
    return sessions.includes(number);
  }

  return maintenance.exclusively(async () => {
    const { logs } = await store.logs(chatId);
    if (!logs.some(({ session, lastSeq }) => session === number && lastSeq > 0)) return removeFiles();
    await own.catchUp();
    await waitUntil(async () => {
      const state = await store.state(chatId);
      return !state || !activeTurn(state) || state.session.number === number || !(await isServed(redis));
    }, TURN_TIMEOUT_MS);
    const drainEnded = await watchDrain(inbox, chatId);
    await retryIfFenced(write);
    await retryIfFenced(() => dropUpkeepJobs(parts, chatId, number));
    await drainEnded();
    return removeFiles();
  });
}

const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });

async function removeIndexes(home: Home, id: string): Promise<void> {
  for (const isHome of [true, false]) await removeChatIndexes(home.workspace({ id, home: isHome }), id);
}

/** A later message starts a new chat. The main workspace is outside the chat's folder, and stays. */
export function deleteChat({ bus, store, interrupts, schedules }: DeletionParts, chatId: string): Promise<void> {
  const { redis, home } = store;
  const maintenance = new MaintenanceStore(redis);
  const inbox = bus.lane("inbox");

  async function write(scanned: string[]): Promise<void> {
    const lease = await take(inbox, chatId);
    const [state, { logs }] = await Promise.all([store.state(chatId), store.logs(chatId)]);
    if (state) abortTurn(interrupts, state);
    if (state?.compaction) interrupts.send({ chatId, kind: "cancel", compactionId: state.compaction.id });
    const sessions = logs.map(({ session }) => session);
    await lease.commit(chatRemoval(chatId, scanned, sessions));
    await lease.release(undefined);
  }

  return maintenance.exclusively(async () => {
    const [state, recorded] = await Promise.all([store.state(chatId), readDeletions(home, chatId)]);
    const count = Math.max(state?.deletions ?? 0, recorded.count) + 1;
    const at = Math.max(Date.now(), state?.activeAt ?? 0);
    await writeDeletions(home, chatId, { count, chat: { ordinal: count, at, isUnfinished: true }, sessions: {} });
    await schedules.cancelAll(chatId);
    await new Jobs({ bus, log: bus.log }).cancelAll(chatId);
    await new Tombstones(redis, store).removeOf(home.mainWorkspace, chatId);
    const scanned = await maintenance.chatKeys(chatId);
    const drainEnded = await watchDrain(inbox, chatId);
    await retryIfFenced(() => write(scanned));
    await remove(home.chat(chatId));
    await drainEnded();
    // Remove what that job may have written, unless a new message has already started the chat again.
    if (!(await store.newestOrder(chatId))) await remove(home.chat(chatId));
    await removeIndexes(home, chatId);
    await finishChatDeletion(home, chatId);
  });
}

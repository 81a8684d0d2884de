// Work that keeps crashing its worker is given up. The other chats that the worker had at the time are not.

import pLimit from "p-limit";
import { isStorageFull } from "../../common/errors.js";
import type { Write } from "../../queue/keys.js";
import { type ChatLease, FenceLostError } from "../../queue/lease.js";
import { crashCounter } from "./store.js";

const MAX_STRIKES = 4;
/** More failures than one step can cause before it is given up. */
const MAX_FAILURES = MAX_STRIKES + 2;

// After each crash fewer of the interrupted chats run together, until only the one that causes it collects strikes.
// Running them one at a time from the first crash would keep many innocent chats waiting.
const few = pLimit(16);
const alone = pLimit(1);

const resetCounters = <Item>(lease: ChatLease<Item>): Write[] => [
  crashCounter(lease, "strikes").reset,
  crashCounter(lease, "failures").reset,
];

/** The work was cut short from outside, and can simply be tried again. */
export const isExternalFailure = <Item>(lease: ChatLease<Item>, error: unknown): boolean =>
  error instanceof FenceLostError || lease.signal.aborted || isStorageFull(error);

/**
 * Runs a step. After an interrupted drain it counts the attempt before it starts, and calls `giveUp` in its place once
 * too many have failed.
 */
export async function withCrashLoopGuard<Item>(
  lease: ChatLease<Item>,
  step: () => Promise<void>,
  giveUp: () => Promise<void>,
): Promise<void> {
  if (!lease.interrupted) return step();
  const counter = crashCounter(lease, "strikes");
  const strikes = await counter.read();

  async function attempt(): Promise<void> {
    lease.signal.throwIfAborted();
    await lease.commit([counter.increment]);
    try {
      await step();
    } catch (error) {
      if (isExternalFailure(lease, error)) await counter.resetNow();
      throw error;
    }
  }

  if (strikes >= MAX_STRIKES) {
    // In the same commit, or a crash in between would pass the strikes on to the next message.
    lease.pendingWrites = [counter.reset];
    await giveUp().finally(() => (lease.pendingWrites = []));
  } else await (strikes > 1 ? alone(attempt) : strikes > 0 ? few(attempt) : attempt());
  await lease.commit(resetCounters(lease));
  lease.interrupted = false;
}

/** Call after a drain. A step that was cancelled, or committed just before a crash, has not reset its own count. */
export async function clearStaleCounts<Item>(lease: ChatLease<Item>): Promise<void> {
  if (lease.interrupted && !lease.items.length) await lease.commit(resetCounters(lease));
}

/** Counts a drain that failed. True once giving up single steps has not helped; counting then starts anew. */
export async function keepsFailing<Item>(lease: ChatLease<Item>): Promise<boolean> {
  const failures = crashCounter(lease, "failures");
  const isLast = (await failures.read()) + 1 >= MAX_FAILURES;
  await lease.commit(isLast ? resetCounters(lease) : [failures.increment]);
  return isLast;
}

// Work that keeps killing its worker is given up, and the chats that merely died beside it are not.
import pLimit from "p-limit";
import { isStorageFull } from "../../common/errors.js";
import { type ChatLease, FenceLostError } from "../../queue/lease.js";

const MAX_STRIKES = 4;
/** More failures than one step can cause before it is given up. */
const MAX_FAILURES = MAX_STRIKES + 2;

// The circle of suspects narrows with each crash, until only the guilty one collects more strikes. To go one at a
// time at once would keep a crowd of bystanders waiting for each other's model calls.
const few = pLimit(16);
const alone = pLimit(1);

const counterKey = <Item>({ lane, chatId }: ChatLease<Item>, name: "strikes" | "failures"): string =>
  `${lane.streamKey(chatId)}:${name}`;

/** The work was cut short from outside, and nothing speaks against trying it again. */
export const isBlameless = <Item>(lease: ChatLease<Item>, error: unknown): boolean =>
  error instanceof FenceLostError || lease.signal.aborted || isStorageFull(error);

/**
 * Runs the first step after an interrupted drain, and counts the attempt before it starts.
 * Calls `giveUp` in its place once too many attempts have come to nothing.
 */
export async function onProbation<Item>(
  lease: ChatLease<Item>,
  step: () => Promise<void>,
  giveUp: () => Promise<void>,
): Promise<void> {
  if (!lease.interrupted) return step();
  const strikesKey = counterKey(lease, "strikes");
  const strikes = Number(await lease.lane.redis.get(strikesKey));

  async function attempt(): Promise<void> {
    lease.signal.throwIfAborted();
    await lease.commit([["INCR", strikesKey]]);
    try {
      await step();
    } catch (error) {
      if (isBlameless(lease, error)) await lease.lane.redis.del(strikesKey);
      throw error;
    }
  }

  if (strikes >= MAX_STRIKES) {
    // In the same commit, or a crash in between would pass the strikes on to the next message.
    lease.pendingWrites = [["DEL", strikesKey]];
    await giveUp().finally(() => (lease.pendingWrites = []));
  } else await (strikes > 1 ? alone(attempt) : strikes > 0 ? few(attempt) : attempt());
  await lease.commit([["DEL", strikesKey, counterKey(lease, "failures")]]);
  lease.interrupted = false;
}

/** Counts a drain that failed, and tells whether giving up single steps has not helped. Counting then starts anew. */
export async function isBeyondProbation<Item>(lease: ChatLease<Item>): Promise<boolean> {
  const failuresKey = counterKey(lease, "failures");
  if (Number(await lease.lane.redis.get(failuresKey)) + 1 >= MAX_FAILURES) {
    await lease.commit([["DEL", failuresKey, counterKey(lease, "strikes")]]);
    return true;
  }
  await lease.commit([["INCR", failuresKey]]);
  return false;
}

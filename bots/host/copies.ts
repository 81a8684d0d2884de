// Where a platform does not drop repeats, each send whose answer is lost may have left a copy. This bounds them.
import type { Address } from "../../queue/messages.js";
import { type Adapter, SendLaterError } from "../port.js";

export const MOST_COPIES = 3;

/** The message has been sent as often as it may be, and nobody knows whether it arrived. */
export class UnconfirmedError extends Error {
  override readonly name = "UnconfirmedError";
}

export type Copies = {
  /** How many sends of this message may have arrived. */
  count: number;
  limit: number;
  /** How long the last send waits, so that a short fault cannot use them all up. */
  lastAfterMs: number;
  /** Stores a new count, where it is to outlast the process. */
  save?(count: number): Promise<unknown>;
  /** Spares the first send its write, for a caller that can tell afterwards that it was cut off in mid-send. */
  noticesCrash?: boolean;
};

/** Makes one attempt, and keeps `copies` up to date. */
export async function sendCounted<Result>(
  adapter: Adapter,
  address: Address,
  copies: Copies,
  send: () => Promise<Result>,
): Promise<Result> {
  if (adapter.dropsRepeats) return send();
  const before = copies.count;
  async function note(count: number): Promise<void> {
    if (count !== copies.count) await copies.save?.(count);
    copies.count = count;
  }
  if (before >= copies.limit) throw new UnconfirmedError("no answer came to any of its sends");
  if (before > 0) await checkReachable(adapter, address);
  if (before > 0 || !copies.noticesCrash) await note(before + 1);
  try {
    return await send();
  } catch (error) {
    const maybeSent = error instanceof SendLaterError && error.maybeSent;
    await note(maybeSent ? before + 1 : before);
    if (!maybeSent || copies.count !== copies.limit - 1) throw error;
    throw new SendLaterError(error.message, { maybeSent, waitMs: copies.lastAfterMs });
  }
}

/** A typing sign leaves nothing behind, so an outage of any length costs no copy. */
async function checkReachable(adapter: Adapter, address: Address): Promise<void> {
  await adapter.typing(address).catch((error: unknown) => {
    if (error instanceof SendLaterError) throw new SendLaterError(error.message, { waitMs: error.waitMs });
  });
}

// Where a platform does not drop repeats, each send whose answer is lost may have left a copy. This bounds them.
import { backOffMs, pause } from "../../common/wait.js";
import type { Address } from "../../queue/messages.js";
import type { Adapter } from "../port/adapter.js";
import { SendLaterError } from "../port/adapter.js";
import { digest, type PlatformDeps } from "./deps.js";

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

const ATTEMPTS = 4;
/** Nothing waits behind these, so the last copy can wait out a longer fault than a reply's. */
const LAST_COPY_AFTER_MS = 5 * 60_000;

export const directCopies = (count = 0): Copies => ({ count, limit: MOST_COPIES, lastAfterMs: LAST_COPY_AFTER_MS });

/** Sends without the outbox: to strangers, of whom nothing is stored, and when Redis may be what is wrong. */
export async function sendDirectly(
  { adapter, rateLimiter }: PlatformDeps,
  notice: { id: string; address: Address; text: string; copies?: Copies },
  signal: AbortSignal,
): Promise<void> {
  for (const [index, piece] of adapter.render(notice.text, "plain").entries()) {
    const copies = (index === 0 && notice.copies) || directCopies();
    const options = { nonce: digest("direct", notice.id, index), follows: index > 0 };
    for (let attempt = 1; ; attempt++) {
      await rateLimiter.message(notice.address);
      signal.throwIfAborted();
      try {
        await sendCounted(adapter, notice.address, copies, () => adapter.send(notice.address, piece, options));
        break;
      } catch (error) {
        if (!(error instanceof SendLaterError) || attempt === ATTEMPTS) throw error;
        await pause(error.waitMs ?? backOffMs(attempt), signal);
      }
    }
  }
}

export async function countUncertainSend({ deliveries, adapter, log }: PlatformDeps, chatId: string): Promise<void> {
  log.warn({ chat: chatId }, "a send may or may not have arrived");
  await deliveries.countUncertainSend(adapter.platform).catch((err) => log.debug({ err }, "not counted"));
}

// Sends with a bounded number of duplicates. If the response to a send is lost, the message may have arrived, and on
// some platforms a retry then makes a second copy.
import { backOffMs, pause } from "../../common/wait.js";
import type { Address } from "../../queue/messages.js";
import { type Adapter, SendLaterError } from "../port/adapter.js";
import { digest, type PlatformDeps } from "./deps.js";

export const MAX_COPIES = 3;

/** The message has been sent the maximum number of times, and it is unknown whether any copy arrived. */
export class UnconfirmedError extends Error {
  override readonly name = "UnconfirmedError";
}

export type Copies = {
  /** How many sends of this message may have arrived. */
  count: number;
  limit: number;
  /** The wait before the last attempt, so that a short fault cannot use up all of them. */
  lastAfterMs: number;
  /** Stores the count, so that it survives a crash. */
  save?(count: number): Promise<unknown>;
  /** Skips `save` before the first attempt. For a caller that finds out by itself when a crash interrupted a send. */
  detectsCrash?: boolean;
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
  if (before > 0 || !copies.detectsCrash) await note(before + 1);
  try {
    return await send();
  } catch (error) {
    const maybeSent = error instanceof SendLaterError && error.maybeSent;
    await note(maybeSent ? before + 1 : before);
    if (!maybeSent || copies.count !== copies.limit - 1) throw error;
    throw new SendLaterError(error.message, { maybeSent, waitMs: copies.lastAfterMs });
  }
}

/** Tests the connection with a typing indicator, which leaves no copy, so that an outage uses up no attempts. */
async function checkReachable(adapter: Adapter, address: Address): Promise<void> {
  await adapter.typing(address).catch((error: unknown) => {
    if (error instanceof SendLaterError) throw new SendLaterError(error.message, { waitMs: error.waitMs });
  });
}

const ATTEMPTS = 4;
/** No other message waits for a direct send, so its last attempt can wait longer than a reply's. */
const LAST_COPY_AFTER_MS = 5 * 60_000;

export const directCopies = (count = 0): Copies => ({ count, limit: MAX_COPIES, lastAfterMs: LAST_COPY_AFTER_MS });

/** Sends without the outbox: to strangers, who have no chat, and for alerts, which may be about Redis itself. */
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

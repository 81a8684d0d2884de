import { backOffMs, pause } from "../../common/wait.js";
import type { Address } from "../../queue/messages.js";
import { SendLaterError } from "../port.js";
import { type Copies, MOST_COPIES, sendCounted } from "./copies.js";
import { digest, type Site } from "./site.js";

const ATTEMPTS = 4;
/** Nothing waits behind these, so the last copy can wait out a longer fault than a reply's. */
const LAST_COPY_AFTER_MS = 5 * 60_000;

export const directCopies = (count = 0): Copies => ({ count, limit: MOST_COPIES, lastAfterMs: LAST_COPY_AFTER_MS });

/** Sends without the outbox: to strangers, of whom nothing is stored, and when Redis may be what is wrong. */
export async function sendDirectly(
  { adapter, pace }: Site,
  notice: { id: string; address: Address; text: string; copies?: Copies },
  signal: AbortSignal,
): Promise<void> {
  for (const [index, piece] of adapter.render(notice.text, "plain").entries()) {
    const copies = (index === 0 && notice.copies) || directCopies();
    const options = { nonce: digest("direct", notice.id, index), follows: index > 0 };
    for (let attempt = 1; ; attempt++) {
      await pace.message(notice.address);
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

import type { Address } from "../../queue/messages.js";
import { backOffMs, pause } from "../../queue/wait.js";
import { SendLaterError } from "../port.js";
import { digest, type Site } from "./site.js";

const ATTEMPTS = 4;

/** Sends without the outbox: to strangers, of whom nothing is stored, and when Redis may be what is wrong. */
export async function sendDirectly(
  { adapter, pace }: Site,
  notice: { id: string; address: Address; text: string },
  signal: AbortSignal,
): Promise<void> {
  for (const [index, piece] of adapter.render(notice.text, "plain").entries()) {
    for (let attempt = 1; ; attempt++) {
      await pace.message(notice.address);
      signal.throwIfAborted();
      try {
        await adapter.send(notice.address, piece, { nonce: digest("direct", notice.id, index), follows: index > 0 });
        break;
      } catch (error) {
        if (!(error instanceof SendLaterError) || attempt === ATTEMPTS) throw error;
        await pause(error.waitMs ?? backOffMs(attempt), signal);
      }
    }
  }
}

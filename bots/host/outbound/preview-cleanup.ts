// Preview messages are recorded in Redis until they become a reply or are removed, so that a crash leaves none behind.

import { backOffMs, pause } from "../../../common/wait.js";
import { type Piece, SendLaterError } from "../../port/adapter.js";
import type { PreviewRecord } from "../../store/delivery.js";
import type { LeaderTerm } from "../../store/leader.js";
import { digest, type PlatformDeps } from "../deps.js";
import { countUncertainSend } from "../send.js";

export type PreviewMessage = Required<PreviewRecord>;

export const BLANK: Piece = { formatted: "…", plain: "…" };
export const previewNonce = (preview: string): string => digest("preview", preview);

export class PreviewCleanup {
  constructor(
    private readonly deps: PlatformDeps,
    private readonly term: LeaderTerm,
  ) {}

  /** Resolves to false if Redis could not store it. */
  async note(message: PreviewRecord): Promise<boolean> {
    try {
      await this.deps.deliveries.savePreview(this.deps.adapter.platform, message);
      return true;
    } catch (err) {
      this.deps.log.debug({ err }, "preview not recorded");
      return false;
    }
  }

  /** Deletes the record only. Use it when no message was created, or the message is gone. */
  async forget(preview: string): Promise<void> {
    await this.deps.deliveries.deletePreview(this.deps.adapter.platform, preview).catch(() => undefined);
  }

  /** Removes the previews that earlier leaders left. It waits only for the list, not for the removals. */
  async sweep(): Promise<void> {
    for (const record of await this.deps.deliveries.previews(this.deps.adapter.platform)) void this.remove(record);
  }

  /** Keeps trying until the term ends, and never throws. */
  async remove({ preview, chatId, address, ref }: PreviewRecord): Promise<void> {
    const { adapter, rateLimiter, log } = this.deps;
    if (!ref) await countUncertainSend(this.deps, chatId);
    for (let attempt = 1; ref || adapter.dropsRepeats; attempt++) {
      await rateLimiter.message(address);
      if (!this.term.isHeld()) return;
      try {
        // Repeating the send with the same nonce returns the message id that was lost.
        ref ??= await adapter.send(address, BLANK, { nonce: previewNonce(preview), silent: true });
        await adapter.remove(address, ref);
        break;
      } catch (err) {
        log.debug({ err }, "preview not removed");
        if (!(err instanceof SendLaterError)) break;
        await pause(err.waitMs ?? backOffMs(attempt), this.term.signal);
      }
    }
    await this.forget(preview);
  }
}

// Preview messages are listed in Redis until they become a reply or are removed, so that a crash leaves none behind.

import { backOffMs, pause } from "../../common/wait.js";
import { key, type Write } from "../../queue/keys.js";
import type { Address } from "../../queue/messages.js";
import { type MessageRef, type Piece, SendLaterError } from "../port.js";
import type { Term } from "./lease.js";
import { digest, type Site } from "./site.js";
import { countUncertainSend } from "./uncertain.js";

/** Without `ref`, it is being sent, or the answer to its send never came. */
type Listed = { preview: string; chatId: string; address: Address; ref?: MessageRef };
export type PreviewMessage = Required<Listed>;

export const BLANK: Piece = { formatted: "…", plain: "…" };
export const previewNonce = (preview: string): string => digest("preview", preview);

export class Litter {
  readonly #key: string;

  constructor(
    private readonly site: Site,
    private readonly term: Term,
  ) {
    this.#key = key("previews", site.adapter.platform);
  }

  /** Resolves to whether it is recorded. */
  async note(message: Listed): Promise<boolean> {
    try {
      await this.site.bus.redis.hset(this.#key, message.preview, JSON.stringify(message));
      return true;
    } catch (err) {
      this.site.log.debug({ err }, "preview not recorded");
      return false;
    }
  }

  /** For a send that surely made no message, or a message that is gone. */
  async forget(preview: string): Promise<void> {
    await this.site.bus.redis.hdel(this.#key, preview).catch(() => undefined);
  }

  /** The write that lets a message stay. */
  keep({ preview }: PreviewMessage): Write {
    return ["HDEL", this.#key, preview];
  }

  /** Resolves once it has read what earlier terms left, and removes that in the background. */
  async sweep(): Promise<void> {
    for (const text of await this.site.bus.redis.hvals(this.#key)) void this.remove(JSON.parse(text));
  }

  /** Keeps trying until the term ends, and never throws. */
  async remove({ preview, chatId, address, ref }: Listed): Promise<void> {
    const { adapter, pace, log } = this.site;
    if (!ref) await countUncertainSend(this.site, chatId);
    for (let attempt = 1; ref || adapter.dropsRepeats; attempt++) {
      await pace.message(address);
      if (!this.term.isHeld()) return;
      try {
        // The repeat of a send brings the name that was lost with its answer.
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

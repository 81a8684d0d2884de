import type { Logger } from "pino";
import type { Post } from "../chat/batch.js";
import { stopKey } from "../chat/keys.js";
import type { Turn } from "../chat/state.js";
import type { WrittenChat } from "../chat/transaction.js";
import type { Runtime } from "../worker/runtime.js";
import { Preview } from "./preview.js";

/** The user has stopped the turn. Nothing that was not yet committed may be sent. */
export class StoppedError extends Error {
  override readonly name = "StoppedError";
}

/** What a chat's writer has in front of it during one drain. */
export class Desk {
  readonly log: Logger;
  readonly preview: Preview;
  #stopOrder: number;
  #stopping = new AbortController();

  constructor(
    readonly runtime: Runtime,
    readonly chat: WrittenChat,
    stopOrder: number,
  ) {
    this.log = runtime.log.child({ chat: chat.id, job: chat.lease.jobId });
    this.preview = new Preview(runtime.bus.live(chat.state.chat.platform), chat.id);
    this.#stopOrder = stopOrder;
  }

  get turn(): Turn {
    const { turn } = this.chat.state;
    if (!turn) throw new Error("No turn is open.");
    return turn;
  }

  get workspace(): string {
    return this.runtime.home.workspace(this.chat.state.chat);
  }

  get mediaFolder(): string {
    return this.runtime.home.media(this.chat.id);
  }

  /** For the open turn's model calls and tools. */
  get signal(): AbortSignal {
    if (this.isStopped(this.turn.order)) return AbortSignal.abort(new StoppedError());
    return AbortSignal.any([this.chat.lease.signal, this.#stopping.signal]);
  }

  /** The place of the newest `/stop` among all that the chat received. */
  get stopOrder(): number {
    return this.#stopOrder;
  }

  isStopped(order: number): boolean {
    return this.#stopOrder > order;
  }

  heardStop(order: number): void {
    this.#stopOrder = Math.max(this.#stopOrder, order);
    if (!this.chat.state.turn || !this.isStopped(this.turn.order)) return;
    this.#stopping.abort(new StoppedError());
    this.#stopping = new AbortController();
  }

  /** Adds a message that takes the place of the preview. */
  answer(post: Post): void {
    this.chat.say(this.turn.address, { ...post, replacesPreview: this.preview.settle() });
  }

  /** Commits, unless a `/stop` has come after `order`: then nothing is written, and it throws. */
  async commitUnlessStopped(order: number): Promise<void> {
    const key = stopKey(this.chat.id);
    if (await this.chat.commit({ key, ceiling: order })) return;
    this.heardStop(Number(await this.runtime.bus.redis.get(key)));
    throw new StoppedError();
  }
}

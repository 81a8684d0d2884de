// Shows a reply while it is written: a typing indicator, then a message that is edited as the text grows.
import { LRUCache } from "lru-cache";
import { atMost } from "../../../common/compute.js";
import { oneLine } from "../../../common/text.js";
import { backOffMs, pause } from "../../../common/wait.js";
import type { Live } from "../../../queue/messages.js";
import { type Piece, SendLaterError } from "../../port/adapter.js";
import type { PreviewRecord } from "../../store/delivery.js";
import type { LeaderTerm } from "../../store/leader.js";
import { digest, type PlatformDeps } from "../deps.js";
import type { Target } from "../rate-limiter.js";
import { countUncertainSend } from "../send.js";
import { rememberSent } from "./sent.js";

/** A live worker signals more often than this, so a preview that is silent for this long is removed. */
export const ABANDONED_MS = 15_000;

type PreviewState = Target & {
  id: string;
  text: string;
  tool: string;
  /** The platform has refused it for good, so only the typing indicator is shown. */
  refused?: boolean;
  /** The Markdown that the platform is showing. */
  shown: string;
  /** What is shown includes some of the reply, and not only a tool's progress line. */
  showsText?: boolean;
  message?: PreviewMessage;
  /** Its message was sent without a sound, because at first it held only a tool's progress line. */
  silent?: boolean;
  /** Another message has been sent to the chat since this preview's message. */
  hasMessageBelow: boolean;
  /** A call that changes what is shown is under way. */
  busy: boolean;
  signalledAt: number;
  /** When it first had something to show. */
  filledAt?: number;
  typedAt: number;
  timer?: NodeJS.Timeout;
};

export class Previews {
  /** A chat has one turn at a time, and so one preview. */
  readonly #byChat = new Map<string, PreviewState>();
  readonly #ended = new LRUCache<string, true>(atMost(10_000));
  readonly #orphaned = new LRUCache<string, true>(atMost(10_000));

  constructor(
    private readonly deps: PlatformDeps,
    private readonly term: LeaderTerm,
    private readonly cleanup: PreviewCleanup,
  ) {}

  handle(signal: Live): void {
    const { chatId, address, preview: id } = signal;
    if (this.#ended.has(id)) return;
    if (signal.kind === "discard") return void this.discard(chatId, id);
    let preview = this.#byChat.get(chatId);
    if (preview?.id !== id) {
      if (preview) void this.discard(chatId, preview.id);
      const never = Number.NEGATIVE_INFINITY;
      const blank = { text: "", tool: "", shown: "", hasMessageBelow: false, busy: false };
      preview = { id, chatId, address, ...blank, signalledAt: never, typedAt: never };
      this.#byChat.set(chatId, preview);
    }
    preview.signalledAt = performance.now();
    if (signal.kind === "tool") preview.tool = signal.line;
    // If a signal was lost, this delta would leave a gap, so it is ignored.
    if (signal.kind === "text" && signal.offset <= preview.text.length) {
      preview.text = preview.text.slice(0, signal.offset) + signal.delta;
      preview.tool = "";
    }
    this.#advance(preview);
  }

  /** Ends a preview. The caller must remove the message returned or, if it is `reusable`, edit the reply into it. */
  replace(chatId: string, id: string, silent: boolean): { message: PreviewMessage; reusable: boolean } | undefined {
    const preview = this.#end(chatId, id);
    if (!preview?.message) return undefined;
    // An edit that is under way could overwrite the reply, and an edit makes no sound.
    const reusable = !preview.busy && !preview.hasMessageBelow && (silent || !preview.silent);
    return { message: preview.message, reusable };
  }

  /** Whether the preview may have left a message that cannot be removed, because the response to its send was lost. */
  isOrphaned(id: string): boolean {
    return this.#orphaned.has(id);
  }

  async discard(chatId: string, id: string): Promise<void> {
    const preview = this.#end(chatId, id);
    if (preview?.message) await this.cleanup.remove(preview.message);
    else if (preview?.shown) this.deps.adapter.draw?.("");
  }

  /** Call it after a message is sent to the chat. That pushes a preview message up, and erases a drawn one. */
  noteMessage(chatId: string): void {
    const preview = this.#byChat.get(chatId);
    if (preview?.message || preview?.busy) preview.hasMessageBelow = true;
    else if (preview) preview.shown = "";
  }

  async close(): Promise<void> {
    await Promise.all([...this.#byChat.values()].map(({ chatId, id }) => this.discard(chatId, id)));
  }

  #end(chatId: string, id: string): PreviewState | undefined {
    this.#ended.set(id, true);
    const preview = this.#byChat.get(chatId);
    if (preview?.id !== id) return undefined;
    this.#byChat.delete(chatId);
    clearTimeout(preview.timer);
    return preview;
  }

  /** Makes the call that is due, if the rate limit allows, and sets a timer for the next one. */
  #advance(preview: PreviewState): void {
    clearTimeout(preview.timer);
    if (this.#ended.has(preview.id) || preview.busy || !this.term.isHeld()) return;
    const now = performance.now();
    const abandonedInMs = preview.signalledAt + ABANDONED_MS - now;
    if (abandonedInMs <= 0) return void this.discard(preview.chatId, preview.id);

    const { adapter, rateLimiter } = this.deps;
    const { typingMs, toolLineAfterMs = 0 } = adapter.limits(preview.address);
    const wanted = preview.refused ? "" : markdownOf(preview);
    let waitMs = abandonedInMs;
    if (wanted && wanted !== preview.shown) {
      preview.filledAt ??= now;
      waitMs = preview.text.trim() ? 0 : preview.filledAt + toolLineAfterMs - now;
      if (waitMs <= 0) waitMs = rateLimiter.preview(preview, preview.showsText ? "update" : "first", this.#byChat.size);
      if (waitMs === 0) return void this.#show(preview, wanted);
    } else if (!wanted || preview.tool) {
      const renewMs = typingMs * 0.9;
      waitMs = preview.typedAt + renewMs - now;
      if (waitMs <= 0) waitMs = rateLimiter.preview(preview, "typing", this.#byChat.size);
      if (waitMs === 0) {
        preview.typedAt = now;
        adapter.typing(preview.address).catch((error) => this.#failed(preview, error));
        waitMs = renewMs;
      }
    }
    preview.timer = setTimeout(() => this.#advance(preview), Math.min(waitMs, abandonedInMs));
  }

  async #show(preview: PreviewState, markdown: string): Promise<void> {
    const { adapter } = this.deps;
    const { id, chatId, address } = preview;
    const unnamed = { preview: id, chatId, address };
    preview.busy = true;
    const hasText = preview.text.trim() !== "";
    let creating = false;
    try {
      // A long reply shows its newest part.
      const piece = adapter.render(markdown, "markdown").at(-1);
      if (piece && adapter.draw) adapter.draw(piece.formatted);
      else if (piece && preview.message) await adapter.edit(address, preview.message.ref, piece);
      else if (piece) {
        preview.hasMessageBelow = false;
        if (await this.#record(unnamed)) {
          creating = true;
          preview.silent = !hasText;
          const ref = await adapter.send(address, piece, { nonce: previewNonce(id), silent: preview.silent });
          preview.message = { ...unnamed, ref };
          void this.cleanup.note(preview.message);
          if (this.#ended.has(id)) void this.cleanup.remove(preview.message);
        }
      }
      if (piece && preview.message) rememberSent(this.deps, chatId, preview.message.ref, piece.plain);
      preview.shown = markdown;
      preview.showsText = hasText;
    } catch (error) {
      this.#failed(preview, error);
      // The message may exist, but its id is unknown. Do not risk a second one.
      const orphaned = creating && error instanceof SendLaterError && error.maybeSent;
      if (orphaned) this.#orphaned.set(id, true);
      if (creating) void (orphaned ? this.cleanup.remove(unnamed) : this.cleanup.forget(id));
      if (orphaned || !(error instanceof SendLaterError)) preview.refused = true;
    }
    preview.busy = false;
    this.#advance(preview);
  }

  /** Records the message before it is sent, so that the next leader can remove it if this process dies. */
  async #record(message: Omit<PreviewMessage, "ref">): Promise<boolean> {
    const isWanted = () => !this.#ended.has(message.preview) && this.term.isHeld();
    if (!isWanted() || !(await this.cleanup.note(message))) return false;
    if (isWanted()) return true;
    await this.cleanup.forget(message.preview);
    return false;
  }

  #failed(preview: PreviewState, err: unknown): void {
    this.deps.log.debug({ err, chat: preview.chatId }, "preview not shown");
    if (err instanceof SendLaterError) this.deps.rateLimiter.pausePreviews(preview, err.waitMs ?? 1000);
  }
}

/** Formats the line as inline code, with more backticks around it than it contains in a row. */
function toolLine(tool: string): string {
  const line = oneLine(tool);
  const longest = Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length));
  const ticks = "`".repeat(longest + 1);
  return longest > 0 ? `${ticks} ${line} ${ticks}` : ticks + line + ticks;
}

function markdownOf({ text, tool }: PreviewState): string {
  // A delta may end between the halves of an emoji.
  const whole = text.replace(/[\uD800-\uDBFF]$/, "").trim();
  return [whole, tool.trim() && toolLine(tool)].filter(Boolean).join("\n\n");
}

export type PreviewMessage = Required<PreviewRecord>;

const BLANK: Piece = { formatted: "…", plain: "…" };
const previewNonce = (preview: string): string => digest("preview", preview);

/** Keeps preview messages recorded in Redis until they become a reply or are removed, so that a crash leaves none. */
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

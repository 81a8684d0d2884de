// Shows a reply while it is written: a typing sign, then a draft or a message that is edited as the text grows.

import { LRUCache } from "lru-cache";
import type { Live } from "../../../queue/messages.js";
import { SendLaterError } from "../../port/adapter.js";
import type { LeaderTerm } from "../../store/leader.js";
import type { PlatformDeps } from "../deps.js";
import type { Target } from "../rate-limiter.js";
import { BLANK, type PreviewCleanup, type PreviewMessage, previewNonce } from "./preview-cleanup.js";

/** A worker at work signals more often than this, so a preview that is silent for so long has lost its worker. */
export const ABANDONED_MS = 15_000;
/** Platforms drop a draft that is not renewed: Telegram after 30 seconds. */
const RENEW_DRAFT_MS = 20_000;
/** A draft cannot be taken back, only written over. */
const WIPE_AFTER_MS = 300;

type Preview = Target & {
  id: string;
  text: string;
  tool: string;
  /** `none` once the platform has refused it for good. */
  mode: "untried" | "draft" | "message" | "none";
  /** The Markdown that the platform has. */
  shown: string;
  /** That is more than a tool's line. */
  showsText?: boolean;
  message?: PreviewMessage;
  /** Its message began as a tool's line, and so came without a sound. */
  silent?: boolean;
  /** Another message has gone to the chat since this was last drafted, or since its message was made. */
  buried: boolean;
  /** A call that changes what is shown is under way. */
  busy: boolean;
  heardAt: number;
  shownAt: number;
  typedAt: number;
  timer?: NodeJS.Timeout;
};

export class Previews {
  /** A chat has one turn at a time, and so one preview. */
  readonly #byChat = new Map<string, Preview>();
  readonly #wipes = new Map<string, NodeJS.Timeout>();
  readonly #over = new LRUCache<string, true>({ max: 10_000 });
  readonly #orphaned = new LRUCache<string, true>({ max: 10_000 });

  constructor(
    private readonly deps: PlatformDeps,
    private readonly term: LeaderTerm,
    private readonly cleanup: PreviewCleanup,
  ) {}

  hear(signal: Live): void {
    const { chatId, address, preview: id } = signal;
    if (this.#over.has(id)) return;
    if (signal.kind === "discard") return void this.discard(chatId, id);
    let preview = this.#byChat.get(chatId);
    if (preview?.id !== id) {
      if (preview) void this.discard(chatId, preview.id);
      const never = Number.NEGATIVE_INFINITY;
      const blank = { text: "", tool: "", shown: "", buried: false, busy: false };
      preview = { id, chatId, address, mode: "untried", ...blank, heardAt: never, shownAt: never, typedAt: never };
      this.#byChat.set(chatId, preview);
    }
    preview.heardAt = performance.now();
    if (signal.kind === "tool") preview.tool = signal.line;
    // After a lost signal the text has a gap, and stays as it was.
    if (signal.kind === "text" && signal.offset <= preview.text.length) {
      preview.text = preview.text.slice(0, signal.offset) + signal.delta;
      preview.tool = "";
    }
    this.#advance(preview);
  }

  /**
   * Ends a preview for the message that replaces it, without waiting for anything. A message that it returns is the
   * caller's to remove or, if `reusable`, to edit.
   */
  replace(chatId: string, id: string, silent: boolean): { message: PreviewMessage; reusable: boolean } | undefined {
    const preview = this.#end(chatId, id);
    if (!preview?.message) return undefined;
    // An edit that is still under way could land on top of the final text, and no edit makes a sound.
    return { message: preview.message, reusable: !preview.busy && !preview.buried && (silent || !preview.silent) };
  }

  /** Whether the preview may stand as a message that cannot be removed, since the answer to its send was lost. */
  isOrphaned(id: string): boolean {
    return this.#orphaned.has(id);
  }

  async discard(chatId: string, id: string): Promise<void> {
    const preview = this.#end(chatId, id);
    if (preview?.message) await this.cleanup.remove(preview.message);
    else if (preview?.mode === "draft" && !preview.busy && !preview.buried) this.#wipe(preview);
  }

  /** A message has gone to the chat. That ends a draft, and leaves a preview message above it. */
  noteMessage(chatId: string): void {
    this.#callOffWipe(chatId);
    const preview = this.#byChat.get(chatId);
    if (preview && (preview.mode !== "untried" || preview.busy)) preview.buried = true;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#byChat.values()].map(({ chatId, id }) => this.discard(chatId, id)));
  }

  #end(chatId: string, id: string): Preview | undefined {
    this.#over.set(id, true);
    const preview = this.#byChat.get(chatId);
    if (preview?.id !== id) return undefined;
    this.#byChat.delete(chatId);
    clearTimeout(preview.timer);
    return preview;
  }

  /** Makes the call that is due, if the rateLimiter allows it, and comes back when the next one may be. */
  #advance(preview: Preview): void {
    clearTimeout(preview.timer);
    if (this.#over.has(preview.id) || preview.busy || !this.term.isHeld()) return;
    const now = performance.now();
    const abandonedInMs = preview.heardAt + ABANDONED_MS - now;
    if (abandonedInMs <= 0) return void this.discard(preview.chatId, preview.id);

    const { adapter, rateLimiter } = this.deps;
    const wanted = preview.mode === "none" ? "" : markdownOf(preview);
    const draftGone = preview.mode === "draft" && (preview.buried || now - preview.shownAt > RENEW_DRAFT_MS);
    let waitMs = abandonedInMs;
    if (wanted && (wanted !== preview.shown || draftGone)) {
      const isFirstText = preview.mode === "untried" || !preview.showsText;
      waitMs = rateLimiter.preview(preview, isFirstText ? "first" : "update", this.#byChat.size);
      if (waitMs === 0) return void this.#show(preview, wanted);
    } else if (!wanted || preview.tool) {
      const renewMs = adapter.pace(preview.address).typingMs * 0.9;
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

  async #show(preview: Preview, markdown: string): Promise<void> {
    const { adapter } = this.deps;
    const { id, chatId, address } = preview;
    const unnamed = { preview: id, chatId, address };
    this.#callOffWipe(preview.chatId);
    preview.busy = true;
    const hasText = preview.text.trim() !== "";
    let creating = false;
    let drafted = false;
    try {
      // A long reply shows its newest part.
      const piece = adapter.render(markdown, "markdown").at(-1);
      if (piece && preview.message) await adapter.edit(address, preview.message.ref, piece);
      else if (piece) {
        preview.buried = false;
        // One whose answer is lost may show all the same.
        drafted = true;
        drafted = (await adapter.draft?.(address, id, piece)) ?? false;
        if (drafted) preview.mode = "draft";
        else if (await this.#announce(unnamed)) {
          creating = true;
          preview.silent = !hasText;
          const ref = await adapter.send(address, piece, { nonce: previewNonce(id), silent: preview.silent });
          preview.mode = "message";
          preview.message = { ...unnamed, ref };
          void this.cleanup.note(preview.message);
          if (this.#over.has(id)) void this.cleanup.remove(preview.message);
        }
      }
      preview.shown = markdown;
      preview.showsText = hasText;
      preview.shownAt = performance.now();
    } catch (error) {
      this.#failed(preview, error);
      // A message that may exist has no name by which to remove it, so no second one is risked.
      const orphaned = creating && error instanceof SendLaterError && error.maybeSent;
      if (orphaned) this.#orphaned.set(id, true);
      if (creating) void (orphaned ? this.cleanup.remove(unnamed) : this.cleanup.forget(id));
      if (orphaned || !(error instanceof SendLaterError)) preview.mode = "none";
    }
    preview.busy = false;
    // It may have landed after the message that was to end it.
    if (drafted && this.#over.has(id)) this.#wipe(preview);
    this.#advance(preview);
  }

  /** A message is made only once Redis knows of it: if this process is then cut off, the next leader can remove it. */
  async #announce(message: Omit<PreviewMessage, "ref">): Promise<boolean> {
    const isWanted = () => !this.#over.has(message.preview) && this.term.isHeld();
    if (!isWanted() || !(await this.cleanup.note(message))) return false;
    if (isWanted()) return true;
    await this.cleanup.forget(message.preview);
    return false;
  }

  /** Waits a moment first: a message often follows, which ends the draft properly, and a wipe would bring it back. */
  #wipe(preview: Preview, afterMs = WIPE_AFTER_MS): void {
    const { adapter, rateLimiter } = this.deps;
    const { id, chatId, address } = preview;
    this.#callOffWipe(chatId);
    const timer = setTimeout(async () => {
      await rateLimiter.message(address);
      const isWanted = () => this.#wipes.get(chatId) === timer && this.term.isHeld();
      const next = this.#byChat.get(chatId);
      try {
        // The next attempt's draft takes this one's place, and must not be written over.
        if (isWanted() && next?.mode !== "draft" && !next?.busy) await adapter.draft?.(address, id, BLANK);
      } catch (error) {
        this.#failed(preview, error);
        const waitMs = error instanceof SendLaterError && error.waitMs;
        if (waitMs && waitMs < RENEW_DRAFT_MS && isWanted()) return this.#wipe(preview, waitMs);
      }
      if (this.#wipes.get(chatId) === timer) this.#wipes.delete(chatId);
    }, afterMs);
    this.#wipes.set(chatId, timer.unref());
  }

  #callOffWipe(chatId: string): void {
    clearTimeout(this.#wipes.get(chatId));
    this.#wipes.delete(chatId);
  }

  #failed(preview: Preview, err: unknown): void {
    this.deps.log.debug({ err, chat: preview.chatId }, "preview not shown");
    if (err instanceof SendLaterError) this.deps.rateLimiter.holdOff(preview, err.waitMs ?? 1000);
  }
}

/** As code, between more backticks than it holds in a row. */
function toolLine(tool: string): string {
  const line = tool.replace(/\s+/g, " ").trim();
  const longest = Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length));
  const ticks = "`".repeat(longest + 1);
  return longest > 0 ? `${ticks} ${line} ${ticks}` : ticks + line + ticks;
}

function markdownOf({ text, tool }: Preview): string {
  // A delta may end between the halves of an emoji.
  const whole = text.replace(/[\uD800-\uDBFF]$/, "").trim();
  return [whole, tool.trim() && toolLine(tool)].filter(Boolean).join("\n\n");
}

// Delivers each chat's messages in order. Each piece is recorded as sent before the next one goes.
import { access } from "node:fs/promises";
import { basename, join } from "node:path";
import { LRUCache } from "lru-cache";
import { atMost } from "../../../common/compute.js";
import { isStorageFull } from "../../../common/errors.js";
import { backOffMs } from "../../../common/wait.js";
import { serveLane } from "../../../queue/drain.js";
import type { Write } from "../../../queue/keys.js";
import type { Lane } from "../../../queue/lane.js";
import { type ChatLease, FenceLostError, type Queued } from "../../../queue/lease.js";
import type { Address, Outbound } from "../../../queue/messages.js";
import {
  type Mention,
  type MessageRef,
  type Piece,
  SendLaterError,
  type SendOptions,
  UndeliverableError,
} from "../../port/adapter.js";
import { ANONYMOUS } from "../../port/host.js";
import { deliveryWrites } from "../../store/delivery.js";
import type { LeaderTerm } from "../../store/leader.js";
import { digest, type PlatformDeps } from "../deps.js";
import { type Copies, countUncertainSend, MAX_COPIES, sendCounted, UnconfirmedError } from "../send.js";
import type { PreviewCleanup, PreviewMessage, Previews } from "./previews.js";
import { rememberSent } from "./sent.js";
import { type OutboxItem, UndeliveredHandler } from "./undelivered.js";

const CONCURRENCY = 64;
/** Longer than the leader's lease, so that a frozen leader knows it was replaced before its chats are handed on. */
const LOCK_MS = 5000;
/** The attempts allowed after an error that the adapter did not classify, which may be permanent. */
const UNEXPECTED_ATTEMPTS = 5;
/** The chat's later messages wait too, so this is short. */
const LAST_COPY_AFTER_MS = 15_000;
/** A longer caption follows its file as text. */
const CAPTION_CHARACTERS = 1000;

type FileOutbound = Extract<Outbound, { kind: "file" }>;
type Step = { kind: "piece"; piece: Piece } | { kind: "file"; file: FileOutbound };
type Attempt = { address: Address; options: SendOptions; copies: Copies };

export function serveOutbox(deps: PlatformDeps, term: LeaderTerm, previews: Previews, cleanup: PreviewCleanup) {
  const { adapter, deliveries, rateLimiter, sendOutage, mediaFolder, log } = deps;
  const lane: Lane<OutboxItem> = deps.bus.outbox(adapter.platform);
  const undelivered = new UndeliveredHandler(deps);
  const retries = new LRUCache<string, { failures: number; unexpected: number; at: number }>(atMost(100_000));
  return serveLane(lane, drain, { concurrency: CONCURRENCY, lockMs: LOCK_MS });

  async function drain(lease: ChatLease<OutboxItem>): Promise<number | undefined> {
    // The previous drain may have stopped after a send but before recording it.
    const [first] = lease.items;
    if (lease.interrupted && first) {
      await countUncertainSend(deps, lease.chatId);
      await lease.commit([deliveryWrites.assumeCopy(lease.chatId, first.id)]);
    }
    // An earlier leader may have sent a message since this leader showed its preview.
    if (lease.interrupted) previews.noteMessage(lease.chatId);
    lease.interrupted = false;
    const notBefore = retries.get(lease.chatId)?.at ?? 0;
    if (notBefore > Date.now()) return notBefore;
    for (let queued = lease.items[0]; queued; queued = lease.items[0]) {
      let arrived = false;
      try {
        arrived = await deliver(lease, queued);
      } catch (err) {
        // These errors are not the message's fault, so they must not count towards giving it up.
        if (err instanceof FenceLostError || isStorageFull(err)) throw err;
        const retryAt = await scheduleRetry(lease.chatId, queued.value, err);
        if (retryAt) return retryAt;
        const writes = await undelivered.giveUp(lease, queued.value, err);
        await lease.commit([deliveryWrites.clearProgress(lease.chatId), ...writes], [queued]);
      }
      retries.delete(lease.chatId);
      if (queued.value.settles) adapter.settled?.(queued.value.settles);
      if (arrived) await undelivered.delivered(lease, queued.value);
      // Leave the drain unfinished, so that the next leader knows that a send may have outlasted this term.
      if (!term.isHeld()) throw new FenceLostError("another process sends now");
    }
    return undefined;
  }

  /** Returns the time of the next attempt, or undefined if the message should be given up. */
  async function scheduleRetry(chatId: string, { address }: Outbound, error: unknown): Promise<number | undefined> {
    if (error instanceof UndeliverableError) return undefined;
    const retry = retries.get(chatId) ?? { failures: 0, unexpected: 0, at: 0 };
    let waitMs = backOffMs(++retry.failures);
    if (error instanceof SendLaterError) {
      if (error.maybeSent) await countUncertainSend(deps, chatId);
      if (error.waitMs === undefined) sendOutage.failed(error.message);
      waitMs = error.waitMs ?? waitMs;
      rateLimiter.pausePreviews({ chatId, address }, waitMs);
    } else if (++retry.unexpected === UNEXPECTED_ATTEMPTS) return undefined;
    retry.at = Date.now() + waitMs;
    retries.set(chatId, retry);
    // The lane's sweep would also wake the chat, but up to a second late, and it relies on the system clock.
    setTimeout(() => {
      retry.at = 0;
      if (term.isHeld()) lane.wake(chatId);
    }, waitMs + 5).unref();
    return retry.at;
  }

  /** Resolves to whether the platform has confirmed the last piece. */
  async function deliver(lease: ChatLease<OutboxItem>, queued: Queued<OutboxItem>): Promise<boolean> {
    const { chatId } = lease;
    const outbound = queued.value;
    const { address, replacesPreview } = outbound;
    const steps = stepsOf(outbound);
    if (steps.length === 0) {
      if (replacesPreview) void previews.discard(chatId, replacesPreview);
      await adapter.dismiss?.(address).catch(() => undefined);
      await lease.commit([deliveryWrites.clearProgress(chatId)], [queued]);
      return false;
    }

    const { pieces: sent, copies: copied } = await deliveries.progress(chatId, queued.id);
    let isConfirmed = false;
    for (const [index, step] of [...steps.entries()].slice(sent)) {
      await rateLimiter.message(address);
      const named = outbound.kind === "edit" && index === 0 && (await deliveries.messageNamed(chatId, outbound.key));
      if (lease.signal.aborted || !term.isHeld()) throw new FenceLostError("another process sends now");

      const isLast = index === steps.length - 1;
      const silent = outbound.kind === "text" ? outbound.silent : undefined;
      const isKeyed = outbound.kind === "text" || (outbound.kind === "edit" && outbound.buttons);
      const { buttons, key: name } = isKeyed ? outbound : {};
      const options: SendOptions = { nonce: digest(outbound.id, index), silent, follows: index > 0 };
      if (isLast && buttons) options.buttons = buttons;
      const preview = replacesPreview ? previews.replace(chatId, replacesPreview, silent === true) : undefined;
      // A mention that is edited into a message notifies nobody.
      const mustBeNew = options.buttons || mentionsOf(outbound).length > 0;
      const reused = preview?.reusable && !named && !mustBeNew ? preview.message : undefined;
      rateLimiter.count({ chatId, address });

      const copies: Copies = {
        count: index === sent ? copied : 0,
        limit: MAX_COPIES - (replacesPreview && previews.isOrphaned(replacesPreview) ? 1 : 0),
        lastAfterMs: LAST_COPY_AFTER_MS,
        save: (count) => lease.commit([deliveryWrites.setCopies(chatId, queued.id, count)]),
        detectsCrash: true,
      };
      const writes: Write[] = [];
      let ref: MessageRef | undefined;
      let kept: PreviewMessage | undefined;
      try {
        const attempt = { address, options, copies };
        if (step.kind === "file") ref = await sendFile(attempt, chatId, step.file);
        else ref = await sendPiece(attempt, step.piece, named || reused?.ref);
        if (ref === reused?.ref) kept = reused;
        if (ref) rememberSent(deps, chatId, ref, textOf(step));
        isConfirmed = true;
        sendOutage.worked();
      } catch (error) {
        // The pieces after it are still sent.
        if (!(error instanceof UnconfirmedError)) throw error;
        isConfirmed = false;
        writes.push(...(await undelivered.giveUp(lease, outbound, error)));
      } finally {
        if (preview && !kept) void cleanup.remove(preview.message);
      }
      if (ref !== named) previews.noteMessage(chatId);

      if (kept) writes.push(deliveryWrites.keepPreview(adapter.platform, kept.preview));
      writes.push(deliveryWrites.clearProgress(chatId));
      if (!isLast) writes.push(deliveryWrites.setPieces(chatId, queued.id, index + 1));
      if (isLast && name && ref) writes.push(deliveryWrites.nameMessage(chatId, name, ref));
      // A later leader removes every recorded preview. If there is one by now, a reply edited into a preview is lost.
      if (!(await lease.commit(writes, isLast ? [queued] : [], kept && term.guard))) {
        throw new FenceLostError("another process has removed the preview");
      }
    }
    return isConfirmed;
  }

  function stepsOf(outbound: Outbound): Step[] {
    const pieces = (text: string, format: "markdown" | "plain") =>
      adapter.render(text, format, mentionsOf(outbound)).map((piece): Step => ({ kind: "piece", piece }));
    switch (outbound.kind) {
      case "nothing":
        return [];
      case "text":
        return pieces(outbound.text, outbound.format);
      case "edit":
        return pieces(outbound.text, "plain");
      case "file": {
        const { caption = "" } = outbound;
        if (caption.length <= CAPTION_CHARACTERS) return [{ kind: "file", file: outbound }];
        return [{ kind: "file", file: { ...outbound, caption: undefined } }, ...pieces(caption, "plain")];
      }
    }
  }

  async function sendFile(attempt: Attempt, chatId: string, { file, name, caption }: FileOutbound) {
    const { address, options, copies } = attempt;
    const path = join(mediaFolder(chatId), basename(file));
    try {
      await access(path).catch(() => Promise.reject(new UndeliverableError("the file is gone")));
      return await sendCounted(adapter, address, copies, () =>
        adapter.sendFile(address, { path, name, caption }, options),
      );
    } catch (err) {
      if (!(err instanceof UndeliverableError)) throw err;
      log.warn({ err, chat: chatId }, "a file could not be sent");
      const [notice] = adapter.render(`I could not send ${name}: ${err.message}`, "plain");
      if (notice) await sendPiece(attempt, notice);
      return undefined;
    }
  }

  /** Edits the message `toEdit` if it still exists, and otherwise sends a new one. */
  async function sendPiece({ address, options, copies }: Attempt, piece: Piece, toEdit?: MessageRef) {
    try {
      if (toEdit) return await adapter.edit(address, toEdit, piece, options.buttons).then(() => toEdit);
    } catch (error) {
      // Drop `maybeSent`, since repeating an edit makes no duplicate.
      if (error instanceof SendLaterError) throw new SendLaterError(error.message, { waitMs: error.waitMs });
      if (!(error instanceof UndeliverableError)) throw error;
    }
    return sendCounted(adapter, address, copies, () => adapter.send(address, piece, options));
  }
}

function textOf(step: Step): string {
  return step.kind === "piece" ? step.piece.plain : `[${step.file.name}] ${step.file.caption ?? ""}`;
}

function mentionsOf(outbound: Outbound): Mention[] {
  const people = (outbound.kind === "text" && outbound.mentions) || [];
  const mentions = people.map(({ id, name }) => ({ userId: id.slice(id.indexOf(":") + 1), name }));
  return mentions.filter(({ userId }) => userId !== ANONYMOUS);
}

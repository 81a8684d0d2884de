// What is said to those who are not let in, or who go past a limit. Each thing is said once.
import { LRUCache } from "lru-cache";
import type { Chat, Sender } from "../../../queue/messages.js";
import type { PlatformEvent } from "../../port/host.js";
import { LIMITS, REFUSAL_QUIET_MS, REFUSALS, type Refusal } from "../../port/limits.js";
import type { AdmissionStore, Applicant } from "../../store/admissions.js";
import type { PlatformDeps } from "../deps.js";
import { sendDirectly } from "../send.js";

const MINUTE_MS = 60_000;
const REMEMBERED = 10_000;

export class RejectionNotifier {
  readonly #refused = new LRUCache<string, true>({ max: REMEMBERED, ttl: REFUSAL_QUIET_MS, updateAgeOnHas: true });
  readonly #toldWithoutCode = new LRUCache<string, true>({ max: REMEMBERED, ttl: LIMITS.codeHours * 60 * MINUTE_MS });
  readonly #minutes = new LRUCache<string, { start: number; count: number }>({ max: REMEMBERED });
  #strangersWaiting = 0;

  constructor(
    private readonly deps: PlatformDeps,
    private readonly admissions: AdmissionStore,
    private readonly signal: AbortSignal,
  ) {}

  /** Counts something that addresses besom, and tells whether its sender is past the rate. */
  isHasty(sender: Sender, at: number): boolean {
    const last = this.#minutes.get(sender.id);
    const minute = last && Math.abs(at - last.start) < MINUTE_MS ? last : { start: at, count: 0 };
    this.#minutes.set(sender.id, minute);
    return ++minute.count > LIMITS.unansweredPerMinute;
  }

  /** The sender has got a message through, so the next one that is too long deserves its own answer. */
  accepted(chat: Chat, sender: Sender): void {
    this.#refused.delete(`${chat.id} ${sender.id} size`);
  }

  refuse(event: PlatformEvent, chat: Chat, sender: Sender, why: Refusal, addressed: boolean): void {
    const name = `${chat.id} ${addressed ? sender.id : "talk"} ${why}`;
    const isNew = !this.#refused.has(name);
    if (isNew) {
      this.#refused.set(name, true);
      this.deps.log.warn({ chat: chat.id, limit: why }, "input refused");
    }
    const text = isNew && addressed ? REFUSALS[why] : undefined;
    // What could not be stored is offered again, so it is still open.
    if (why !== "storage") this.answer(event, text);
    else if (text) void this.#say(event, text);
  }

  async meetStranger(event: PlatformEvent): Promise<void> {
    const { platformChat, author } = event;
    const { platform } = this.deps.adapter;
    const inPrivate = platformChat.kind === "private";
    const ownId = inPrivate ? author.id : platformChat.groupIds[0];
    // In a flood, the later ones are not answered, and may write again.
    if (ownId === undefined || this.#strangersWaiting >= LIMITS.waitingStrangers) return this.answer(event);
    const name = (inPrivate ? author.name : platformChat.title).replace(/\p{C}/gu, " ").slice(0, 64).toWellFormed();
    const applicant: Applicant = { id: `${platform}:${ownId}`, kind: inPrivate ? "user" : "group", name };

    // A stranger is no reason to hold up the others, even while Redis is full.
    const outcome = await this.admissions
      .apply({ ...applicant, chat: { platform, address: platformChat.address } })
      .catch(() => ({ kind: "full" }) as const);
    if (outcome.kind === "known") return this.answer(event);
    if (outcome.kind === "full") {
      if (this.#toldWithoutCode.has(applicant.id)) return this.answer(event);
      this.#toldWithoutCode.set(applicant.id, true);
    }
    this.deps.log.info({ id: applicant.id, kind: applicant.kind }, "a stranger is waiting to be let in");
    const lines = [
      inPrivate
        ? `I answer only people whom my owner has let in. Your id is ${ownId}: the owner must add it to channels.${platform}.allowFrom (or owners).`
        : `I answer only in groups that my owner has let in. This one's id is ${ownId}: the owner must add it to channels.${platform}.groups.`,
    ];
    if (outcome.kind === "issued") {
      lines.push(
        `Or give the owner this pairing code, to send to me in private within ${LIMITS.codeHours} hours:\n/pair ${outcome.code}`,
        `On my server, this does the same:\nbesom pair ${outcome.code}`,
        "Then write to me again.",
      );
    }
    this.#strangersWaiting++;
    void this.deps.rateLimiter.stranger(event.address, this.signal).then(() => {
      this.#strangersWaiting--;
      if (!this.signal.aborted) this.answer(event, lines.join("\n\n"));
    });
  }

  /** Gives an event its last answer, or none. Nothing waits for the send. */
  answer(event: PlatformEvent, text?: string): void {
    const { adapter } = this.deps;
    const shown = text ? this.#say(event, text) : adapter.dismiss?.(event.address).catch(() => undefined);
    void Promise.resolve(shown).then(() => adapter.settled?.([event.id]));
  }

  #say({ id, address }: PlatformEvent, text: string): Promise<void> {
    return sendDirectly(this.deps, { id, address, text }, this.signal).catch((err: unknown) =>
      this.deps.log.warn({ err }, "a notice was not delivered"),
    );
  }
}

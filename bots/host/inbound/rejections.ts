// Notifies strangers, and senders who exceed a limit. Each notice is sent only once.
import { LRUCache } from "lru-cache";
import { atMost } from "../../../common/compute.js";
import { HOUR_MS, MINUTE_MS } from "../../../common/dates.js";
import type { Chat, Sender } from "../../../queue/messages.js";
import type { PlatformEvent } from "../../port/host.js";
import { LIMITS, REFUSAL_QUIET_MS, REFUSALS, type Refusal } from "../../port/limits.js";
import type { AdmissionStore, Applicant } from "../../store/admissions.js";
import type { PlatformDeps } from "../deps.js";
import { sendDirectly } from "../send.js";

const REMEMBERED = 10_000;

export class RejectionNotifier {
  readonly #refused = new LRUCache<string, true>({
    ...atMost(REMEMBERED),
    ttl: REFUSAL_QUIET_MS,
    updateAgeOnHas: true,
  });
  readonly #toldWithoutCode = new LRUCache<string, true>({ ...atMost(REMEMBERED), ttl: LIMITS.codeHours * HOUR_MS });
  readonly #minutes = new LRUCache<string, { start: number; count: number }>(atMost(REMEMBERED));
  #strangersWaiting = 0;

  constructor(
    private readonly deps: PlatformDeps,
    private readonly admissions: AdmissionStore,
    private readonly signal: AbortSignal,
  ) {}

  /** Counts a message to the bot, and tells whether its sender is over the rate limit. */
  isOverRate(sender: Sender, at: number): boolean {
    const last = this.#minutes.get(sender.id);
    const minute = last && Math.abs(at - last.start) < MINUTE_MS ? last : { start: at, count: 0 };
    this.#minutes.set(sender.id, minute);
    return ++minute.count > LIMITS.unansweredPerMinute;
  }

  /** After an accepted message, the sender is told again if a later one is too long. */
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
    // The adapter retries an event that could not be stored, so it is not settled yet.
    if (why !== "storage") this.settle(event, text);
    else if (text) void this.#send(event, text);
  }

  async notifyStranger(event: PlatformEvent): Promise<void> {
    const { platformChat, author } = event;
    const { platform } = this.deps.adapter;
    const inPrivate = platformChat.kind === "private";
    const ownId = inPrivate ? author.id : platformChat.groupIds[0];
    // In a flood of strangers the later ones get no notice. They can write again.
    if (ownId === undefined || this.#strangersWaiting >= LIMITS.waitingStrangers) return this.settle(event);
    const name = (inPrivate ? author.name : platformChat.title).replace(/\p{C}/gu, " ").slice(0, 64).toWellFormed();
    const applicant: Applicant = { id: `${platform}:${ownId}`, kind: inPrivate ? "user" : "group", name };

    // A failure to store the code must not hold up other users' messages.
    const outcome = await this.admissions
      .apply({ ...applicant, chat: { platform, address: platformChat.address } })
      .catch(() => ({ kind: "full" }) as const);
    if (outcome.kind === "known") return this.settle(event);
    if (outcome.kind === "full") {
      if (this.#toldWithoutCode.has(applicant.id)) return this.settle(event);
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
      if (!this.signal.aborted) this.settle(event, lines.join("\n\n"));
    });
  }

  /** Settles an event, with a reply if `text` is given. It does not wait for the send. */
  settle(event: PlatformEvent, text?: string): void {
    const { adapter } = this.deps;
    const shown = text ? this.#send(event, text) : adapter.dismiss?.(event.address).catch(() => undefined);
    void Promise.resolve(shown).then(() => adapter.settled?.([event.id]));
  }

  #send({ id, address }: PlatformEvent, text: string): Promise<void> {
    return sendDirectly(this.deps, { id, address, text }, this.signal).catch((err: unknown) =>
      this.deps.log.warn({ err }, "a notice was not delivered"),
    );
  }
}

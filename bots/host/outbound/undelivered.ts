// Handles a message that the platform refuses for good, or never confirms. It is rerouted to a parent chat with the same
// readers, if there is one. The owners get an alert without its text, and the chat gets a notice once it works again.
import { LRUCache } from "lru-cache";
import { atMost } from "../../../common/compute.js";
import { DAY_MS, HOUR_MS } from "../../../common/dates.js";
import type { Write } from "../../../queue/keys.js";
import type { ChatLease } from "../../../queue/lease.js";
import type { Address, Outbound } from "../../../queue/messages.js";
import { UndeliverableError } from "../../port/adapter.js";
import { undeliveredTopic } from "../../store/alerts.js";
import { type DeliveryFailure, deliveryWrites } from "../../store/delivery.js";
import type { PlatformDeps } from "../deps.js";
import { UnconfirmedError } from "../send.js";

const ALERTS_PER_HOUR = 5;

/** `origin` marks the messages made in this file, so that their own failure leads to no further rerouting or notice. */
export type OutboxItem = Outbound & { origin?: "rerouted" | "notice" };

export class UndeliveredHandler {
  /** A chat that fails and recovers by turns raises one alert a day. */
  readonly #alerted = new LRUCache<string, true>({ ...atMost(10_000), ttl: DAY_MS });
  #alertTimes: number[] = [];

  constructor(private readonly deps: PlatformDeps) {}

  /** Resolves to the writes to commit when the message is removed from the outbox. */
  async giveUp(lease: ChatLease<OutboxItem>, item: OutboxItem, error: unknown): Promise<Write[]> {
    const { adapter, log } = this.deps;
    const { chatId } = lease;
    const mayReroute = error instanceof UndeliverableError && !item.origin;
    const parent = mayReroute ? await adapter.parentOf?.(item.address).catch(() => undefined) : undefined;
    const fate: DeliveryFailure = parent ? "rerouted" : error instanceof UnconfirmedError ? "unconfirmed" : "refused";
    log.warn({ err: error, chat: chatId, outbound: item.id, fate }, "a message was undeliverable");
    if (item.origin === "notice") return [];
    const isExplained = error instanceof UndeliverableError || error instanceof UnconfirmedError;
    const reason = isExplained ? error.message : "the log says why";
    await this.#alert(chatId, item.address, fate, reason);
    const entry = item.kind === "text" ? item.entry : undefined;
    const record = deliveryWrites.recordFailure(chatId, { at: Date.now(), fate, reason, entry });
    if (!parent) return record;
    return [...record, deliveryWrites.reroute(chatId, parent), ...lease.lane.stage(chatId, rerouted(item, parent))];
  }

  /** Call it after a successful delivery. It tells the chat how many messages it missed. */
  async delivered(lease: ChatLease<OutboxItem>, { id, address, origin }: OutboxItem): Promise<void> {
    if (origin) return;
    const { chatId } = lease;
    const failures = await this.deps.deliveries.failures(chatId);
    if (!failures) return;
    const text = missedNotice(failures.refused, failures.unconfirmed);
    const notice: OutboxItem = { kind: "text", format: "plain", text, id: `${id}:missed`, address, origin: "notice" };
    await this.deps.alerts.clear(undeliveredTopic(chatId));
    await lease.commit([deliveryWrites.clearFailures(chatId), ...(text ? lease.lane.stage(chatId, notice) : [])]);
  }

  async #alert(chatId: string, address: Address, fate: DeliveryFailure, reason: string): Promise<void> {
    const { adapter, descriptor, alerts } = this.deps;
    const now = performance.now();
    this.#alertTimes = this.#alertTimes.filter((at) => at > now - HOUR_MS);
    if (this.#alerted.has(chatId) || this.#alertTimes.length === ALERTS_PER_HOUR) return;
    this.#alerted.set(chatId, true);
    const isLast = this.#alertTimes.push(now) === ALERTS_PER_HOUR;

    const where = `${adapter.describe(address)} on ${descriptor.name}`;
    const lines = [
      fate === "unconfirmed"
        ? `A message to ${where} may not have arrived: besom got no answer to any of its sends, and has stopped repeating it.`
        : `besom cannot deliver messages to ${where} (${reason}).`,
      fate === "rerouted" &&
        "It sends them to the chat around it instead, if that takes them. /tasks there can cancel its reminders.",
      `To read the chat: besom sessions show ${chatId}`,
      fate !== "unconfirmed" &&
        `If it is gone for good, this deletes it and its reminders: besom sessions delete ${chatId}`,
      isLast && "Other chats that fail within the hour are named only in the log.",
    ];
    await alerts.raise(undeliveredTopic(chatId), lines.filter(Boolean).join("\n"));
  }
}

/** Buttons are left out, since a press would count for the chat in which it is made. */
function rerouted(item: Outbound, address: Address): OutboxItem {
  const where = { id: `${item.id}:rerouted`, address, origin: "rerouted" } as const;
  const intro = "↪️ I can no longer write in the topic or thread that this was for.";
  switch (item.kind) {
    case "nothing":
      return { ...where, kind: "nothing" };
    case "file": {
      const caption = `${intro}\n\n${item.caption ?? ""}`.trim();
      return { ...where, kind: "file", file: item.file, name: item.name, caption };
    }
    case "edit":
    case "text": {
      const text = `${intro}${item.buttons ? " Its buttons work only there." : ""}\n\n${item.text}`;
      const { format = "plain", silent, mentions, entry } = item.kind === "text" ? item : {};
      return { ...where, kind: "text", format, silent, mentions, entry, text };
    }
  }
}

function missedNotice(refused: number, unconfirmed: number): string {
  const messages = (count: number) => `${count} earlier ${count === 1 ? "message" : "messages"} of mine`;
  const facts = [
    refused > 0 && `${messages(refused)} could not be delivered here.`,
    unconfirmed > 0 && `${messages(unconfirmed)} may not have reached you.`,
  ].filter(Boolean);
  return facts.length > 0 ? `⚠️ ${facts.join(" ")} Ask me to repeat what you missed.` : "";
}

// Adds closed sessions to a chat, even while besom runs. It reserves their numbers, writes their archive files, and
// only then lists them in Redis, so that a half-imported session is never visible.

import { setTimeout as sleep } from "node:timers/promises";
import { InboundStore } from "../../../bots/host/inbound/store.js";
import { descriptorOf } from "../../../bots/platforms.js";
import type { PlatformChat } from "../../../bots/port/host.js";
import { platformChatOf as telegramChatOf } from "../../../bots/telegram/address.js";
import { TERMINAL_ACCESS, TERMINAL_CHAT } from "../../../bots/terminal/descriptor.js";
import { ChatLease, FenceLostError } from "../../../queue/lease.js";
import type { Chat } from "../../../queue/messages.js";
import { writeArchive } from "../../chat/archive.js";
import { Outline } from "../../chat/outline.js";
import type { Session } from "../../chat/state.js";
import type { ChatStore } from "../../chat/store/store.js";
import { ChatTransaction } from "../../chat/store/transaction.js";
import type { WorkerBus } from "../../chat/upkeep-jobs.js";
import type { Settings } from "../../config/schema.js";
import type { Entry } from "../../context/entries.js";
import { MaintenanceStore } from "../store/maintenance.js";
import type { Origin, TimedMessage } from "./attribute.js";
import { createConverter, type TargetChat } from "./entries.js";

const BUSY_TIMEOUT_MS = 60_000;

type Stores = { store: ChatStore; bus: WorkerBus };

/** Waits for any running turn to end. Undefined if the chat stays busy. */
async function reserveSessionNumber({ store, bus }: Stores, chat: Chat): Promise<number | undefined> {
  const inbox = bus.lane("inbox");
  for (const deadline = AbortSignal.timeout(BUSY_TIMEOUT_MS); !deadline.aborted; await sleep(50)) {
    if (await inbox.isBeingDrained(chat.id)) continue;
    const lease = new ChatLease(inbox, chat.id, "import", deadline);
    await lease.take();
    const state = (await store.state(chat.id)) ?? (await store.newState(chat));
    const transaction = new ChatTransaction(store, bus, lease, { state, entries: await store.activePart(state) });
    // If the current session is empty, the import takes its number and it gets the next, so numbers stay chronological.
    const isUnused = state.session.lastSeq === 0 && state.session.number === state.sessions;
    const number = state.sessions + (isUnused ? 0 : 1);
    state.sessions++;
    if (isUnused) state.session.number = state.sessions;
    try {
      await transaction.commit();
    } catch (error) {
      if (error instanceof FenceLostError) continue;
      throw error;
    }
    await lease.release(Date.now());
    return number;
  }
  return undefined;
}

/** A session that is being imported. Its entries are written straight to archive files. */
type Draft = { number: number; outline: Outline; convert: (messages: TimedMessage[]) => Entry[] };

/** For each OpenClaw transcript, the time of the last event that was imported into this chat. */
export async function importedUpTo(store: ChatStore, chat: Chat): Promise<Map<string, number>> {
  const marks = ((await store.sessions(chat.id))?.sessions ?? []).flatMap(({ imported }) => imported ?? []);
  return new Map(marks.sort((a, b) => a.upTo - b.upTo).map(({ source, upTo }) => [source, upTo]));
}

/** Imports one transcript into one chat. Its sessions become visible together, at `finish`. */
export class SessionImporter {
  readonly #drafts: Draft[] = [];
  #upTo: number | undefined;
  #isStopped = false;

  /** `imported` says how much of the transcript earlier imports copied. */
  constructor(
    private readonly stores: Stores,
    private readonly target: TargetChat,
    readonly imported: NonNullable<Session["imported"]>,
  ) {}

  /** False if the chat was too busy. Later batches are then refused too, so that a repeat can resume without a gap. */
  async add(messages: TimedMessage[], opensSession: boolean): Promise<boolean> {
    const { stores, target } = this;
    if (opensSession && !this.#isStopped) {
      const number = await reserveSessionNumber(stores, target.chat);
      if (number === undefined) this.#isStopped = true;
      else this.#drafts.push({ number, outline: new Outline(), convert: createConverter(target) });
    }
    const draft = this.#drafts.at(-1);
    if (this.#isStopped || !draft) return false;
    const entries = draft.convert(messages);
    if (entries.length > 0) await writeArchive(stores.store.home.archive(target.chat.id), draft.number, entries);
    for (const entry of entries) draft.outline.add(entry);
    this.#upTo = messages.at(-1)?.storedAt;
    return true;
  }

  async finish(): Promise<void> {
    const imported = { ...this.imported, upTo: this.#upTo ?? this.imported.upTo };
    const sessions = this.#drafts.map(({ number, outline }) => ({
      ...outline.session(number, "OpenClaw: "),
      imported,
    }));
    await new MaintenanceStore(this.stores.bus.redis).addClosedSessions(this.target.chat.id, sessions);
  }
}

/** Discord knows a private chat by its channel, which only Discord can name for certain. */
export type DirectChannelOf = (userId: string) => Promise<string | undefined>;

export type Destination = Stores & { settings: Settings; directChannelOf: DirectChannelOf };

async function platformChatOf(origin: Origin, title: string, to: Destination): Promise<PlatformChat | undefined> {
  if (origin.platform === "terminal") return TERMINAL_CHAT;
  const { kind, id, thread } = origin;
  if (origin.platform === "telegram") {
    const chat =
      kind === "private"
        ? ({ id: Number(id), type: "private", first_name: title } as const)
        : ({ id: Number(id), type: "supergroup", title } as const);
    return telegramChatOf({ chat, ...(thread && { is_topic_message: true, message_thread_id: Number(thread) }) });
  }
  origin.platform satisfies "discord";
  const key = kind === "private" ? ((await to.directChannelOf(id)) ?? origin.directChannel) : (thread ?? id);
  const groupIds = kind === "private" ? [] : [...new Set([thread ?? id, id])];
  return key ? { key, kind, title, groupIds, address: { channel: key } } : undefined;
}

/** The chat that besom's bots will use for this origin's next message. */
export async function targetChatOf(origin: Origin, title: string, to: Destination): Promise<TargetChat | undefined> {
  const { bus, settings } = to;
  const { platform, id } = origin;
  const access = platform === "terminal" ? TERMINAL_ACCESS : settings.channels[platform];
  const platformChat = await platformChatOf(origin, title, to);
  if (!platformChat) return undefined;
  const chats = await InboundStore.open(bus.redis, { platform, descriptor: descriptorOf(platform), access });
  const chat = chats.chatOf(platformChat, { id, name: title });
  return { origin, chat, access, timeZone: settings.agents.defaults.userTimezone };
}

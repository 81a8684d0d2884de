// Adds closed sessions to a chat, even while besom runs. It reserves their numbers, writes their archive files, and
// only then lists them in Redis, so that a half-imported session is never visible.

import { setTimeout as sleep } from "node:timers/promises";
import { ChatLease, FenceLostError } from "../../../queue/lease.js";
import type { Chat } from "../../../queue/messages.js";
import { writeArchive } from "../../chat/archive.js";
import { Outline } from "../../chat/outline.js";
import type { Session } from "../../chat/state.js";
import type { ChatStore } from "../../chat/store/store.js";
import { ChatTransaction } from "../../chat/store/transaction.js";
import type { WorkerBus } from "../../chat/upkeep-jobs.js";
import type { Entry } from "../../context/entries.js";
import { MaintenanceStore } from "../store/maintenance.js";
import type { TimedMessage } from "./attribute.js";
import { createConverter, type TargetChat } from "./entries.js";

const BUSY_TIMEOUT_MS = 60_000;

export type Stores = { store: ChatStore; bus: WorkerBus };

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
class SessionDraft {
  readonly #convert: (messages: TimedMessage[]) => Entry[];
  readonly #outline = new Outline();

  constructor(
    readonly number: number,
    private readonly archive: string,
    target: TargetChat,
  ) {
    this.#convert = createConverter(target);
  }

  async append(messages: TimedMessage[]): Promise<void> {
    const entries = this.#convert(messages);
    if (entries.length > 0) await writeArchive(this.archive, this.number, entries);
    for (const entry of entries) this.#outline.add(entry);
  }

  get session(): Session {
    return this.#outline.session(this.number, "OpenClaw: ");
  }
}

/** For each OpenClaw transcript, the time of the last event that was imported into this chat. */
export async function importedUpTo(store: ChatStore, chat: Chat): Promise<Map<string, number>> {
  const marks = ((await store.sessions(chat.id))?.sessions ?? []).flatMap(({ imported }) => imported ?? []);
  return new Map(marks.sort((a, b) => a.upTo - b.upTo).map(({ source, upTo }) => [source, upTo]));
}

/** Imports one transcript into one chat. Its sessions become visible together, at `finish`. */
export class SessionImporter {
  readonly #drafts: SessionDraft[] = [];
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
      else this.#drafts.push(new SessionDraft(number, stores.store.home.archive(target.chat.id), target));
    }
    if (this.#isStopped) return false;
    await this.#drafts.at(-1)?.append(messages);
    this.#upTo = messages.at(-1)?.storedAt;
    return true;
  }

  async finish(): Promise<void> {
    const imported = { ...this.imported, upTo: this.#upTo ?? this.imported.upTo };
    const sessions = this.#drafts.map(({ session }) => ({ ...session, imported }));
    await new MaintenanceStore(this.stores.bus.redis).addClosedSessions(this.target.chat.id, sessions);
  }
}

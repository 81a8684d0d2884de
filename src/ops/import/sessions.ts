// Adds closed sessions to a chat, also while besom runs: first their numbers, then their files, and only then the sessions.

import { setTimeout as sleep } from "node:timers/promises";
import { fenceKey } from "../../../queue/keys.js";
import { ChatLease, FenceLostError } from "../../../queue/lease.js";
import type { Chat } from "../../../queue/messages.js";
import { isServed } from "../../../queue/signals.js";
import { writeArchive } from "../../chat/archive.js";
import { Outline } from "../../chat/outline.js";
import type { Session } from "../../chat/state.js";
import { sessionsKey } from "../../chat/store/keys.js";
import type { ChatStore } from "../../chat/store/store.js";
import { ChatTransaction } from "../../chat/store/transaction.js";
import type { WorkerBus } from "../../chat/upkeep-jobs.js";
import type { Entry } from "../../context/entries.js";
import type { Said } from "./attribute.js";
import { converter, type Setting } from "./entries.js";

const PATIENCE_MS = 60_000;

export type Stores = { store: ChatStore; bus: WorkerBus };

/** Resolves to a new number, or to undefined if the chat stays busy. It never cuts a turn short. */
async function reserve({ store, bus }: Stores, chat: Chat): Promise<number | undefined> {
  const { redis } = bus;
  const inbox = bus.lane("inbox");
  for (const patience = AbortSignal.timeout(PATIENCE_MS); !patience.aborted; await sleep(50)) {
    if ((await redis.exists(fenceKey(chat.id, inbox.name))) && (await isServed(redis))) continue;
    const lease = new ChatLease(inbox, chat.id, "import", patience);
    await lease.take();
    const state = (await store.state(chat.id)) ?? (await store.newState(chat));
    const open = new ChatTransaction(store, bus, lease, { state, entries: await store.activePart(state) });
    // A session in which nothing has been said yet moves up, so that the numbers follow time.
    const isUnused = state.session.lastSeq === 0 && state.session.number === state.sessions;
    const number = state.sessions + (isUnused ? 0 : 1);
    state.sessions++;
    if (isUnused) state.session.number = state.sessions;
    try {
      await open.commit();
    } catch (error) {
      if (error instanceof FenceLostError) continue;
      throw error;
    }
    await lease.release(Date.now());
    return number;
  }
  return undefined;
}

/** A closed session in the making, whose entries go straight to files. */
class Draft {
  readonly #convert: (messages: Said[]) => Entry[];
  readonly #outline = new Outline();

  constructor(
    readonly number: number,
    private readonly archive: string,
    setting: Setting,
  ) {
    this.#convert = converter(setting);
  }

  async append(messages: Said[]): Promise<void> {
    const entries = this.#convert(messages);
    if (entries.length > 0) await writeArchive(this.archive, this.number, entries);
    for (const entry of entries) this.#outline.add(entry);
  }

  get session(): Session {
    return this.#outline.session(this.number, "OpenClaw: ");
  }
}

/** For each transcript, the time of the last event that the chat has from it. */
export async function importedUpTo(store: ChatStore, chat: Chat): Promise<Map<string, number>> {
  const marks = ((await store.sessions(chat.id))?.sessions ?? []).flatMap(({ imported }) => imported ?? []);
  return new Map(marks.sort((a, b) => a.upTo - b.upTo).map(({ source, upTo }) => [source, upTo]));
}

/** The sessions that one transcript adds to one chat. They appear together, at `finish`. */
export class Arrival {
  readonly #drafts: Draft[] = [];
  #upTo: number | undefined;
  #isStopped = false;

  /** `imported` says how much of the transcript the chat had before. */
  constructor(
    private readonly stores: Stores,
    private readonly setting: Setting,
    readonly imported: NonNullable<Session["imported"]>,
  ) {}

  /** False means that the chat was too busy. Nothing more is taken then, so that a repeat goes on from there. */
  async add(messages: Said[], opensSession: boolean): Promise<boolean> {
    const { stores, setting } = this;
    if (opensSession && !this.#isStopped) {
      const number = await reserve(stores, setting.chat);
      if (number === undefined) this.#isStopped = true;
      else this.#drafts.push(new Draft(number, stores.store.home.archive(setting.chat.id), setting));
    }
    if (this.#isStopped) return false;
    await this.#drafts.at(-1)?.append(messages);
    this.#upTo = messages.at(-1)?.storedAt;
    return true;
  }

  async finish(): Promise<void> {
    const imported = { ...this.imported, upTo: this.#upTo };
    const rows = this.#drafts.flatMap(({ session }) => [session.number, JSON.stringify({ ...session, imported })]);
    if (rows.length > 0) await this.stores.bus.redis.hset(sessionsKey(this.setting.chat.id), ...rows);
  }
}

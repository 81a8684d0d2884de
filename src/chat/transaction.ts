import type { Bus } from "../../queue/bus.js";
import type { ChatLease, Guard } from "../../queue/lease.js";
import type { Address } from "../../queue/messages.js";
import { observe } from "../context/economy/cache-stats.js";
import type { Entry, EntryBody, UserMessage } from "../context/entries.js";
import { buildView, type View } from "../context/view.js";
import { Batch, type Post } from "./batch.js";
import { CHATS_KEY, logKey, sessionsKey, stateKey } from "./keys.js";
import { OVERHEARD } from "./port.js";
import type { ChatState, Session } from "./state.js";
import { type ChatStore, serialize } from "./store.js";
import type { InboxItem } from "./upkeep-jobs.js";

/** A chat in the hands of its one writer. Changes show here at once, and are stored together by `commit`. */
export class OpenChat<Item = unknown> extends Batch<Item> {
  state: ChatState;
  #entries: readonly Entry[];
  #view: View | undefined;
  #committed: { state: string; entries: readonly Entry[] };
  #isListed: boolean;

  constructor(
    readonly store: ChatStore,
    bus: Bus,
    lease: ChatLease<Item>,
    { state, entries }: { state: ChatState; entries: readonly Entry[] },
  ) {
    super(bus, lease);
    this.state = state;
    this.#entries = entries;
    this.#committed = { state: JSON.stringify(state), entries };
    this.#isListed = state.session.lastSeq > 0;
  }

  get id(): string {
    return this.lease.chatId;
  }

  get entries(): readonly Entry[] {
    return this.#entries;
  }

  get view(): View {
    this.#view ??= buildView(this.#entries);
    return this.#view;
  }

  append(body: EntryBody, at = Date.now()): Entry {
    const { session } = this.state;
    const entry: Entry = { ...body, seq: ++session.lastSeq, at };
    session.updatedAt = at;
    this.#add(session.number, entry);
    this.#show([...this.#entries, entry]);
    return entry;
  }

  overhear(body: UserMessage, at: number): void {
    this.#add(OVERHEARD, { ...body, seq: ++this.state.overheard.lastSeq, at });
  }

  /** Moves the start of the active part. `earlier` are the entries from there up to the present start. */
  activateFrom(seq: number, earlier: readonly Entry[] = []): void {
    this.state.session.activeFrom = seq;
    this.#show([...earlier, ...this.#entries.filter((entry) => entry.seq >= seq)]);
  }

  /** Closes the present session, and goes on with another, whose active part is `entries`. */
  switchTo(session: Session, entries: readonly Entry[]): void {
    const { state } = this;
    const closed = state.session;
    if (closed.lastSeq) this.write(["HSET", sessionsKey(this.id), closed.number, JSON.stringify(closed)]);
    this.write(["HDEL", sessionsKey(this.id), session.number]);
    state.unarchived = state.unarchived.filter((number) => number !== session.number);
    if (closed.archivedSeq < closed.lastSeq) state.unarchived.push(closed.number);
    state.sessions = Math.max(state.sessions, session.number);
    state.session = session;
    state.suspended = state.notice = undefined;
    state.cacheStats = observe(state.cacheStats, { kind: "edit" });
    state.overheard.joinedSeq = state.overheard.lastSeq;
    this.#show(entries);
  }

  say(address: Address, post: Post): void {
    this.post(this.state.chat.platform, address, post);
  }

  override discard(): void {
    super.discard();
    this.state = JSON.parse(this.#committed.state);
    this.#show(this.#committed.entries);
  }

  /** If the guard refuses, `state` is again what was last stored. */
  override async commit(guard?: Guard): Promise<boolean> {
    const next = { state: JSON.stringify(this.state), entries: this.#entries };
    this.write(["SET", stateKey(this.id), next.state]);
    if (!this.#isListed) this.write(["SADD", CHATS_KEY, this.id]);
    if (!(await super.commit(guard))) {
      this.discard();
      return false;
    }
    this.#isListed = true;
    this.#committed = next;
    this.store.remember(this.state, next.entries);
    return true;
  }

  #add(session: number, entry: Entry): void {
    this.write(["XADD", logKey(this.id, session), `${entry.seq}-0`, "entry", serialize(entry)]);
  }

  #show(entries: readonly Entry[]): void {
    this.#entries = entries;
    this.#view = undefined;
  }
}

export type WrittenChat = OpenChat<InboxItem>;

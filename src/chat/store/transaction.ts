import { excerptsKey } from "../../../bots/store/excerpts.js";
import type { ChatLease } from "../../../queue/lease.js";
import type { Address } from "../../../queue/messages.js";
import { observe } from "../../context/economy/cache-stats.js";
import type { Entry, EntryBody, UserMessage } from "../../context/entries.js";
import { buildView, extendView, type View } from "../../context/view.js";
import { type ChatState, type Log, type Session, stateSchema, type Turn } from "../state.js";
import { OVERHEARD } from "../transcripts.js";
import type { InboxItem, WorkerBus } from "../upkeep-jobs.js";
import { Batch, type Post } from "./batch.js";
import { CHATS_KEY, deadLettersKey, heartbeatSaidKey, logKey, sessionsKey, stateKey } from "./keys.js";
import { type ChatStore, serialize } from "./store.js";

const KEPT_DEAD_LETTERS = 50;

/** A message that was given up on. */
export type DeadLetter = { at: number; from: string; text: string };

/** A step's changes to a chat. They show here at once, and `commit` stores them together. */
export class ChatTransaction extends Batch<InboxItem> {
  state: ChatState;
  #entries: readonly Entry[];
  #view: View | undefined;
  #committed: { state: string; entries: readonly Entry[] };
  #isListed: boolean;

  constructor(
    readonly store: ChatStore,
    bus: WorkerBus,
    lease: ChatLease<InboxItem>,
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

  get workspace(): string {
    return this.store.home.workspace(this.state.chat);
  }

  get mediaFolder(): string {
    return this.store.home.media(this.id);
  }

  /** For the steps of a turn. */
  get turn(): Turn {
    if (!this.state.turn) throw new Error("No turn is open.");
    return this.state.turn;
  }

  /** The session's active part. The text of pruned results may be omitted until `loadPruned` is called. */
  get entries(): readonly Entry[] {
    return this.#entries;
  }

  get view(): View {
    this.#view ??= buildView(this.#entries);
    return this.#view;
  }

  override get hasChanges(): boolean {
    return super.hasChanges || JSON.stringify(this.state) !== this.#committed.state;
  }

  async loadPruned(): Promise<void> {
    this.#show(await this.store.withPrunedText(this.id, this.state.session.number, this.#entries));
  }

  append(body: EntryBody, at = Date.now()): void {
    const { session } = this.state;
    // A spread would give each entry its own hidden class on Node 20, which slows every pass over the history.
    const entry: Entry = Object.assign({}, body, { seq: ++session.lastSeq, at });
    session.updatedAt = at;
    this.state.unarchivedChars = (this.state.unarchivedChars ?? 0) + this.#store(session.number, entry);
    this.#entries = [...this.#entries, entry];
    this.#view &&= extendView(this.#view, this.#entries);
  }

  /** Appends an entry that changes what earlier requests held. */
  appendEdit(body: EntryBody): void {
    this.append(body);
    this.markCacheCold();
  }

  markCacheCold(): void {
    this.state.cacheStats = observe(this.state.cacheStats, { kind: "edit" });
  }

  overhear(body: UserMessage, at: number): void {
    this.#store(OVERHEARD, { ...body, seq: ++this.state.overheard.lastSeq, at });
  }

  /** Moves the start of the active part. `earlier` are the entries from there up to the present start. */
  activateFrom(seq: number, earlier: readonly Entry[] = []): void {
    this.state.session.activeFrom = seq;
    this.#show([...earlier, ...this.#entries.filter((entry) => entry.seq >= seq)]);
  }

  /** Closes the present session, drops its turn, and goes on with `session`, whose active part is `entries`. */
  switchTo(session: Session, entries: readonly Entry[]): void {
    const { state } = this;
    const closed = state.session;
    if (closed.lastSeq) this.saveClosed(closed);
    this.write(["HDEL", sessionsKey(this.id), session.number]);
    state.unarchived = state.unarchived.filter((number) => number !== session.number);
    if (closed.archivedSeq < closed.lastSeq) state.unarchived.push(closed.number);
    state.sessions = Math.max(state.sessions, session.number);
    state.session = session;
    state.turn = state.notice = state.unarchivedChars = undefined;
    state.overheard.joinedSeq = state.overheard.lastSeq;
    this.markCacheCold();
    this.#show(entries);
  }

  saveClosed(session: Session): void {
    this.write(["HSET", sessionsKey(this.id), session.number, JSON.stringify(session)]);
  }

  /** Takes a log's entries out of Redis: all of them, or those that `log` says are in files. */
  trimLog(session: number, log?: Log): void {
    const stream = logKey(this.id, session);
    const keepsSome = log && log.archivedSeq < log.lastSeq;
    this.write(keepsSome ? ["XTRIM", stream, "MINID", log.archivedSeq + 1] : ["UNLINK", stream]);
    if (!log) this.state.unarchived = this.state.unarchived.filter((number) => number !== session);
  }

  /** Removes a closed session from Redis, with all that may quote it: dead letters, excerpts, the heartbeat's last words. */
  deleteSession(number: number): void {
    this.trimLog(number);
    this.deleteExcerpts();
    this.write(["HDEL", sessionsKey(this.id), number], ["UNLINK", deadLettersKey(this.id), heartbeatSaidKey(this.id)]);
  }

  /** Deletes what is kept of the latest messages beside the transcript: their excerpts, and live locations. */
  deleteExcerpts(): void {
    this.state.moves = undefined;
    this.write(["UNLINK", excerptsKey(this.id)]);
  }

  addDeadLetter(letter: DeadLetter): void {
    const key = deadLettersKey(this.id);
    this.write(["LPUSH", key, JSON.stringify(letter)], ["LTRIM", key, 0, KEPT_DEAD_LETTERS - 1]);
  }

  /** Does nothing if a heartbeat is due already. */
  startHeartbeats(at: number): void {
    this.write(["ZADD", this.bus.lane("heartbeat").dueKey, "NX", at, this.id]);
  }

  say(address: Address, post: Post): void {
    this.post(this.state.chat.platform, address, post);
  }

  override discard(): void {
    super.discard();
    this.state = JSON.parse(this.#committed.state);
    this.#show(this.#committed.entries);
  }

  /** If a `/stop` refuses it, `state` is again what was last stored. */
  override async commit(order?: number): Promise<boolean> {
    // State that could not be read back would stop the chat for good.
    stateSchema.parse(this.state);
    const next = { state: JSON.stringify(this.state), entries: this.#entries };
    this.write(["SET", stateKey(this.id), next.state]);
    if (!this.#isListed) this.write(["SADD", CHATS_KEY, this.id]);
    if (!(await super.commit(order))) {
      this.discard();
      return false;
    }
    this.#isListed = true;
    this.#committed = next;
    this.store.cache(this.state, next.entries);
    return true;
  }

  /** Returns the entry's size. */
  #store(session: number, entry: Entry): number {
    const json = serialize(entry);
    this.write(["XADD", logKey(this.id, session), `${entry.seq}-0`, "entry", json]);
    return json.length;
  }

  #show(entries: readonly Entry[]): void {
    this.#entries = entries;
    this.#view = undefined;
  }
}

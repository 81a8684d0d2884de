// Hands updates to the host. One that cannot be stored at once (part of an album or paste, a download, or whatever
// waits behind those) is parked in Redis instead, so that it can be confirmed and the next poll need not wait for it.
import { setMaxListeners } from "node:events";
import type { Update } from "grammy/types";
import type { AdapterHost, PlatformEvent } from "../port/host.js";
import { joined, type MessageEvent } from "./events.js";

/** Clients cut a long paste into parts of about 4,096 characters. */
const PASTE_PART_CHARACTERS = 4000;
/** How long to wait for a further part. Neither has an end marker. */
const QUIET_MS = { album: 800, paste: 1500 };
const MOST_PARTS = { album: 10, paste: 100 };
const PARKED = "parked:";

type Part = { event: MessageEvent; parked: Promise<string> };
type Gathering = { album: string | undefined; date: number; parts: [Part, ...Part[]]; timer?: NodeJS.Timeout };

/** After any failure a reception is over. The next one starts from what is parked and what is unconfirmed. */
export class UpdateBuffer {
  readonly #over = new AbortController();
  /** By place and author. */
  readonly #gatherings = new Map<string, Gathering>();
  /** For each place, how many of its parked events the host is working on. */
  readonly #slow = new Map<string, number>();
  readonly #resumed = new Set<number>();

  constructor(
    private readonly host: AdapterHost,
    private readonly read: (update: Update) => Promise<PlatformEvent | undefined>,
  ) {
    setMaxListeners(0, this.signal);
  }

  /** Aborted, with the reason, when it is over. */
  get signal(): AbortSignal {
    return this.#over.signal;
  }

  end(reason?: unknown): void {
    this.#over.abort(reason);
    for (const { timer } of this.#gatherings.values()) clearTimeout(timer);
  }

  /** Takes up what an earlier reception left parked. */
  async resume(): Promise<void> {
    const entries = Object.entries(await this.host.storage.all()).filter(([name]) => name.startsWith(PARKED));
    const updates = entries.map(([, text]): Update => JSON.parse(text)).sort((a, b) => a.update_id - b.update_id);
    for (const update of updates) {
      this.#resumed.add(update.update_id);
      const event = await this.read(update);
      const name = PARKED + update.update_id;
      if (event) this.#lease(update, event, Promise.resolve(name));
      else await this.host.storage.remove([name]);
    }
  }

  /** Resolves once every update is stored, parked or refused, and so may be confirmed. */
  async take(updates: Update[]): Promise<void> {
    const safe: Promise<unknown>[] = [];
    for (const update of updates) {
      if (this.#resumed.delete(update.update_id)) continue;
      const event = await this.read(update);
      const isParked =
        event && this.#mustWait(update, event) && (await this.host.admits(event.platformChat, event.author));
      this.signal.throwIfAborted();
      if (!event) continue;
      const stored = isParked ? this.#park(update, event) : this.host.receive(event);
      const failed = (error: unknown) => {
        // Only an event that is offered lets the host tell its sender that the storage is full.
        this.#finish(speakerOf(event));
        this.end(error);
      };
      safe.push(stored.catch(failed));
    }
    await Promise.all(safe);
    this.signal.throwIfAborted();
  }

  #mustWait(update: Update, event: PlatformEvent): boolean {
    if (this.#slow.has(event.platformChat.key) || this.#gatherings.has(speakerOf(event))) return true;
    if (event.kind !== "message") return false;
    return (
      hasMoreParts(update) || (event.files.length > 0 && (event.addressed || event.platformChat.kind === "private"))
    );
  }

  #park(update: Update, event: PlatformEvent): Promise<string> {
    const name = PARKED + update.update_id;
    const parked = this.host.storage.set(name, JSON.stringify(update)).then(() => name);
    this.#lease(update, event, parked);
    return parked;
  }

  #lease(update: Update, event: PlatformEvent, parked: Promise<string>): void {
    const speaker = speakerOf(event);
    const open = this.#gatherings.get(speaker);
    const continues = open && isNextPart(open, update);
    if (!continues) this.#finish(speaker);
    if (event.kind !== "message" || !update.message || !(continues || hasMoreParts(update))) {
      return void this.#offer(event, [parked]);
    }

    const { media_group_id: album, date } = update.message;
    const gathering: Gathering = continues ? open : { album, date, parts: [{ event, parked }] };
    if (continues) gathering.parts.push({ event, parked });
    gathering.date = date;
    this.#gatherings.set(speaker, gathering);
    const kind = album ? "album" : "paste";
    clearTimeout(gathering.timer);
    if (!hasMoreParts(update) || gathering.parts.length === MOST_PARTS[kind]) this.#finish(speaker);
    else gathering.timer = setTimeout(() => this.#finish(speaker), QUIET_MS[kind]);
  }

  #finish(speaker: string): void {
    const gathering = this.#gatherings.get(speaker);
    if (!gathering || this.signal.aborted) return;
    this.#gatherings.delete(speaker);
    clearTimeout(gathering.timer);
    const [first, ...rest] = gathering.parts;
    const parked = gathering.parts.map((part) => part.parked);
    void this.#offer(joined([first.event, ...rest.map((part) => part.event)]), parked);
  }

  async #offer(event: PlatformEvent, parked: Promise<string>[]): Promise<void> {
    const { key } = event.platformChat;
    this.#slow.set(key, (this.#slow.get(key) ?? 0) + 1);
    try {
      const [names] = await Promise.all([Promise.all(parked), this.host.receive(event)]);
      await this.host.storage.remove(names);
    } catch (error) {
      this.end(error);
    }
    const left = (this.#slow.get(key) ?? 0) - 1;
    if (left > 0) this.#slow.set(key, left);
    else this.#slow.delete(key);
  }
}

const speakerOf = ({ platformChat, author }: PlatformEvent): string => `${platformChat.key} ${author.id}`;

const hasMoreParts = ({ message }: Update): boolean =>
  message?.media_group_id !== undefined || (message?.text?.length ?? 0) >= PASTE_PART_CHARACTERS;

function isNextPart(gathering: Gathering, { message }: Update): boolean {
  if (!message || message.media_group_id !== gathering.album) return false;
  if (gathering.album) return true;
  // After downtime, messages that were sent hours apart come in one poll.
  const soonAfter = message.date - gathering.date <= 5;
  const forwarded = message.forward_origin !== undefined;
  const sameSource = forwarded === (gathering.parts[0].event.forwardedFrom !== undefined);
  return soonAfter && sameSource && message.text !== undefined && !/^\s*\/\w+(@\w+)?(\s|$)/.test(message.text);
}

// Passes updates to the host. Some cannot be stored at once: parts of an album or paste, downloads, and whatever
// follows them. Those are parked in Redis, so that they can be confirmed to Telegram and polling can go on.
import { setMaxListeners } from "node:events";
import type { Update } from "grammy/types";
import { allFilesOf } from "../port/events.js";
import type { AdapterHost, MessageEvent, PlatformEvent } from "../port/host.js";
import { joined } from "./events.js";

/** Clients cut a long paste into parts of about 4,096 characters. */
const PASTE_PART_CHARACTERS = 4000;
/** How long to wait for a further part. Neither has an end marker. */
const QUIET_MS = { album: 800, paste: 1500 };
const MOST_PARTS = { album: 10, paste: 100 };
const PARKED = "parked:";

type Part = { event: MessageEvent; parked: Promise<string> };
type PartGroup = { album: string | undefined; date: number; parts: [Part, ...Part[]]; timer?: NodeJS.Timeout };

/** Any failure ends the buffer. The next one starts from the parked updates and those that Telegram sends again. */
export class UpdateBuffer {
  readonly #over = new AbortController();
  /** Albums and pastes that may still get more parts, by chat and author. */
  readonly #groups = new Map<string, PartGroup>();
  /** For each chat, how many of its parked events the host is still storing. */
  readonly #slow = new Map<string, number>();
  readonly #resumed = new Set<number>();

  constructor(
    private readonly host: AdapterHost,
    private readonly read: (update: Update) => Promise<PlatformEvent | undefined>,
  ) {
    setMaxListeners(0, this.signal);
  }

  /** Aborted, with the reason, when the buffer has ended. */
  get signal(): AbortSignal {
    return this.#over.signal;
  }

  end(reason?: unknown): void {
    this.#over.abort(reason);
    for (const { timer } of this.#groups.values()) clearTimeout(timer);
  }

  /** Continues with the updates that an earlier buffer left parked. */
  async resume(): Promise<void> {
    const entries = Object.entries(await this.host.storage.all()).filter(([name]) => name.startsWith(PARKED));
    const updates = entries.map(([, text]): Update => JSON.parse(text)).sort((a, b) => a.update_id - b.update_id);
    for (const update of updates) {
      this.#resumed.add(update.update_id);
      const event = await this.read(update);
      const name = PARKED + update.update_id;
      if (event) this.#handleParked(update, event, Promise.resolve(name));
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
        // Pass the gathered parts to the host first, or it could not tell their sender that the storage is full.
        this.#finish(speakerOf(event));
        this.end(error);
      };
      safe.push(stored.catch(failed));
    }
    await Promise.all(safe);
    this.signal.throwIfAborted();
  }

  #mustWait(update: Update, event: PlatformEvent): boolean {
    if (this.#slow.has(event.platformChat.key) || this.#groups.has(speakerOf(event))) return true;
    return hasMoreParts(update) || (allFilesOf(event).length > 0 && this.host.isAddressed(event));
  }

  #park(update: Update, event: PlatformEvent): Promise<string> {
    const name = PARKED + update.update_id;
    const parked = this.host.storage.set(name, JSON.stringify(update)).then(() => name);
    this.#handleParked(update, event, parked);
    return parked;
  }

  #handleParked(update: Update, event: PlatformEvent, parked: Promise<string>): void {
    // A reaction or a move can come in the middle of an album, and must not end it.
    if (event.kind === "message" && (event.reactsTo || event.isMove)) return void this.#offer(event, [parked]);
    const speaker = speakerOf(event);
    const open = this.#groups.get(speaker);
    const continues = open && isNextPart(open, update);
    if (!continues) this.#finish(speaker);
    if (event.kind !== "message" || !update.message || !(continues || hasMoreParts(update))) {
      return void this.#offer(event, [parked]);
    }

    const { media_group_id: album, date } = update.message;
    const group: PartGroup = continues ? open : { album, date, parts: [{ event, parked }] };
    if (continues) group.parts.push({ event, parked });
    group.date = date;
    this.#groups.set(speaker, group);
    const kind = album ? "album" : "paste";
    clearTimeout(group.timer);
    if (!hasMoreParts(update) || group.parts.length === MOST_PARTS[kind]) this.#finish(speaker);
    else group.timer = setTimeout(() => this.#finish(speaker), QUIET_MS[kind]);
  }

  #finish(speaker: string): void {
    const group = this.#groups.get(speaker);
    if (!group || this.signal.aborted) return;
    this.#groups.delete(speaker);
    clearTimeout(group.timer);
    const [first, ...rest] = group.parts;
    const parked = group.parts.map((part) => part.parked);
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

function isNextPart(group: PartGroup, { message }: Update): boolean {
  if (!message || message.media_group_id !== group.album) return false;
  if (group.album) return true;
  // After downtime, messages that were sent hours apart come in one poll.
  const soonAfter = message.date - group.date <= 5;
  const forwarded = message.forward_origin !== undefined;
  const sameSource = forwarded === (group.parts[0].event.forwardedFrom !== undefined);
  return soonAfter && sameSource && message.text !== undefined && !/^\s*\/\w+(@\w+)?(\s|$)/.test(message.text);
}

// Takes an adapter's events: checks the sender, downloads attachments, and stores each event in its chat's lane.
import type { Logger } from "pino";
import { isStorageFull } from "../../../common/errors.js";
import type { Lane } from "../../../queue/lane.js";
import type { Guard } from "../../../queue/lease.js";
import type { Attachment, Chat, CommandSpec, Inbound, Quote, Sender } from "../../../queue/messages.js";
import { allFilesOf } from "../../port/events.js";
import {
  type AdapterHost,
  type AdapterStorage,
  type Alerts,
  ANONYMOUS,
  type Author,
  type Files,
  type PlatformChat,
  type PlatformEvent,
  type RemoteQuote,
} from "../../port/host.js";
import { LIMITS, type Refusal } from "../../port/limits.js";
import { AdmissionStore } from "../../store/admissions.js";
import { ExcerptStore } from "../../store/excerpts.js";
import { PeopleStore } from "../../store/people.js";
import type { PlatformDeps } from "../deps.js";
import { download, unreadable } from "./downloads.js";
import { excerptsOf, quotesFor, targetOf } from "./references.js";
import { RejectionNotifier } from "./rejections.js";
import { isAnsweredBySettings, isExplicit, type Route, routeOf } from "./route.js";
import type { InboundStore } from "./store.js";

const FULL_TOPIC = "inbox-full";
const FULL_ALERT =
  "Redis has run out of memory or disk space, so besom cannot take new messages. Raise maxmemory or free some space; nothing that is stored is harmed.";

/** Well under the number of ids that a lane remembers, so that a repeated batch is recognised in full. */
const BATCH_EVENTS = 100;

type RoutedEvent = { event: PlatformEvent; route: Exclude<Route, { kind: "ignore" }>; chat: Chat; addressed: boolean };
type AdmittedEvent = RoutedEvent & { sender: Sender };
/** One chat's events that are being stored. `openBatch` has not started yet, so more events can join it. */
type PendingEvents = { last: Promise<void>; downloads: number; openBatch?: RoutedEvent[] };

export class Receiver implements AdapterHost {
  readonly commands: readonly CommandSpec[];
  readonly log: Logger;
  readonly alerts: Alerts;
  readonly storage: AdapterStorage;
  readonly #admissions: AdmissionStore;
  readonly #excerpts: ExcerptStore;
  readonly #people: PeopleStore;
  readonly #rejections: RejectionNotifier;
  readonly #pending = new Map<string, PendingEvents>();
  /** True at first, since an earlier process may have raised the alert. */
  #maybeFull = true;

  constructor(
    private readonly deps: PlatformDeps,
    private readonly store: InboundStore,
    private readonly botName: string,
    readonly connection: AdapterHost["connection"],
    /** Stops a replaced leader from storing old events that its successor has already stored. */
    private readonly guard: Guard,
    private readonly signal: AbortSignal,
  ) {
    this.commands = deps.commands;
    this.log = deps.log;
    this.alerts = deps.alerts;
    this.storage = store.adapterStorage((error) => this.#failed(error));
    this.#admissions = new AdmissionStore(deps.bus.redis);
    this.#excerpts = new ExcerptStore(deps.bus.redis);
    this.#people = new PeopleStore(deps.bus.redis);
    this.#rejections = new RejectionNotifier(deps, this.#admissions, signal);
  }

  async receive(event: PlatformEvent): Promise<void> {
    const routed = this.#route(event);
    if (!routed) return this.#rejections.settle(event);
    const { route, chat } = routed;
    const pending = this.#pending.get(chat.id) ?? { last: Promise.resolve(), downloads: 0 };
    // A control command such as /stop must not wait behind a download.
    if (laneOf(route) === "control" && pending.downloads > 0) return this.#admit([routed]);

    const downloads = route.kind === "message" && routed.addressed && allFilesOf(event).length > 0 ? 1 : 0;
    const { openBatch } = pending;
    const hasRoom = openBatch && openBatch.length < BATCH_EVENTS;
    if (hasRoom && !downloads && openBatch.every((each) => laneOf(each.route) === laneOf(route))) {
      openBatch.push(routed);
      return pending.last;
    }

    const batch = [routed];
    pending.openBatch = downloads ? undefined : batch;
    // If a batch fails, so do those behind it, and the adapter offers them all again in order.
    const stored = pending.last.then(() => {
      if (pending.openBatch === batch) pending.openBatch = undefined;
      return this.#admit(batch);
    });
    pending.last = stored;
    pending.downloads += downloads;
    this.#pending.set(chat.id, pending);
    try {
      await stored;
    } finally {
      pending.downloads -= downloads;
      if (pending.last === stored) this.#pending.delete(chat.id);
    }
  }

  async admits(platformChat: PlatformChat, author: Author): Promise<boolean> {
    return (await this.#senderOf(author, this.store.chatOf(platformChat, author))) !== undefined;
  }

  isAddressed(event: PlatformEvent): boolean {
    return this.#route(event)?.addressed ?? false;
  }

  async users(): Promise<string[]> {
    const { adapter, access } = this.deps;
    const prefix = `${adapter.platform}:`;
    const paired = (await this.#admissions.admitted()).filter(({ kind }) => kind === "user").map(({ id }) => id);
    const ownIds = paired.filter((id) => id.startsWith(prefix)).map((id) => id.slice(prefix.length));
    return [...access.owners, ...access.allowFrom, ...ownIds];
  }

  async moved(from: PlatformChat, to: PlatformChat): Promise<void> {
    const chat = this.store.chatOf(from);
    if (!(await this.#admissions.admitsGroup(chat, this.deps.access))) return;
    await this.store.move(from, to);
    this.log.info({ chat: chat.id, from: from.key, to: to.key }, "a group has moved");
  }

  /** Undefined for a command to another bot. */
  #route(event: PlatformEvent): RoutedEvent | undefined {
    const route = routeOf(event, this.botName, this.commands);
    if (route.kind === "ignore") return undefined;
    const chat = this.store.chatOf(event.platformChat, event.author);
    return { event, route, chat, addressed: isExplicit(route) || isAnsweredBySettings(event, chat, this.deps.access) };
  }

  async #senderOf(author: Author, chat: Chat): Promise<Sender | undefined> {
    const id = `${chat.platform}:${author.id ?? ANONYMOUS}`;
    const role = await this.#admissions.roleOf({ id }, chat, this.deps.access);
    return role && { id, name: author.name, role };
  }

  /** All the events belong to one chat and one lane. */
  async #admit(batch: RoutedEvent[]): Promise<void> {
    this.signal.throwIfAborted();
    const senders = await Promise.all(batch.map(({ event, chat }) => this.#senderOf(event.author, chat)));
    const admitted: AdmittedEvent[] = [];
    for (const [index, routed] of batch.entries()) {
      const sender = senders[index];
      if (sender) admitted.push({ ...routed, sender });
      else if (isExplicit(routed.route)) await this.#rejections.notifyStranger(routed.event);
    }
    try {
      const refusals = await this.#push(await this.#dropFalseEdits(admitted.filter((each) => !isTooLong(each))));
      for (const each of admitted) this.#respond(each, isTooLong(each) ? "size" : refusals.get(each));
    } catch (error) {
      if (isStorageFull(error)) for (const each of admitted) this.#respond(each, "storage");
      this.#failed(error);
    }
  }

  /** Drops edits that changed nothing. An edit of an unknown message is only context, so no old request runs again. */
  async #dropFalseEdits(admitted: AdmittedEvent[]): Promise<AdmittedEvent[]> {
    const [first] = admitted;
    if (!first) return [];
    const changes = await this.store.changesOf(first.chat.id, admitted);
    return admitted.flatMap((each, index) => {
      if (changes[index] === "unchanged") return [];
      if (changes[index] === "textOnly") return { ...each, event: { ...each.event, files: [] } };
      return changes[index] === "unknown" ? { ...each, addressed: false } : each;
    });
  }

  #respond({ event, chat, sender, addressed }: AdmittedEvent, refusal: Refusal | undefined): void {
    if (refusal) this.#rejections.refuse(event, chat, sender, refusal, addressed);
    else this.#rejections.accepted(chat, sender);
  }

  /** The backlog limit that applies to an event, and what its sender is told if it is reached. */
  #limitFor({ event, route, sender, addressed }: AdmittedEvent): { backlogLimit: number; refusal: Refusal } {
    const lane = laneOf(route);
    return addressed && lane === "inbox" && this.#rejections.isOverRate(sender, event.at)
      ? { backlogLimit: LIMITS.unansweredPerMinute, refusal: "rate" }
      : { backlogLimit: LIMITS.backlog[lane], refusal: "backlog" };
  }

  /** Resolves to the events that a backlog limit refused. */
  async #push(admitted: AdmittedEvent[]): Promise<Map<AdmittedEvent, Refusal>> {
    const [first] = admitted;
    if (!first) return new Map();
    const events = admitted.map(({ event }) => event);
    const excerpts = events.some(targetOf) ? await this.#excerpts.all(first.chat.id) : [];
    const targets = quotesFor(events, excerpts, this.botName);
    const pushOf = async (from: AdmittedEvent, index: number) => {
      const limit = this.#limitFor(from);
      return { from, id: from.event.id, ...limit, item: await this.#inbound(from, targets[index]) };
    };
    const pushes = await Promise.all(admitted.map(pushOf));
    const lane: Lane<Inbound> = this.deps.bus.lane(laneOf(first.route));
    // Sent together, so that they share one sync to disk. People go first, since the turn may look for them.
    const [, outcomes] = await Promise.all([
      this.#people.add(first.chat, events.flatMap(peopleIn)),
      lane.pushAll(first.chat.id, pushes, this.guard),
      this.store.addVersions(first.chat.id, admitted),
      this.#excerpts.add(first.chat.id, events.flatMap(excerptsOf)),
    ]);
    if (outcomes.includes("stored") && this.#maybeFull) {
      this.#maybeFull = false;
      void this.alerts.clear(FULL_TOPIC);
    }
    return new Map(pushes.filter((_, index) => outcomes[index] === "full").map(({ from, refusal }) => [from, refusal]));
  }

  /** `target` is the message that the event reacts to or edits. */
  async #inbound(admitted: AdmittedEvent, target: Quote | undefined): Promise<Inbound> {
    const { event, route, chat, sender, addressed } = admitted;
    const received = { id: event.id, chat, sender, address: event.address, at: event.at };
    const given = event.kind === "message" ? event.quote : undefined;
    if (route.kind === "command") {
      const quote = given && { author: given.author, text: given.selected ?? given.text, by: given.by };
      return { ...received, kind: "command", name: route.name, argument: route.argument, quote };
    }
    if (event.kind === "press") return { ...received, kind: "press", action: event.action };
    const { text, forwardedFrom, edited, isMove } = event;
    const message = { ...received, kind: "message", text, addressed, forwardedFrom, edited, isMove } as const;
    if (event.reactsTo) {
      return { ...message, text: target ? text : `${text} [to an older message]`, attachments: [], quote: target };
    }
    const thread = addressed ? event.thread : undefined;
    const [attachments, quote, starter] = await Promise.all([
      this.#download(admitted, event.files, event.id),
      this.#quote(admitted, given, `${event.id}:quote`),
      // Every message in a thread brings its starter, whose files are downloaded once.
      this.#quote(admitted, thread?.starter, "starter"),
    ]);
    return { ...message, attachments, quote, thread: thread && { title: thread.title, starter }, before: target };
  }

  async #quote(admitted: AdmittedEvent, remote: RemoteQuote | undefined, id: string): Promise<Quote | undefined> {
    if (!remote) return undefined;
    const { files, ...quote } = remote;
    return files.length > 0 ? { ...quote, attachments: await this.#download(admitted, files, id) } : quote;
  }

  #download({ chat, sender, addressed }: AdmittedEvent, files: Files, id: string): Promise<Attachment[]> {
    return Promise.all(
      files.map((remote, index): Attachment | Promise<Attachment> => {
        if (remote.kind === "unreadable") return remote;
        if (!addressed) return unreadable(remote, "it was not addressed to the bot, so it was not downloaded");
        return download(this.deps, { chatId: chat.id, id: `${id}:${index}`, remote, role: sender.role }, this.signal);
      }),
    );
  }

  #failed(error: unknown): never {
    if (isStorageFull(error)) {
      this.#maybeFull = true;
      void this.alerts.raise(FULL_TOPIC, FULL_ALERT);
    }
    throw error;
  }
}

const isTooLong = ({ event }: RoutedEvent): boolean =>
  event.kind === "message" && event.text.length > LIMITS.messageCharacters;

const peopleIn = (event: PlatformEvent): Author[] => [
  ...((event.kind === "message" && event.mentioned) || []),
  event.author,
];

const laneOf = (route: Route): CommandSpec["lane"] => (route.kind === "command" ? route.lane : "inbox");

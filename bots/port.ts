// What a platform's adapter and the platform-neutral host owe each other.
import type { Logger } from "pino";
import type { Alerts } from "../queue/alerts.js";
import type { Address, Attachment, Button, CommandSpec, Platform, Quote } from "../queue/messages.js";

/** A conversation, as its platform names it. */
export type Place = {
  /** Stable and unique on the platform: one for each private chat, group, topic, channel or thread. */
  key: string;
  kind: "private" | "group";
  title: string;
  /** The ids under which `groups` may list it: its own, and its parents' (forum, channel, server). */
  groupIds: string[];
  /** Reaches the conversation at any later time. */
  address: Address;
};

/** `id` is unset where the platform hides the person, as for an anonymous admin. */
export type Author = { id: string | undefined; name: string };

/** An attachment that the host downloads only for someone who is allowed in. */
export type RemoteFile = {
  kind: "image" | "voice" | "file";
  name: string;
  caption?: string;
  mediaType?: string;
  bytes?: number;
  /** Its errors hold no token and no address. */
  open(signal: AbortSignal): Promise<AsyncIterable<Uint8Array>>;
};

export type Files = (RemoteFile | Extract<Attachment, { kind: "unreadable" }>)[];

export type PlatformEvent = {
  /** The same when the platform delivers the event again. */
  id: string;
  place: Place;
  author: Author;
  /** Where the answer to this very event goes. */
  address: Address;
  at: number;
} & (
  | {
      kind: "message";
      /** As typed. The host finds a command in it. */
      text: string;
      files: Files;
      /** It mentions the bot, or replies to it. */
      addressed: boolean;
      quote?: Quote;
      forwardedFrom?: string;
      edited?: boolean;
      /** The platform's messages that it is made of, where those can be edited. `text` changes only with an edit. */
      sources?: { id: string; text: string }[];
    }
  | { kind: "press"; action: string }
);

export interface AdapterHost {
  readonly commands: readonly CommandSpec[];
  readonly log: Logger;
  /**
   * Resolves once the event is stored or refused: only then may the platform be told that it arrived. Events of one
   * place are stored in the order of these calls. It rejects if nothing can be stored now; offer the event again later.
   */
  receive(event: PlatformEvent): Promise<void>;
  /** Whether `receive` would let this author in, for a platform that must acknowledge first. */
  admits(place: Place, author: Author): Promise<boolean>;
  /** The ids of all who are answered in private. */
  users(): Promise<string[]>;
  /** The conversation goes on under another key, with its history and its place on the allow list. */
  moved(from: Place, to: Place): Promise<void>;
  /** A few values that outlast a restart, such as the last message seen in each channel. */
  readonly memory: {
    all(): Promise<Record<string, string>>;
    set(name: string, value: string): Promise<void>;
    remove(names: string[]): Promise<void>;
  };
  readonly alerts: Alerts;
  /** Says why the platform cannot be heard, or that it can again. The host logs it, and tells the owners if it lasts. */
  connection(problem: string | undefined): void;
}

/** One message in the platform's own format, within its size limit. */
export type Piece = { formatted: string; plain: string };

export type SendOptions = {
  /** The same on every attempt at this piece, for a platform that can drop a repeat. */
  nonce: string;
  silent?: boolean;
  buttons?: Button[];
  /** It continues the piece before it. */
  follows?: boolean;
};

/** The platform's name for a sent message. Only the adapter reads it. */
export type MessageRef = string;

/**
 * Each sending method makes one attempt. It throws `SendLaterError` or `UndeliverableError`, and pings nobody.
 * Sending works without `listen`, so that only one of several processes needs to listen.
 */
export interface Adapter {
  readonly platform: Platform;
  /** A send whose `nonce` the platform has just seen makes no second message, and gives the first one's name. */
  readonly dropsRepeats?: boolean;
  /** Signs in, and resolves to the bot's name as in `/command@name`. A refused token is a `SetupError`. */
  identify(signal: AbortSignal): Promise<string>;
  /** Publishes the menu and hands events over until aborted. It rides out passing faults; a final one is a `SetupError`. */
  listen(host: AdapterHost, signal: AbortSignal): Promise<void>;
  /** Reaches a user in private. */
  addressOf(userId: string): Promise<Address>;
  /** Names an address to an owner, by its ids, as in "topic 44 of group -100123". */
  describe(address: Address): string;
  /** The chat around a topic or thread, if all who can read that could also read this. */
  parentOf?(address: Address): Promise<Address | undefined>;
  render(text: string, format: "markdown" | "plain"): Piece[];
  send(address: Address, piece: Piece, options: SendOptions): Promise<MessageRef>;
  /** Afterwards the message has these buttons and no others. */
  edit(address: Address, message: MessageRef, piece: Piece, buttons?: Button[]): Promise<void>;
  remove(address: Address, message: MessageRef): Promise<void>;
  /** A caption has at most 1,000 characters, and so fits one message even if each is escaped. */
  sendFile(
    address: Address,
    file: { path: string; name: string; caption?: string },
    options: SendOptions,
  ): Promise<void>;
  typing(address: Address): Promise<void>;
  /** Called for an outbound that shows nothing, where the platform is waiting for some answer. */
  dismiss?(address: Address): Promise<void>;
  /**
   * These events have had their last answer. Called after an outbound with `settles` has been delivered or given up,
   * and for an event that the host itself refuses or answers.
   */
  settled?(eventIds: readonly string[]): void;
  /** Shows a preview without making a message, and tells whether that is possible at this address. */
  draft?(address: Address, previewId: string, piece: Piece): Promise<boolean>;
  /**
   * How long a typing sign lasts, and how often the platform lets previews go to one chat and to all. Chats with the
   * same `sharedBy`, such as a forum's topics, count as one.
   */
  pace(address: Address): { typingMs: number; previewEveryMs: number; callsPerSecond: number; sharedBy?: string };
}

/** The same send may succeed later. `maybeSent` says that it may have arrived all the same. */
export class SendLaterError extends Error {
  override readonly name = "SendLaterError";
  readonly waitMs: number | undefined;
  readonly maybeSent: boolean;
  constructor(message: string, options: { waitMs?: number; maybeSent?: boolean } = {}) {
    super(message);
    this.waitMs = options.waitMs;
    this.maybeSent = options.maybeSent ?? false;
  }
}

/** It will never succeed: the bot is blocked or lacks the right, or the chat or message is gone. */
export class UndeliverableError extends Error {
  override readonly name = "UndeliverableError";
}

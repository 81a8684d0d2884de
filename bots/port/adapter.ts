// What each platform's adapter must do, and the errors that it throws.
import { proxyProblem } from "../../common/errors.js";
import type { Address, Button, Platform } from "../../queue/messages.js";
import type { Access, AdapterHost, FileBody } from "./host.js";

/** One message in the platform's own format, within its size limit. `notifies` has the ids of the users it mentions. */
export type Piece = { formatted: string; plain: string; notifies?: string[] };

/** A user to notify, by the platform's own id. */
export type Mention = { userId: string; name: string };

/** A caption has at most 1,000 characters, and so fits one message even if each is escaped. */
export type OutgoingFile = { path: string; name: string; caption?: string };

export type SendOptions = {
  /** The same on every attempt to send this piece, so that the platform can drop a duplicate. */
  nonce: string;
  silent?: boolean;
  buttons?: Button[];
  /** This is a later piece of a reply that was split. */
  follows?: boolean;
};

type RateLimits = {
  typingMs: number;
  previewEveryMs: number;
  /** How long a tool's progress line waits for a message of its own, so that a quick tool gets none. */
  toolLineAfterMs?: number;
  callsPerSecond: number;
  /** Chats with the same value, such as a forum's topics, share one chat's limit on previews. */
  sharedBy?: string;
};

/** The platform's id for a sent message. Only the adapter interprets it. */
export type MessageRef = string;

/**
 * Each sending method makes one attempt, and throws `SendLaterError` or `UndeliverableError`. A mention notifies nobody
 * unless it was given to `render`. Sending must work without `listen`.
 */
export interface Adapter {
  readonly platform: Platform;
  /** Repeating a send with the same `nonce` makes no second message, and returns the id of the first. */
  readonly dropsRepeats?: boolean;
  /** Signs in, and resolves to the bot's name as in `/command@name`. A refused token is a `SetupError`. */
  identify(signal: AbortSignal): Promise<string>;
  /**
   * Publishes the command menu, and passes events to the host until aborted. It retries after temporary faults, and
   * throws a `SetupError` for a permanent one.
   */
  listen(host: AdapterHost, signal: AbortSignal): Promise<void>;
  /** The address of a user's private chat. */
  addressOf(userId: string): Promise<Address>;
  /** Describes an address for an owner, as in "topic 44 of group -100123". */
  describe(address: Address): string;
  /** The chat that contains a topic or thread, unless it has readers whom the topic or thread does not have. */
  parentOf?(address: Address): Promise<Address | undefined>;
  render(text: string, format: "markdown" | "plain", mentions?: readonly Mention[]): Piece[];
  send(address: Address, piece: Piece, options: SendOptions): Promise<MessageRef>;
  /** Afterwards the message has these buttons and no others. */
  edit(address: Address, message: MessageRef, piece: Piece, buttons?: Button[]): Promise<void>;
  remove(address: Address, message: MessageRef): Promise<void>;
  sendFile(address: Address, file: OutgoingFile, options: SendOptions): Promise<MessageRef | undefined>;
  /** The id by which events name a sent message. Only a platform that reports reactions needs it. */
  messageIdOf?(message: MessageRef): string;
  typing(address: Address): Promise<void>;
  /** Called when a reply shows nothing, for a platform that displays a waiting notice until it gets one. */
  dismiss?(address: Address): Promise<void>;
  /**
   * Says that no more replies to these events will come. Called once an outbound with `settles` is delivered or given
   * up, and for an event that the host itself refuses or answers.
   */
  settled?(eventIds: readonly string[]): void;
  /** For a screen of besom's own: shows a preview without a message, until the next one is sent. "" clears it. */
  draw?(preview: string): void;
  limits(address: Address): RateLimits;
  /** The platform's own checks for `besom doctor`. They only read. `deadline` gives a fresh time limit for one request. */
  diagnose?(access: Access, deadline: () => AbortSignal): AsyncIterable<Diagnosis>;
  /** For `besom init`: the end of the sentence "Send the code … to @bot in private". */
  ownerCodeHint?(code: string, signal: AbortSignal): Promise<string>;
}

export type Diagnosis = { level: "ok" | "warning" | "fault"; text: string };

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

/** Lays buttons out in rows of at most `perRow`. */
export const inRows = <Key>(keys: readonly Key[], perRow: number): Key[][] =>
  Array.from({ length: Math.ceil(keys.length / perRow) }, (_, row) => keys.slice(row * perRow, (row + 1) * perRow));

/** Starts a download from a platform's file server. The URL holds a token or signature, so errors never quote it. */
export async function openDownload(platform: string, url: string, signal: AbortSignal): Promise<FileBody> {
  const response = await fetch(url, { signal }).catch((error: unknown) => {
    throw new Error(proxyProblem(error) ?? `${platform}'s file server could not be reached`);
  });
  // Node discards an unread body when its response is garbage-collected. Calling `values` now prevents that.
  if (response.ok && response.body) return response.body.values();
  await response.body?.cancel();
  throw new Error(`${platform}'s file server answered HTTP ${response.status}`);
}

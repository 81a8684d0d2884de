// What each platform's adapter must do, and the errors that it throws.
import { proxyProblem } from "../../common/errors.js";
import type { Address, Button, Platform } from "../../queue/messages.js";
import type { Access, AdapterHost } from "./host.js";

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

/** Starts a download from a platform's file server. The address holds a token or a signature, and stays out of errors. */
export async function openDownload(
  platform: string,
  url: string,
  signal: AbortSignal,
): Promise<AsyncIterable<Uint8Array>> {
  const response = await fetch(url, { signal }).catch((error: unknown) => {
    throw new Error(proxyProblem(error) ?? `${platform}'s file server could not be reached`);
  });
  // Node empties a body that nobody has begun to read once its response is collected. `values` takes hold of it now.
  if (response.ok && response.body) return response.body.values();
  await response.body?.cancel();
  throw new Error(`${platform}'s file server answered HTTP ${response.status}`);
}

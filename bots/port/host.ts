// What the platform-neutral host offers to an adapter, and the events that it takes from one.
import type { Logger } from "pino";
import type { Address, Attachment, CommandSpec, Quote } from "../../queue/messages.js";
import type { GroupSettings } from "./groups.js";

/** Who may use the bot on one platform, by that platform's own ids. */
export type Access = {
  owners: readonly string[];
  allowFrom: readonly string[];
  groups: readonly GroupSettings[];
  /** What the bot is called in groups. */
  names?: readonly string[];
};

/** Tells the owners of problems that only they can fix. A topic is sent once, until it is cleared. It never throws. */
export interface Alerts {
  raise(topic: string, text: string): Promise<void>;
  clear(topic: string): Promise<void>;
}

/** A chat as its platform identifies it. The host turns it into besom's own `Chat`. */
export type PlatformChat = {
  /** Stable and unique on the platform: one for each private chat, group, topic, channel or thread. */
  key: string;
  kind: "private" | "group";
  title: string;
  /** The ids under which `groups` may list it: its own, and its parents' (forum, channel, server). */
  groupIds: string[];
  /** Stays valid, so it can be used to write to the chat at any later time. */
  address: Address;
};

/** `id` is unset where the platform hides the person, as for an anonymous admin. */
export type Author = { id: string | undefined; name: string; username?: string };
/** Stands for the id of a hidden author in a `Sender`. */
export const ANONYMOUS = "anonymous";

export type FileBody = AsyncIterable<Uint8Array>;

/** An attachment that has not been downloaded yet. The host downloads it only if its sender is allowed in. */
export type RemoteFile = {
  kind: "image" | "voice" | "file";
  name: string;
  caption?: string;
  mediaType?: string;
  bytes?: number;
  /** Its errors must not contain the token or the URL. */
  open(signal: AbortSignal): Promise<FileBody>;
};

export type Files = (RemoteFile | Extract<Attachment, { kind: "unreadable" }>)[];

/** A quote whose attachments have not been downloaded yet. */
export type RemoteQuote = Omit<Quote, "attachments"> & { files: Files };

export type PlatformEvent = {
  /** The same when the platform delivers the event again. */
  id: string;
  platformChat: PlatformChat;
  author: Author;
  /** Where to send the reply to this event. */
  address: Address;
  at: number;
} & (
  | {
      kind: "message";
      /** As typed. The host decides whether it is a command. */
      text: string;
      files: Files;
      /** It mentions the bot, or replies to it. */
      addressed: boolean;
      /** The people whom it mentions, where the platform says who they are. */
      mentioned?: Author[];
      /** It never opens a turn, as a reaction or another bot's message must not. */
      passive?: boolean;
      quote?: RemoteQuote;
      thread?: { title: string; starter?: RemoteQuote };
      /** For a reaction: the platform's id for the message. The host looks up what that said. */
      reactsTo?: string;
      /** It is a new point of the author's live location. */
      isMove?: boolean;
      forwardedFrom?: string;
      edited?: boolean;
      /** The platform's messages that make up this event. The host compares their content to recognise real edits. */
      sources?: { id: string; text: string; file?: string }[];
    }
  | { kind: "press"; action: string }
);

export type MessageEvent = Extract<PlatformEvent, { kind: "message" }>;

/** A few values that an adapter keeps across restarts, such as the last message seen in each channel. */
export interface AdapterStorage {
  all(): Promise<Record<string, string>>;
  set(name: string, value: string): Promise<void>;
  remove(names: string[]): Promise<void>;
}

export interface AdapterHost {
  readonly commands: readonly CommandSpec[];
  readonly log: Logger;
  readonly storage: AdapterStorage;
  readonly alerts: Alerts;
  /**
   * Resolves once the event is stored or refused. Only then may the adapter acknowledge it to the platform. A chat's
   * events are stored in the order of these calls. It rejects if nothing can be stored now: try again later.
   */
  receive(event: PlatformEvent): Promise<void>;
  /** Whether `receive` would let this author in, for a platform that must acknowledge first. */
  admits(platformChat: PlatformChat, author: Author): Promise<boolean>;
  /** Whether the event is for the bot: by a mention, a reply, one of its names or its group's settings. */
  isAddressed(event: PlatformEvent): boolean;
  /** The ids of all users who may write in private. */
  users(): Promise<string[]>;
  /** The platform has given a chat a new key. It keeps its history, and stays on the allow list. */
  moved(from: PlatformChat, to: PlatformChat): Promise<void>;
  /** Reports a connection problem, or its end. The host logs it, and alerts the owners if it lasts. */
  readonly connection: (problem: string | undefined) => void;
}

// Decides whose chat each message belongs to. By default OpenClaw keeps all private chats in one transcript, so this
// goes turn by turn, and whatever cannot be placed for certain is left out.

import { FILE_ENTRIES } from "../../chat/transcripts.js";
import type { ImportedPlatform } from "./access.js";
import { isPlatform } from "./access.js";
import type { Source } from "./source.js";
import type { Conversation, Events, Message } from "./transcripts.js";

/** `id` is a user's in private, and else the group's or channel's. "terminal" is the owner at OpenClaw's own screens. */
export type Venue =
  | {
      platform: ImportedPlatform;
      kind: "private" | "group";
      id: string;
      thread?: string;
      directChannel?: string;
      title?: string;
    }
  | { platform: "terminal"; kind: "private"; id: string };

export const TERMINAL: Venue = { platform: "terminal", kind: "private", id: "local" };

export const OMISSIONS = {
  elsewhere: "Conversations on platforms that besom does not serve",
  unknown: "Messages whose sender OpenClaw did not record, in a transcript that others may have shared",
  background: "Heartbeats, scheduled runs and sub-agents",
  unreadable: "Events that cannot be read",
};
type Omission = keyof typeof OMISSIONS;

export type Said = Message & { at: number; storedAt: number };
/** Some of what was said in one place. `resets` counts those before it in its transcript. */
export type Page = { venue: Venue; resets: number; messages: Said[] };

export type Clues = {
  conversations: Map<string, Conversation>;
  /** Where the only person who could write in private is at home, if there was only one. */
  soleUser: Venue | undefined;
  seen: Source["seen"];
};

const BACKGROUND_KEY = /(^|:)(cron|hook|subagent|acp|heartbeat|slash)(:|$)/;
const BACKGROUND_TEXT =
  /^(\[OpenClaw heartbeat poll\]|Read HEARTBEAT\.md|Pre-compaction memory flush|A new session was started via)/;
const OWN_SCREENS = ["webchat", "tui", "cli"];
const VENUE_KEY =
  /^agent:[^:]+:(\w+):(?:[^:]+:)??(direct|dm|group|channel):([^:]+)(?::(?:topic|thread):(?:.*:)?(\d+))?$/;

export const nameOf = (venue: Venue): string =>
  venue.platform === "terminal"
    ? "terminal"
    : `${venue.platform} ${venue.id}${venue.thread ? ` thread ${venue.thread}` : ""}`;

function venueOf({ channel, kind, peer_id, thread_id, native_channel_id, label }: Conversation): Venue | Omission {
  if (!isPlatform(channel)) return "elsewhere";
  const id = /^(?:[a-z]+:)*(-?\d+)(?::|$)/.exec(peer_id)?.[1];
  if (!id) return "unknown";
  const thread = thread_id?.match(/\d+$/)?.[0];
  if (kind === "direct" || kind === "dm") {
    const directChannel = native_channel_id && native_channel_id !== id ? native_channel_id : undefined;
    return { platform: channel, kind: "private", id, thread, directChannel };
  }
  return { platform: channel, kind: "group", id, thread, title: label?.replace(/^\w+:(g-)?/, "") };
}

/** Undefined for a transcript that several places may share. */
function venueOfKey(key: string | undefined): Venue | Omission | undefined {
  if (key && BACKGROUND_KEY.test(key)) return "background";
  const [, channel, kind, peer_id, thread_id] = VENUE_KEY.exec(key ?? "") ?? [];
  return channel && kind && peer_id ? venueOf({ channel, kind, peer_id, thread_id }) : undefined;
}

function venueOfMessage(message: Message, key: string | undefined, clues: Clues): Venue | Omission {
  const { transport, senderId, senderIsOwner } = message.__openclaw ?? {};
  const ofKey = venueOfKey(key);
  const isInternal = (message.provenance?.kind ?? "external_user") !== "external_user";
  if (ofKey === "background" || isInternal) return "background";
  if (!transport && BACKGROUND_TEXT.test(message.content[0]?.text ?? "")) return "background";
  const conversation = clues.conversations.get(transport?.conversationRef ?? "");
  if (conversation) return venueOf(conversation);
  const channel = transport?.channel;
  if (channel && OWN_SCREENS.includes(channel)) return senderIsOwner ? TERMINAL : "unknown";
  if (channel && !isPlatform(channel)) return "elsewhere";
  if (ofKey) return ofKey;
  if (senderIsOwner && !senderId && !channel) return TERMINAL;
  const { soleUser } = clues;
  const isMain = /^agent:[^:]+:(main|(direct|dm):.+)$/.test(key ?? "");
  return soleUser && isMain && (senderIsOwner || (senderId ?? soleUser.id) === soleUser.id) ? soleUser : "unknown";
}

/** Gives each place's pages in order, and the reason for each message that is left out. */
export function* attribute(key: string | undefined, events: Events, clues: Clues): Generator<Page | Omission> {
  const ofKey = venueOfKey(key);
  const open = new Map<string, Page>();
  let resets = 0;
  /** Who waits for the answer that is under way. */
  let askers: (Venue | Omission)[] = [];
  let storedAt = 0;

  /** An answer to two people at once may quote either, and one to nobody may have gone to anyone. */
  function audience(): Venue | Omission {
    const [first = ofKey ?? "background"] = askers;
    const names = new Set(askers.map((each) => (typeof each === "string" ? each : nameOf(each))));
    return names.size > 1 ? "unknown" : first;
  }

  for (const event of events) {
    if (!event) {
      yield "unreadable";
      // It may have been someone else's question.
      if (!ofKey) askers.push("unknown");
      continue;
    }
    if (event.type === "reset") {
      yield* open.values();
      open.clear();
      askers = [];
      resets++;
    }
    const { message } = event;
    if (!message || !["user", "assistant", "toolResult"].includes(message.role)) continue;
    storedAt = Math.max(storedAt, event.timestamp ?? message.timestamp ?? 0);
    const venue = message.role === "user" ? venueOfMessage(message, key, clues) : audience();
    if (message.role === "user") askers.push(venue);
    if (
      message.role === "assistant" &&
      !message.content.some(({ type }) => type === "toolCall") &&
      message.stopReason !== "error"
    )
      askers = [];

    const identity = event.id && `${event.timestamp} ${event.id}`;
    if (identity && clues.seen.has(identity)) continue;
    if (typeof venue === "string") {
      if (message.role !== "toolResult") yield venue;
      continue;
    }
    if (identity) clues.seen.add(identity);
    const name = nameOf(venue);
    const page = open.get(name) ?? { venue, resets, messages: [] };
    open.set(name, page);
    if (page.messages.push({ at: message.timestamp ?? storedAt, storedAt, ...message }) < FILE_ENTRIES) continue;
    open.delete(name);
    yield page;
  }
  yield* open.values();
}

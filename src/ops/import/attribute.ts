// Decides which chat each message belongs to. By default OpenClaw keeps all private chats in one transcript, so this
// goes turn by turn, and skips any message whose chat is uncertain.

import { FILE_ENTRIES } from "../../chat/transcripts.js";
import { type ImportedPlatform, isPlatform } from "./access.js";
import type { Source } from "./source.js";
import type { Conversation, Events, Message } from "./transcripts.js";

/**
 * Where a message was written. `id` is the user's in a private chat, and otherwise the group's or channel's. "terminal"
 * stands for the owner in OpenClaw's own web, terminal or command-line client.
 */
export type Origin =
  | {
      platform: ImportedPlatform;
      kind: "private" | "group";
      id: string;
      thread?: string;
      directChannel?: string;
      title?: string;
    }
  | { platform: "terminal"; kind: "private"; id: string };

export const TERMINAL: Origin = { platform: "terminal", kind: "private", id: "local" };

export const OMISSIONS = {
  elsewhere: "Conversations on platforms that besom does not serve",
  unknown: "Messages whose sender OpenClaw did not record, in a transcript that others may have shared",
  background: "Heartbeats, scheduled runs and sub-agents",
  unreadable: "Events that cannot be read",
};
type Omission = keyof typeof OMISSIONS;

export type TimedMessage = Message & { at: number; storedAt: number };
/** Consecutive messages from one origin. `resets` counts the session resets before them in their transcript. */
export type MessageBatch = { origin: Origin; resets: number; messages: TimedMessage[] };

type AttributionInputs = {
  conversations: Map<string, Conversation>;
  /** If only one person could write in private, that person's chat. */
  soleUser: Origin | undefined;
  seen: Source["seen"];
};

const BACKGROUND_KEY = /(^|:)(cron|hook|subagent|acp|heartbeat|slash)(:|$)/;
const BACKGROUND_TEXT =
  /^(\[OpenClaw heartbeat poll\]|Read HEARTBEAT\.md|Pre-compaction memory flush|A new session was started via)/;
const BUILT_IN_CLIENTS = ["webchat", "tui", "cli"];
const ORIGIN_KEY =
  /^agent:[^:]+:(\w+):(?:[^:]+:)??(direct|dm|group|channel):([^:]+)(?::(?:topic|thread):(?:.*:)?(\d+))?$/;

export const nameOf = (origin: Origin): string =>
  origin.platform === "terminal"
    ? "terminal"
    : `${origin.platform} ${origin.id}${origin.thread ? ` thread ${origin.thread}` : ""}`;

function originOf({ channel, kind, peer_id, thread_id, native_channel_id, label }: Conversation): Origin | Omission {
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

/** The origin that a session key names. Undefined if several origins may share the transcript. */
function originOfKey(key: string | undefined): Origin | Omission | undefined {
  if (key && BACKGROUND_KEY.test(key)) return "background";
  const [, channel, kind, peer_id, thread_id] = ORIGIN_KEY.exec(key ?? "") ?? [];
  return channel && kind && peer_id ? originOf({ channel, kind, peer_id, thread_id }) : undefined;
}

function originOfMessage(message: Message, key: string | undefined, inputs: AttributionInputs): Origin | Omission {
  const { transport, senderId, senderIsOwner } = message.__openclaw ?? {};
  const ofKey = originOfKey(key);
  const isInternal = (message.provenance?.kind ?? "external_user") !== "external_user";
  if (ofKey === "background" || isInternal) return "background";
  if (!transport && BACKGROUND_TEXT.test(message.content[0]?.text ?? "")) return "background";
  const conversation = inputs.conversations.get(transport?.conversationRef ?? "");
  if (conversation) return originOf(conversation);
  const channel = transport?.channel;
  if (channel && BUILT_IN_CLIENTS.includes(channel)) return senderIsOwner ? TERMINAL : "unknown";
  if (channel && !isPlatform(channel)) return "elsewhere";
  if (ofKey) return ofKey;
  if (senderIsOwner && !senderId && !channel) return TERMINAL;
  const { soleUser } = inputs;
  const isMain = /^agent:[^:]+:(main|(direct|dm):.+)$/.test(key ?? "");
  return soleUser && isMain && (senderIsOwner || (senderId ?? soleUser.id) === soleUser.id) ? soleUser : "unknown";
}

/** Yields each origin's messages in order, in batches, and the reason for each message that is skipped. */
export function* attribute(
  key: string | undefined,
  events: Events,
  inputs: AttributionInputs,
): Generator<MessageBatch | Omission> {
  const ofKey = originOfKey(key);
  const open = new Map<string, MessageBatch>();
  let resets = 0;
  /** The origins of the user messages that have not been answered yet. */
  let askers: (Origin | Omission)[] = [];
  let storedAt = 0;

  /** Where a reply belongs. A reply to two chats at once is skipped, since it may quote either of them. */
  function audience(): Origin | Omission {
    const [first = ofKey ?? "background"] = askers;
    const names = new Set(askers.map((each) => (typeof each === "string" ? each : nameOf(each))));
    return names.size > 1 ? "unknown" : first;
  }

  for (const event of events) {
    if (!event) {
      yield "unreadable";
      // The unreadable event may have been another person's message, so the next reply's chat is uncertain.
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
    const origin = message.role === "user" ? originOfMessage(message, key, inputs) : audience();
    if (message.role === "user") askers.push(origin);
    const callsTool = message.content.some(({ type }) => type === "toolCall");
    if (message.role === "assistant" && !callsTool && message.stopReason !== "error") askers = [];

    const identity = event.id && `${event.timestamp} ${event.id}`;
    if (identity && inputs.seen.has(identity)) continue;
    if (typeof origin === "string") {
      if (message.role !== "toolResult") yield origin;
      continue;
    }
    if (identity) inputs.seen.add(identity);
    const name = nameOf(origin);
    const batch = open.get(name) ?? { origin, resets, messages: [] };
    open.set(name, batch);
    if (batch.messages.push({ at: message.timestamp ?? storedAt, storedAt, ...message }) < FILE_ENTRIES) continue;
    open.delete(name);
    yield batch;
  }
  yield* open.values();
}

// Turns OpenClaw's messages into a session's entries.

import { LRUCache } from "lru-cache";
import type { Access } from "../../../bots/port/host.js";
import { wellFormed } from "../../../common/json.js";
import { clip } from "../../../common/text.js";
import type { Chat, Sender } from "../../../queue/messages.js";
import { frameMessage } from "../../attachments/frames.js";
import type { Entry, EntryBody } from "../../context/entries.js";
import type { AssistantBlock } from "../../context/messages.js";
import { withoutSilence } from "../../context/silence.js";
import type { Origin, TimedMessage } from "./attribute.js";

const RESULT_CHARS = 50_000;
const OPEN_CALLS = 500;
/** OpenClaw's tools that read other people's conversations. Their calls and results are not imported. */
const CROSS_CHAT_TOOLS = /^(sessions?_|memory_search|conversations?_)/;

export type TargetChat = { origin: Origin; chat: Chat; access: Access; timeZone: string };

const textOf = ({ content }: TimedMessage): string =>
  content
    .flatMap(({ type, text }) => (type === "image" ? "[image]" : type === "text" && text?.trim() ? text : []))
    .join("\n")
    .toWellFormed();

/** True for a message that people saw in the chat: not a tool result or a silent reply. */
export const isVisible = (message: TimedMessage): boolean =>
  message.role !== "toolResult" && withoutSilence(textOf(message)) !== "";

function senderOf({ __openclaw: metadata }: TimedMessage, { origin, chat, access }: TargetChat): Sender {
  const id = chat.kind === "private" ? origin.id : (metadata?.senderId ?? "unknown");
  const isGuest = chat.kind === "private" || access.allowFrom.includes(id);
  const role = chat.home || access.owners.includes(id) ? "owner" : isGuest ? "guest" : "member";
  return { id: `${chat.platform}:${id}`, name: metadata?.senderName?.toWellFormed() ?? "User", role };
}

/**
 * Returns a function that converts one session's messages, batch by batch. Tool calls are kept only in the owner's
 * chats, because OpenClaw ran everyone's tools in the owner's workspace.
 */
export function createConverter(target: TargetChat): (messages: TimedMessage[]) => Entry[] {
  const { chat, timeZone } = target;
  const calls = new LRUCache<string, { callId: string; tool: string }>({ max: OPEN_CALLS });
  let callCount = 0;
  let seq = 0;

  function fromAssistant(message: TimedMessage): AssistantBlock[] {
    const content: AssistantBlock[] = isVisible(message) ? [{ type: "text", text: textOf(message) }] : [];
    for (const { type, id = "", name = "tool", arguments: input = {} } of chat.home ? message.content : []) {
      if (type !== "toolCall" || CROSS_CHAT_TOOLS.test(name)) continue;
      // Call ids and tool names from another provider may be invalid for the chat's model, so they are normalised.
      const call = { callId: `imported_${++callCount}`, tool: name.replace(/[^\w-]/g, "_").slice(0, 64) };
      calls.set(id, call);
      content.push({ type: "call", id: call.callId, name: call.tool, input: wellFormed(input) });
    }
    return content;
  }

  function bodyOf(message: TimedMessage): EntryBody | undefined {
    if (message.role === "assistant") {
      const content = fromAssistant(message);
      return content.length > 0 ? { kind: "assistant", content } : undefined;
    }
    const text = textOf(message);
    if (message.role === "user") {
      const sender = senderOf(message, target);
      const framed = frameMessage({ sender, text, at: message.at }, { timeZone, group: chat.kind === "group" });
      return text ? { kind: "user", sender, text, parts: [{ type: "text", text: framed }] } : undefined;
    }
    const call = calls.get(message.toolCallId ?? "");
    const parts = [{ type: "text" as const, text: clip(text, RESULT_CHARS) || "(no output)" }];
    return call && { kind: "result", ...call, parts, isError: message.isError ?? false, source: call.tool };
  }

  return (messages) =>
    messages.flatMap((message) => {
      const body = bodyOf(message);
      // `Object.assign` is many times faster here than spreading.
      return body ? Object.assign(body, { seq: ++seq, at: message.at }) : [];
    });
}

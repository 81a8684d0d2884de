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
import type { Said, Venue } from "./attribute.js";

const RESULT_CHARS = 50_000;
const OPEN_CALLS = 500;
/** These read other people's conversations. */
const PRYING_TOOLS = /^(sessions?_|memory_search|conversations?_)/;

export type Setting = { venue: Venue; chat: Chat; access: Access; timeZone: string };

const wordsOf = ({ content }: Said): string =>
  content
    .flatMap(({ type, text }) => (type === "image" ? "[image]" : type === "text" && text?.trim() ? text : []))
    .join("\n")
    .toWellFormed();

/** What the people in the chat wrote and read. */
export const isVisible = (said: Said): boolean => said.role !== "toolResult" && withoutSilence(wordsOf(said)) !== "";

function senderOf({ __openclaw: facts }: Said, { venue, chat, access }: Setting): Sender {
  const id = chat.kind === "private" ? venue.id : (facts?.senderId ?? "unknown");
  const isGuest = chat.kind === "private" || access.allowFrom.includes(id);
  const role = chat.home || access.owners.includes(id) ? "owner" : isGuest ? "guest" : "member";
  return { id: `${chat.platform}:${id}`, name: facts?.senderName?.toWellFormed() ?? "User", role };
}

/**
 * Gives a function that turns one session's messages into entries, a page at a time. OpenClaw's tools worked in the
 * owner's workspace for everyone, so what they returned goes to the owner's chats alone.
 */
export function converter(setting: Setting): (messages: Said[]) => Entry[] {
  const { chat, timeZone } = setting;
  const calls = new LRUCache<string, { callId: string; tool: string }>({ max: OPEN_CALLS });
  let callCount = 0;
  let seq = 0;

  function fromAssistant(said: Said): AssistantBlock[] {
    const content: AssistantBlock[] = isVisible(said) ? [{ type: "text", text: wordsOf(said) }] : [];
    for (const { type, id = "", name = "tool", arguments: input = {} } of chat.home ? said.content : []) {
      if (type !== "toolCall" || PRYING_TOOLS.test(name)) continue;
      // Other providers' ids and names need not suit the chat's model.
      const call = { callId: `imported_${++callCount}`, tool: name.replace(/[^\w-]/g, "_").slice(0, 64) };
      calls.set(id, call);
      content.push({ type: "call", id: call.callId, name: call.tool, input: wellFormed(input) });
    }
    return content;
  }

  function bodyOf(said: Said): EntryBody | undefined {
    if (said.role === "assistant") {
      const content = fromAssistant(said);
      return content.length > 0 ? { kind: "assistant", content } : undefined;
    }
    const text = wordsOf(said);
    if (said.role === "user") {
      const sender = senderOf(said, setting);
      const framed = frameMessage({ sender, text, at: said.at }, { timeZone, group: chat.kind === "group" });
      return text ? { kind: "user", sender, text, parts: [{ type: "text", text: framed }] } : undefined;
    }
    const call = calls.get(said.toolCallId ?? "");
    const parts = [{ type: "text" as const, text: clip(text, RESULT_CHARS) || "(no output)" }];
    return call && { kind: "result", ...call, parts, isError: said.isError ?? false, source: call.tool };
  }

  return (messages) =>
    messages.flatMap((said) => {
      const body = bodyOf(said);
      // V8 is many times slower at adding to a spread copy.
      return body ? Object.assign(body, { seq: ++seq, at: said.at }) : [];
    });
}

import { textTokens } from "../context/tokens.js";
import { pinsText } from "../requests/prefix.js";
import { profileOf } from "../requests/profile.js";
import { CommandError, type WriterCommand } from "./command.js";

const MAX_PIN_TOKENS = 4000;

/** Pins belong to the chat, and outlast every compaction and session. */
export const pin: WriterCommand = {
  name: "pin",
  argument: "text",
  description: "Keep a text in the context for good",
  lane: "inbox",
  needs: "guest",
  needsInGroup: "owner",
  async run(context, { argument, quote }) {
    const { chat } = context;
    const { pins, session } = chat.state;
    const text = [quote?.text.trim(), argument].filter(Boolean).join("\n").toWellFormed();
    if (!text) throw new CommandError("Send /pin <text>, or /pin in reply to a message.");
    if (pins.includes(text)) return "📌 That is pinned already.";
    const room = Math.min(MAX_PIN_TOKENS, (await profileOf(context, chat.state)).limits.summaryBudget);
    if (textTokens(pinsText([...pins, text])) > room) {
      throw new CommandError(
        `Pins may take ${room} tokens together, and this would pass that. Shorten it, or /unpin another.`,
      );
    }
    pins.push(text);
    // Appending keeps the cache warm. The next prompt prefix lists it with the others.
    if (session.lastSeq) chat.append({ kind: "aside", topic: "pin", text: pinsText([text]) });
    return `📌 Pinned as number ${pins.length}.`;
  },
};

// /pin, /pins and /unpin. Pins belong to the chat, and outlast every compaction and session.

import { clip } from "../../common/text.js";
import { profileOf } from "../agent/profile.js";
import { pinsText, renewPrefix } from "../agent/setup.js";
import { textTokens } from "../context/tokens.js";
import { CommandError, type ControlCommand, type WriterCommand } from "./command.js";
import { numbered, numberIn } from "./format.js";

const MAX_PIN_TOKENS = 4000;

export const pin: WriterCommand = {
  name: "pin",
  argument: "text",
  description: "Keep a text in the context for good",
  lane: "inbox",
  needs: "guest",
  needsInGroup: "owner",
  async run({ chat, runtime }, { argument, quote }) {
    const { pins, session } = chat.state;
    const text = [quote?.text.trim(), argument].filter(Boolean).join("\n").toWellFormed();
    if (!text) throw new CommandError("Send /pin <text>, or /pin in reply to a message.");
    if (pins.includes(text)) return "📌 That is pinned already.";
    const room = Math.min(MAX_PIN_TOKENS, (await profileOf(runtime, chat.state)).limits.summaryBudget);
    if (textTokens(pinsText([...pins, text])) > room) {
      throw new CommandError(
        `Pins may take ${room} tokens together, and this would pass that. Shorten it, or /unpin another.`,
      );
    }
    pins.push(text);
    // Appended, so that the cached prefix stands. The next setup lists it with the others.
    if (session.lastSeq) chat.append({ kind: "aside", topic: "pin", text: pinsText([text]) });
    return `📌 Pinned as number ${pins.length}.`;
  },
};

export const pins: ControlCommand = {
  name: "pins",
  description: "List the pins",
  lane: "control",
  needs: "member",
  run: async ({ state }) =>
    state.pins.length ? `📌 Pins:\n${numbered(state.pins)}` : "Nothing is pinned. /pin <text> pins.",
};

function chosen(pins: string[], argument: string): string[] {
  if (/^all$/i.test(argument) || (!argument && pins.length === 1)) return pins;
  const number = numberIn(argument);
  const byNumber = number && pins[number - 1];
  if (byNumber) return [byNumber];
  const found = number || !argument ? [] : pins.filter((each) => each.toLowerCase().includes(argument.toLowerCase()));
  if (found.length === 1) return found;
  const fault = found.length ? "Several pins hold those words." : argument ? "There is no such pin." : "Which one?";
  throw new CommandError(
    `${fault} Send /unpin <number> or /unpin all.\n${numbered(pins.map((each) => clip(each, 80)))}`,
  );
}

export const unpin: WriterCommand = {
  name: "unpin",
  argument: "number",
  description: "Remove a pin",
  lane: "inbox",
  needs: "guest",
  needsInGroup: "owner",
  async run(desk, { argument, quote }) {
    const { state } = desk.chat;
    if (!state.pins.length) return "Nothing is pinned.";
    const gone = chosen(state.pins, argument || (quote?.text.trim() ?? ""));
    state.pins = state.pins.filter((each) => !gone.includes(each));
    if (state.session.lastSeq) await renewPrefix(desk);
    return gone.map((each) => `Unpinned: ${clip(each, 200)}`).join("\n");
  },
};

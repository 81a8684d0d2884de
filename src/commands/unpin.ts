import { clip } from "../../common/text.js";
import { renewPrefix } from "../requests/prefix.js";
import { CommandError, type WriterCommand } from "./command.js";
import { numbered, numberIn } from "./format.js";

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
  async run(context, { argument, quote }) {
    const { state } = context.chat;
    if (!state.pins.length) return "Nothing is pinned.";
    const gone = chosen(state.pins, argument || (quote?.text.trim() ?? ""));
    state.pins = state.pins.filter((each) => !gone.includes(each));
    if (state.session.lastSeq) await renewPrefix(context);
    return gone.map((each) => `Unpinned: ${clip(each, 200)}`).join("\n");
  },
};

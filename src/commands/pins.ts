import type { ControlCommand } from "./command.js";
import { numbered } from "./format.js";

export const pins: ControlCommand = {
  name: "pins",
  description: "List the pins",
  lane: "control",
  needs: "member",
  run: async ({ state }) =>
    state.pins.length ? `📌 Pins:\n${numbered(state.pins)}` : "Nothing is pinned. /pin <text> pins.",
};

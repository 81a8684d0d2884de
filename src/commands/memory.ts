import { describeNotes } from "../memory/notes/notes.js";
import type { ControlCommand } from "./command.js";
import { vouch } from "./vouch.js";

export const memory: ControlCommand = {
  name: "memory",
  description: "Show the saved notes",
  lane: "control",
  needs: "member",
  onPress: vouch,
  run: ({ home, state }) => describeNotes(home.workspace(state.chat)),
};

import { describeNotes } from "../memory/notes/notes.js";
import type { ControlCommand } from "./command.js";

export const memory: ControlCommand = {
  name: "memory",
  description: "Show the saved notes",
  lane: "control",
  needs: "member",
  run: ({ runtime, state }) => describeNotes(runtime.home.workspace(state.chat)),
};

import { localTime } from "../../common/dates.js";
import { counted } from "../../common/format.js";
import { timeZoneOf } from "../chat/state.js";
import { FORGOTTEN } from "../memory/text/passages.js";
import type { ControlCommand } from "./command.js";

const LISTED = 30;

export const sessions: ControlCommand = {
  name: "sessions",
  description: "List this chat's sessions",
  lane: "control",
  needs: "member",
  async run({ store, memory, home, settings, state }) {
    const all = (await store.sessions(state.chat.id))?.sessions ?? [state.session];
    const forgotten = await memory.forgotten(home.workspace(state.chat), state.chat.id);
    const lines = all.slice(-LISTED).map(({ number, startedAt, title, compactions }) => {
      const when = localTime(startedAt, timeZoneOf(state, settings));
      const notes = [
        when,
        compactions && counted(compactions, "compaction"),
        number === state.session.number && "current",
      ];
      return `${number}. ${forgotten.hidesFrom(startedAt, title) ? FORGOTTEN : title || "(empty)"} (${notes.filter(Boolean).join(", ")})`;
    });
    const older = all.length > LISTED ? [`… and ${all.length - LISTED} older.`] : [];
    return [...lines.reverse(), ...older, "/resume <number> returns to one."].join("\n");
  },
};

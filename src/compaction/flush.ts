// The silent turn that saves what is worth keeping. Only `remember` is honoured, and nothing of it joins the history.

import { callsOf, textOf } from "../context/messages.js";
import { toChunks } from "../context/plain-text.js";
import { abridge, textTokens } from "../context/tokens.js";
import type { ModelReply } from "../model/port.js";
import type { Housekeeper } from "./housekeeper.js";
import { flushInstruction, NOTE_MARK } from "./instructions.js";

const ATTEMPTS = 2;

const MARKED_NOTE = new RegExp(`^[-*\\s]*${NOTE_MARK}\\**(.+)$`);

function notesIn({ content, stop }: ModelReply, hasTools: boolean): string[] {
  if (hasTools) {
    return callsOf(content).flatMap(({ name, input: { note } }) =>
      name === "remember" && typeof note === "string" ? [note] : [],
    );
  }
  const lines = textOf(content).split("\n");
  // A line that was cut off may say the opposite of what was meant.
  return lines
    .slice(0, stop === "length" ? -1 : undefined)
    .flatMap((line) => MARKED_NOTE.exec(line)?.[1]?.trim() || []);
}

/**
 * Adds the notes that the model wants saved to `notes`, as they come, so that a late failure does not lose them.
 * One response holds all of a chunk's notes, so no second call is paid for.
 */
export async function collectNotes(
  keeper: Housekeeper,
  forgotten: readonly string[],
  notes: string[],
  signal: AbortSignal,
): Promise<string[]> {
  const { view, profile } = keeper;
  const model = await keeper.modelFor(profile.settings.compaction.memoryFlush.model, signal);
  const hasTools = model.traits.tools;
  const instruction = flushInstruction(forgotten, hasTools);
  const errand = { purpose: "flush", signal, attempts: ATTEMPTS, instructionTokens: textTokens(instruction) } as const;
  return keeper.run(model, errand, {
    async onPrefix(ask) {
      const reply = await ask(instruction);
      notes.push(...notesIn(reply, hasTools));
      return notes.length || !callsOf(reply.content).length ? notes : undefined;
    },
    async inPlainText(ask, room) {
      const remember = await keeper.runtime.toolbox.find("remember");
      const tools = remember ? [remember.definition] : [];
      const known = abridge(`${view.prefix.notes}\n${textOf(view.summary?.parts ?? [])}`.trim(), room / 8);
      for (const chunk of toChunks(view.items, room * 0.7)) {
        notes.push(...notesIn(await ask(`${known}\n${chunk}\n${instruction}`.trim(), tools), hasTools));
      }
      return notes;
    },
  });
}

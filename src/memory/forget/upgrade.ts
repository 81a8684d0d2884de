// Converts tombstones of the first release, which also hold inferred names and every value that stood near the words.

import { z } from "zod";
import type { Transcripts } from "../../chat/transcripts.js";
import { callsOf } from "../../context/messages.js";
import { saidIn } from "../text/passages.js";
import { type Tombstone, tombstoneSchema } from "./forgotten.js";
import { bare, isCommon } from "./literals.js";
import { Phrase } from "./phrase.js";
import { comparable, linesOf } from "./text.js";
import { storedIn, valuesSaid } from "./transcript.js";
import { type Value, valuesOf } from "./values.js";

/** Its values are stored without their punctuation. */
export const inferredTombstoneSchema = tombstoneSchema
  .pick({ words: true, at: true, chatId: true, stamp: true, logs: true })
  .extend({ values: z.array(z.string()), facts: z.array(z.array(z.string())) });
export type InferredTombstone = z.output<typeof inferredTombstoneSchema>;

/** A quick conversion that does not read the transcript. To be safe, it keeps every value that is not common. */
export function withoutInference({ words, at, chatId, stamp, logs, values }: InferredTombstone): Tombstone {
  const kept = values.filter((text) => !isCommon(text)).map((text) => ({ text, isCommon: false }));
  return { words, values: kept, spared: [], at, chatId, stamp, logs, replies: [], isRenewed: false, restated: [] };
}

/**
 * Finds the values again in the chat as it was at the /forget. The notes of that time are in its prefix entries and
 * tool calls. An old value that the chat does not explain came from a deleted line, and stays forgotten.
 */
export async function upgraded(old: InferredTombstone, transcripts: Transcripts): Promise<Tombstone> {
  const tombstone = withoutInference(old);
  const phrase = new Phrase(old.words);
  const now = await transcripts.logs(old.chatId);
  const logs = now.logs.map(({ session, lastSeq }) => ({
    session,
    lastSeq: Math.min(lastSeq, old.logs.find((log) => log.session === session)?.lastSeq ?? 0),
  }));
  const chat = () => storedIn(transcripts, old.chatId, { ...now, logs });
  const { given, replies } = await valuesSaid(chat(), phrase, (_, text) => text);
  const values: Value[] = [...given.values()].flat();
  let unexplained = tombstone.values;
  let isReply = false;
  for await (const { entry } of chat()) {
    const calls = entry.kind === "assistant" ? callsOf(entry.content) : [];
    const noted = entry.kind === "prefix" ? entry.notes : calls.map(({ input }) => input.note ?? "").join("\n");
    values.push(...valuesOf(noted, phrase).values);
    const said = saidIn(entry);
    const text = said && said.by !== "tool" ? said.text : "";
    const named = (line: string): boolean => phrase.isIn(comparable(line));
    const origins = bare([...linesOf(noted).filter(named), isReply || named(text) ? text : ""].join(" "));
    unexplained = unexplained.filter((value) => !origins.includes(value.text));
    if (text) isReply = named(text);
  }
  const distinct = new Map([...unexplained, ...values].map((value) => [bare(value.text), value]));
  return { ...tombstone, values: [...distinct.values()], replies };
}

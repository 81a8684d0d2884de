// Scans a whole chat for the values that belong to a phrase. The search index is not used, since it drops old messages.
import { yieldPeriodically } from "../../../common/wait.js";
import { type ChatLogs, entriesOf, type Transcripts } from "../../chat/transcripts.js";
import { refOf, saidIn } from "../text/passages.js";
import type { StoredEntry } from "./forgotten.js";
import type { Phrase } from "./phrase.js";
import { type Value, valuesOf } from "./values.js";

export async function* storedIn(transcripts: Transcripts, chatId: string, { stamp, logs }: ChatLogs) {
  const yieldIfDue = yieldPeriodically();
  for (const { session, lastSeq } of logs) {
    for await (const entry of entriesOf(transcripts, chatId, { session, from: 1, to: lastSeq })) {
      yield { chatId, stamp, session, entry } satisfies StoredEntry;
      await yieldIfDue();
    }
  }
}

export const refTo = ({ session, entry }: StoredEntry): string => refOf({ session, seq: entry.seq });

/** Removes text that is already forgotten. */
type Shown = (stored: StoredEntry, text: string) => string;

/**
 * Returns the values in each message by its ref, and the refs of the messages in which a common value matches without
 * the words. Tool results are skipped.
 */
export async function valuesSaid(chat: AsyncIterable<StoredEntry>, phrase: Phrase, shown: Shown) {
  const given = new Map<string, Value[]>();
  const replies: string[] = [];
  let last: { session: number; isOpen: boolean; gaveCommon: boolean } | undefined;
  for await (const stored of chat) {
    const said = saidIn(stored.entry);
    if (!said || said.by === "tool") continue;
    if (last?.session !== stored.session) last = undefined;
    let found = valuesOf(said.text, phrase, last?.isOpen);
    if (found.values.length || found.isOpen) found = valuesOf(shown(stored, said.text), phrase, last?.isOpen);
    const gaveCommon = found.values.some(({ isCommon }) => isCommon);
    if (found.values.length) given.set(refTo(stored), found.values);
    if (gaveCommon || (last?.gaveCommon && said.by === "assistant")) replies.push(refTo(stored));
    last = { session: stored.session, isOpen: found.isOpen, gaveCommon };
  }
  return { given, replies };
}

// Reading a whole chat for the values that belong to some words. The search index would not do: it drops old messages.
import { yieldPeriodically } from "../../../common/wait.js";
import type { ChatLogs, Transcripts } from "../../chat/transcripts.js";
import { entriesOf } from "../../chat/transcripts.js";
import { refOf, saidIn } from "../text/passages.js";
import type { StoredEntry } from "./forgotten.js";
import type { Phrase } from "./phrase.js";
import { type Value, valuesOf } from "./values.js";

export async function* storedIn(
  transcripts: Transcripts,
  chatId: string,
  { stamp, logs }: ChatLogs,
): AsyncGenerator<StoredEntry> {
  const yieldIfDue = yieldPeriodically();
  for (const { session, lastSeq } of logs) {
    for await (const entry of entriesOf(transcripts, chatId, { session, from: 1, to: lastSeq })) {
      yield { chatId, stamp, session, entry };
      await yieldIfDue();
    }
  }
}

export const refTo = ({ session, entry }: StoredEntry): string => refOf({ session, seq: entry.seq });

/**
 * The values that each message gives, by its ref, and the refs at which a common value counts by itself.
 * `shown` leaves out of a message what must not be read. Tools' results give no values.
 */
export async function valuesSaid(
  chat: AsyncIterable<StoredEntry>,
  phrase: Phrase,
  shown: (stored: StoredEntry, text: string) => string,
): Promise<{ given: Map<string, Value[]>; replies: string[] }> {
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

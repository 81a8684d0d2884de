// The messages worth reading when something is to be forgotten, found through the index.

import { entriesOf } from "../session/pages.js";
import type { SessionLog, Transcripts } from "../session/port.js";
import type { Passage } from "./chat-index.js";
import { type Place, refOf, type Said, saidIn } from "./passages.js";
import type { TermIndex } from "./term-index.js";
import type { Traces } from "./traces.js";
import { wordOf, words } from "./words.js";

/** Only the newest are read. The others are hidden all the same, since that is decided whenever one is recalled. */
export const MAX_SUSPECTS = 2000;
/** A place this near is reached by reading on. */
const NEARBY = 50;

/** The messages that may show the traces, oldest first. `said` are the sentences from which those were taken. */
export function suspectsOf(terms: TermIndex<Passage>, { topic, values, facts }: Traces, said: string[]): Place[] {
  const rarest = (all: string[]): string[] =>
    all.toSorted((a, b) => terms.postings(a).length - terms.postings(b).length).slice(0, 1);
  // Where words are not spaced, a stem may lie inside a longer one, with which it shares its pieces.
  const formsOf = (stem: string): string[] => [stem, ...rarest(wordOf(stem).pieces)];

  const suspects = new Map<string, Place>();
  function addWith(stems: string[], least: number): void {
    const counts = new Map<string, number>();
    for (const stem of stems) {
      const ids = formsOf(stem).flatMap((form) => terms.postings(form));
      const holders = new Map(ids.map((id) => terms.passages[id] as Passage).map((each) => [refOf(each), each]));
      for (const [ref, place] of holders) {
        counts.set(ref, (counts.get(ref) ?? 0) + 1);
        if (counts.get(ref) === least) suspects.set(ref, place);
      }
    }
  }

  addWith(topic, topic.length);
  const parts = [...new Set(said.flatMap(words).map(({ stem }) => stem))];
  // The index knows an address or a spaced number only by its parts.
  for (const value of values) addWith([value, ...rarest(parts.filter((part) => value.includes(part)))], 1);
  for (const fact of facts) addWith(fact, Math.min(2, fact.length));
  return [...suspects.values()].sort((a, b) => a.session - b.session || a.seq - b.seq).slice(-MAX_SUSPECTS);
}

/** What was said at each place, and after it up to the next message that is no tool's result. */
export async function* saidAt(
  transcripts: Transcripts,
  { chatId, logs }: { chatId: string; logs: SessionLog[] },
  places: Place[],
): AsyncGenerator<Said & Place> {
  for (const { session, lastSeq } of logs) {
    const wanted = new Set(places.filter((place) => place.session === session).map(({ seq }) => seq));
    let readTo = 0;
    for (const from of wanted) {
      if (from <= readTo) continue;
      let isAnswered = false;
      for await (const entry of entriesOf(transcripts, chatId, { session, from, to: lastSeq }, 2 * NEARBY)) {
        if (isAnswered && entry.seq > readTo + NEARBY) break;
        const said = saidIn(entry);
        if (!said || (isAnswered && !wanted.has(entry.seq))) continue;
        yield { ...said, session, seq: entry.seq };
        readTo = entry.seq;
        isAnswered = !wanted.has(entry.seq) && said.by !== "tool";
      }
    }
  }
}

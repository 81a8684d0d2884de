// Puts a chat's messages into its index, and keeps track of how far each log has come.
import { HOUR_MS } from "../../../common/dates.js";
import type { EntryPosition } from "../text/passages.js";
import type { IdRange, IndexFile, Passage } from "./index-file.js";

/** After a longer pause, the next message is taken to be about something else. */
const PAUSE_MS = 3 * HOUR_MS;
/** A session's ids count its messages, and from the middle on its tools' results: an answer stays beside its question. */
const IDS_PER_SESSION = 2 ** 32;
const RESULTS_FROM = IDS_PER_SESSION / 2;
const PROGRESS = "progress";

/** `text` is unset if it is forgotten. It keeps its id, so that the others keep theirs. */
export type NewPassage = Omit<Passage, "id" | "thread" | "text"> & { text?: string };

/** What a log's entries after `after` up to `last` hold. `lost` counts those that could not be read. */
export type Batch = {
  forgotten: string;
  session: number;
  after: number;
  last: number;
  lost: number;
  passages: NewPassage[];
};

type Cursor = { seq: number; lost: number; messages: number; results: number; thread: number; at: number };
/** `forgotten` is the version of the tombstones under which the logs were read. */
type Progress = { forgotten: string; cursors: Record<number, Cursor> };

const UNREAD: Cursor = { seq: 0, lost: 0, messages: 0, results: 0, thread: 0, at: 0 };

export const sessionOf = (id: number): number => Math.floor(id / IDS_PER_SESSION);

/** A session's messages before an entry, without tools' results. */
export function messagesBefore(index: IndexFile, { session, seq }: EntryPosition): IdRange {
  const from = session * IDS_PER_SESSION;
  return { from, to: index.lastId({ from, to: from + RESULTS_FROM - 1 }, seq) ?? from - 1 };
}

/** The last entry that is indexed, by session. After a forgetting or a restore, every log is to be read again. */
export function indexedUpTo(index: IndexFile, forgotten: string): Map<number, number> {
  const progress = index.state<Progress>(PROGRESS);
  if (progress?.forgotten === forgotten)
    return new Map(Object.entries(progress.cursors).map(([session, { seq }]) => [Number(session), seq]));
  index.transaction(() => index.setState(PROGRESS, { forgotten, cursors: {} }));
  return new Map();
}

export const lostEntries = (index: IndexFile): number =>
  Object.values(index.state<Progress>(PROGRESS)?.cursors ?? {}).reduce((total, { lost }) => total + lost, 0);

/** False if the batch is not the next one, because another process got there first. */
export function addBatch(index: IndexFile, { forgotten, session, after, last, lost, passages }: Batch): boolean {
  return index.transaction(() => {
    const progress = index.state<Progress>(PROGRESS);
    const cursor = { ...(progress?.cursors[session] ?? UNREAD) };
    if (progress?.forgotten !== forgotten || cursor.seq !== after) return false;
    for (const { text, ...passage } of passages) {
      const isResult = passage.kind === "tool";
      const id = session * IDS_PER_SESSION + (isResult ? RESULTS_FROM + cursor.results++ : cursor.messages++);
      if (!isResult && Math.abs(passage.at - cursor.at) >= PAUSE_MS) cursor.thread++;
      if (!isResult) cursor.at = passage.at;
      if (text === undefined) index.remove(id);
      else index.add({ ...passage, id, text, thread: isResult ? passage.seq : cursor.thread });
    }
    progress.cursors[session] = { ...cursor, seq: last, lost: cursor.lost + lost };
    index.setState(PROGRESS, progress);
    return true;
  });
}

// One chat's index. It holds no text: hits are read from the transcript.

import { sum } from "../../../common/compute.js";
import { DAY_MS, HOUR_MS, localDay } from "../../../common/dates.js";
import { yieldPeriodically } from "../../../common/wait.js";
import type { SessionLog, Transcripts } from "../../chat/transcripts.js";
import { entriesOf } from "../../chat/transcripts.js";
import type { Entry } from "../../context/entries.js";
import { isLost } from "../../context/lost.js";
import { type EntryPosition as Place, passagesOf, type Said, type Span, saidIn } from "../text/passages.js";
import { words } from "../text/words.js";
import { TermIndex } from "./term-index.js";

/** After a longer pause, the next message is taken to be about something else. */
const PAUSE_MS = 3 * HOUR_MS;
/** Every time zone's days begin on a quarter of an hour. */
const QUARTER_MS = 900_000;

export type Speaker = { by: Said["by"]; name: string; stems: string[] };
export type Passage = Place & Span & { day: number; speaker: Speaker };
type Progress = { seq: number; lastId?: number; lastAt: number; lastUserSeq?: number };

export class ChatIndex {
  readonly terms = new TermIndex<Passage>();
  readonly speakers = new Map<string, Speaker>();
  lastDay = 0;
  /** The newest day of which something was dropped to stay within the size limit. */
  droppedUntil: number | undefined;
  /** How many entries could not be read. */
  lost = 0;
  readonly #progress = new Map<number, Progress>();
  #messageBudget = { number: Number.NaN, day: 0 };

  constructor(
    readonly chatId: string,
    readonly stamp: string,
    readonly options: { transcripts: Transcripts; timeZone: string; maxBytes: number },
  ) {}

  /** The newest message from a user in the newest session. */
  get newestAsk(): Place | undefined {
    const session = Math.max(...this.#progress.keys());
    const seq = this.#progress.get(session)?.lastUserSeq;
    return session > 0 && seq ? { session, seq } : undefined;
  }

  backlog(logs: SessionLog[]): number {
    return sum(logs, ({ session, lastSeq }) => lastSeq - (this.#progress.get(session)?.seq ?? 0));
  }

  /** Calls must not overlap. One that fails can be repeated. */
  async catchUp(logs: SessionLog[]): Promise<void> {
    const { transcripts, maxBytes } = this.options;
    const yieldIfDue = yieldPeriodically();
    for (const { session, lastSeq } of logs) {
      const progress = this.#progress.get(session) ?? { seq: 0, lastAt: 0 };
      this.#progress.set(session, progress);
      for await (const entry of entriesOf(transcripts, this.chatId, { session, from: progress.seq + 1, to: lastSeq })) {
        await this.#add(session, entry, progress, yieldIfDue);
        progress.seq = entry.seq;
        if (this.terms.bytes > maxBytes) await this.#shrink();
      }
    }
  }

  async #add(session: number, entry: Entry, progress: Progress, yieldIfDue: () => unknown): Promise<void> {
    if (entry.kind === "user") progress.lastUserSeq = entry.seq;
    if (isLost(entry)) this.lost++;
    const said = saidIn(entry);
    if (!said) return;
    const speaker = this.#speaker(said);
    const day = this.#dayOf(entry.at);
    // A tool's result stands aside, so that a question and its answer stay neighbours.
    const goesOn = said.by !== "tool" && Math.abs(entry.at - progress.lastAt) < PAUSE_MS;
    let id = goesOn ? progress.lastId : undefined;
    for (const { start, end } of passagesOf(said)) {
      const passage = { session, seq: entry.seq, start, end, day, speaker };
      id = this.terms.add(passage, words(said.text.slice(start, end)), id);
      await yieldIfDue();
    }
    this.lastDay = Math.max(this.lastDay, day);
    if (said.by !== "tool") Object.assign(progress, { lastId: id, lastAt: entry.at });
  }

  #speaker({ by, speaker: name }: Said): Speaker {
    const stems = (): string[] => (by === "user" ? words(name).map(({ stem }) => stem) : []);
    const speaker = this.speakers.get(`${by} ${name}`) ?? { by, name, stems: stems() };
    this.speakers.set(`${by} ${name}`, speaker);
    return speaker;
  }

  #dayOf(at: number): number {
    const number = Math.floor(at / QUARTER_MS);
    if (number !== this.#messageBudget.number) {
      this.#messageBudget = { number, day: (Date.parse(localDay(at, this.options.timeZone)) / DAY_MS) | 0 };
    }
    return this.#messageBudget.day;
  }

  /** Drops a quarter of the passages: tools' results before messages, and the oldest first. */
  async #shrink(): Promise<void> {
    const worth = ({ speaker, day }: Passage): number => day - (speaker.by === "tool" ? 1_000_000 : 0);
    const sorted = Int32Array.from(this.terms.passages.map(worth)).sort();
    const messageBudget = Math.floor(sorted.length / 4);
    const border = sorted[messageBudget] ?? 0;
    let onBorder = messageBudget + 1 - sorted.indexOf(border);
    const ids = await this.terms.retain((passage) => {
      if (worth(passage) > border || (worth(passage) === border && onBorder-- <= 0)) return true;
      this.droppedUntil = Math.max(this.droppedUntil ?? 0, passage.day);
      return false;
    });
    for (const progress of this.#progress.values()) progress.lastId = ids[progress.lastId ?? -1];
  }
}

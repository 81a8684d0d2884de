// Searching a chat's archive and notes. Loaded on first use.

import { counted } from "../../../common/format.js";
import { clip } from "../../../common/text.js";
import { within } from "../../../common/wait.js";
import type { UntrustedLevel } from "../../../queue/messages.js";
import type { Entry } from "../../context/entries.js";
import type { Forgotten } from "../forget/forgotten.js";
import { isUnverified } from "../notes/trust.js";
import { isUntrustedEntry as isFromOutside, refOf, saidIn } from "../text/passages.js";
import type { Passage } from "./chat-index.js";
import { dayName, type Excerpt, layOut, windowOf } from "./excerpts.js";
import { Indexes, type IndexOptions } from "./indexes.js";
import { type Match, matches, queryWords } from "./match.js";
import type { NoteLine } from "./notes-index.js";
import { clausesOf, rank } from "./rank.js";
import { strongMatches } from "./unasked.js";

const ATTACHED_CHARS = 2000;
/** Leaves room for the frame and its lead-in. */
const ATTACHED_FRAME_CHARS = 150;
/** For an index that is being built: enough for some thousands of messages, even in a process that has just started. */
const PATIENCE_MS = 250;
const NOTES = { limit: 15, boost: 1.5, floor: 0.2 };
const NOTHING = "Nothing found. Try other words.";

export type Query = {
  chatId: string;
  workspace: string;
  query: string;
  maxChars: number;
  /** The newest message is the one being answered, and so is left out. */
  inTurn?: boolean;
  /** Called if the answer may hold text from the web or an MCP server. */
  onOutside?: () => void;
};

export type NewMessage = {
  chatId: string;
  workspace: string;
  session: number;
  /** The first entry that the model still sees. */
  before: number;
  text: string;
  /** Entries that were attached already. */
  skip: Set<number>;
};
export type Attachment = { text: string; quotes: number[]; untrusted?: UntrustedLevel };

type Scored = Excerpt & { score: number };

export class Recall {
  readonly indexes: Indexes;

  constructor(readonly options: IndexOptions) {
    this.indexes = new Indexes(options);
  }

  async search(
    { chatId, workspace, query, maxChars, inTurn, onOutside }: Query,
    forgotten: Forgotten,
  ): Promise<string> {
    const [notes, { found, stamp, droppedUntil, lost }] = await Promise.all([
      this.#notes(workspace, query, forgotten),
      this.indexes.withChat(chatId, (index) => {
        const ask = inTurn ? index.newestAsk : undefined;
        const found = matches(index, query, ({ session, seq }) => seq !== ask?.seq || session !== ask.session);
        return { found, stamp: index.stamp, droppedUntil: index.droppedUntil, lost: index.lost };
      }),
    ]);
    const messages = await this.#read({ chatId, stamp }, found, maxChars, forgotten);
    const floor = (messages[0]?.score ?? 0) * NOTES.floor;
    const excerpts = [...notes.filter(({ score }) => score >= floor), ...messages].sort((a, b) => b.score - a.score);
    const caveat =
      (droppedUntil ? `\n(The archive is too large to search in full up to ${dayName(droppedUntil)}.)` : "") +
      (lost ? `\n(Not searched: ${counted(lost, "damaged line")} of the archive. \`besom doctor\` says where.)` : "");
    const { text, shown } = layOut(excerpts, maxChars - caveat.length);
    if (shown.some(({ isOutside }) => isOutside)) onOutside?.();
    return clip((text || NOTHING) + caveat, maxChars);
  }

  async attach(message: NewMessage, forgotten: () => Promise<Forgotten>): Promise<Attachment | undefined> {
    const { chatId, session, before, text, skip } = message;
    const patience = PATIENCE_MS - this.indexes.busyMs(chatId);
    if (patience <= 0) return undefined;
    // No tool's result: a web page must not come back into a turn that is trusted not to have read it.
    const allows = (passage: Passage): boolean =>
      passage.session === session && passage.seq < before && passage.speaker.by !== "tool";
    const matching = this.indexes.withChat(chatId, (index) => ({
      stamp: index.stamp,
      found: strongMatches(index, text, allows, skip),
    }));
    const outcome = await within(patience, matching);
    if (!outcome?.found.length) return undefined;
    const excerpts = await this.#read(
      { chatId, stamp: outcome.stamp },
      outcome.found,
      ATTACHED_CHARS,
      await forgotten(),
    );
    const { text: laidOut, shown } = layOut(excerpts, ATTACHED_CHARS - ATTACHED_FRAME_CHARS);
    const quotes = new Set(shown.flatMap((excerpt) => excerpt.message?.seq ?? []));
    const untrusted = shown.some(({ isOutside }) => isOutside) || undefined;
    return laidOut ? { text: laidOut, quotes: [...quotes].sort((a, b) => a - b), untrusted } : undefined;
  }

  async #notes(workspace: string, query: string, forgotten: Forgotten): Promise<Scored[]> {
    const index = await this.indexes.notes(workspace);
    if (index.size === 0) return [];
    const clauses = queryWords(query).flatMap((word) => clausesOf(index, word));
    return rank(index, clauses, { limit: NOTES.limit, boost: () => NOTES.boost }).flatMap(({ id, score }) => {
      const { file, text } = index.passages[id] as NoteLine;
      return forgotten.hides(text) ? [] : [{ heading: file, text, score, isOutside: isUnverified(text) }];
    });
  }

  /** Reads the best matches, and half as many again as can fit. */
  async #read(chat: { chatId: string; stamp: string }, found: Match[], maxChars: number, forgotten: Forgotten) {
    let left = maxChars * 1.5;
    const wanted = found.filter(({ passage }) => {
      left -= passage.end - passage.start;
      return left + passage.end - passage.start > 0 || !forgotten.isEmpty;
    });
    const reads = new Map<string, Promise<Entry[]>>();
    const excerpts = wanted.map(async ({ passage, score }): Promise<Scored[]> => {
      const { session, seq, start, day } = passage;
      const read = reads.get(refOf(passage)) ?? this.options.transcripts.read(chat.chatId, session, seq, seq);
      reads.set(refOf(passage), read);
      const [entry] = await read;
      const said = entry && saidIn(entry);
      if (!said) return [];
      const text = windowOf(said.text, passage);
      if (forgotten.hidesStored({ ...chat, session, entry }, text)) return [];
      const message = { session, seq, start, speaker: said.speaker, isResult: said.by === "tool" };
      return [{ heading: dayName(day), text, message, score, isOutside: isFromOutside(entry) }];
    });
    return (await Promise.all(excerpts)).flat();
  }
}

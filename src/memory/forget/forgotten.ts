// A tombstone records one /forget. This file decides which texts a workspace's tombstones hide.

import { createHash } from "node:crypto";
import { z } from "zod";
import { head } from "../../../common/text.js";
import type { Entry } from "../../context/entries.js";
import { textOf } from "../../context/messages.js";
import type { View } from "../../context/view.js";
import { refOf } from "../text/passages.js";
import { isCommon } from "./literals.js";
import { Matcher, termsSchema } from "./matcher.js";
import { comparable, isQuestion, sentences } from "./text.js";

const SPEAKS_OF_FORGETTING = /\b(?:forg[eo]t|delete|erase|lupa|hapus)|잊|지워|삭제|忘|削除|删|刪|забу|удали/i;
const ASKS = /^\W*(?:please )?(?:tell|show|give|remind|find|recall|search|what|do you)\b|알려|뭐|教えて|告诉/i;
const ASKS_TO_REMEMBER = /\b(?:can|could|would|will|please)\b.*\b(?:remember|note|save)\b/i;
/** Only the start of a message can restate something. The rest of a long one was probably pasted. */
const RESTATEMENT_CHARS = 4000;

export const chatLogsSchema = z.object({
  stamp: z.string(),
  logs: z.array(z.object({ session: z.number(), lastSeq: z.number() })),
});

/** `chatId` is the chat in which /forget was sent, and `logs` is how long that chat's logs were at the time. */
export const tombstoneSchema = termsSchema.extend({
  ...chatLogsSchema.shape,
  at: z.number(),
  chatId: z.string(),
  asker: z.object({ id: z.string(), name: z.string() }).optional(),
  /** The refs of the messages that gave a common value, and of the replies to them. */
  replies: z.array(z.string()),
  /** A user has since made a statement that contains the words. */
  isRenewed: z.boolean(),
  /** The values that users have since stated again. */
  restated: z.array(z.string()),
});
export type Tombstone = z.output<typeof tombstoneSchema>;

export type StoredEntry = { chatId: string; stamp: string; session: number; entry: Entry };
/** As much of one as the search index knows. */
type EntryPlace = Omit<StoredEntry, "entry"> & { entry: Pick<Entry, "kind" | "seq" | "at"> };

/** Compares log positions where possible, since the platform's clock and this machine's may differ. */
function isOlder({ chatId, stamp, session, entry }: EntryPlace, tombstone: Tombstone): boolean {
  if (chatId !== tombstone.chatId || stamp !== tombstone.stamp) return entry.at <= tombstone.at;
  return entry.seq <= (tombstone.logs.find((log) => log.session === session)?.lastSeq ?? 0);
}

/** Records in the tombstone what a later user message states again. A question does not count as a statement. */
export function withRestatements(tombstone: Tombstone, matcher: Matcher, stored: StoredEntry): Tombstone {
  if (stored.entry.kind !== "user" || isOlder(stored, tombstone)) return tombstone;
  let { isRenewed } = tombstone;
  const restated = new Set(tombstone.restated);
  for (const sentence of sentences(head(stored.entry.text, RESTATEMENT_CHARS))) {
    if (SPEAKS_OF_FORGETTING.test(sentence)) continue;
    if ((isQuestion(sentence) || ASKS.test(sentence)) && !ASKS_TO_REMEMBER.test(sentence)) continue;
    const hasWords = matcher.phrase.isIn(comparable(sentence));
    isRenewed ||= hasWords;
    for (const { text, isCommon } of matcher.valuesIn(sentence)) if (hasWords || !isCommon) restated.add(text);
  }
  return { ...tombstone, isRenewed, restated: [...restated] };
}

/** One matcher for text from before the /forget, and one for text written after it. */
function matchersOf(tombstone: Tombstone) {
  const { values, restated, isRenewed } = tombstone;
  const old = new Matcher(tombstone);
  const standing = values.filter(({ text }) => !restated.includes(text));
  // `/forget 12` hides the existing mentions of 12, but not future ones.
  const isOnlyCommon = old.phrase.words.length === 0 && old.phrase.literals.every(isCommon);
  const later = restated.length ? new Matcher({ ...tombstone, values: standing }) : old;
  return { tombstone, old, later, allowsWords: isRenewed || isOnlyCommon };
}

export class Forgotten {
  /** Differs whenever other entries may be hidden. */
  readonly version: string;
  readonly #matchers: ReturnType<typeof matchersOf>[];

  constructor(tombstones: Tombstone[]) {
    const states = tombstones.map(({ at, words, values, isRenewed, restated }) =>
      JSON.stringify([at, words, values, isRenewed, restated]),
    );
    this.version = createHash("sha256").update(states.sort().join()).digest("hex");
    this.#matchers = tombstones.map(matchersOf);
  }

  get isEmpty(): boolean {
    return this.#matchers.length === 0;
  }

  /**
   * The forgotten words that the model must keep out of its notes. Only those in its view are returned, since naming
   * the others would reveal them.
   */
  wordsIn({ summary, items }: View): string[] {
    const active = this.#matchers.filter(({ allowsWords }) => !allowsWords);
    if (active.length === 0) return [];
    const texts = [...(summary ? [summary] : []), ...items].map((item) =>
      textOf(item.kind === "assistant" ? item.content : item.parts),
    );
    const shown = active.filter(({ tombstone }) => {
      const matcher = new Matcher({ ...tombstone, values: [] });
      return texts.some((text) => matcher.covers(text));
    });
    return [...new Set(shown.map(({ tombstone }) => tombstone.words))];
  }

  /** Whether a note, an identifier or a line of a summary would bring something forgotten back. */
  readonly hides = (text: string): boolean => this.hidesFrom(Number.POSITIVE_INFINITY, text);

  /** Like `hides`, for text that was written at a known time. */
  hidesFrom(at: number, text: string): boolean {
    return this.#matchers.some(({ tombstone, old, later, allowsWords }) =>
      at <= tombstone.at ? old.coversLine(text) : later.coversLine(text, { allowsWords }),
    );
  }

  /** Whether a /forget since `at` covers the text. Work that began before one still knows what it removed. */
  hidesSince(at: number, text: string): boolean {
    return this.#matchers.some(({ tombstone, old }) => at <= tombstone.at && old.covers(text));
  }

  /** Like `hides`, for text from a transcript entry. What a user says after the /forget is never hidden. */
  hidesStored(stored: EntryPlace, text: string): boolean {
    const ref = refOf({ session: stored.session, seq: stored.entry.seq });
    return this.#matchers.some(({ tombstone, old, later, allowsWords }) => {
      if (!isOlder(stored, tombstone)) return stored.entry.kind !== "user" && later.covers(text, { allowsWords });
      return old.covers(text, { isReply: stored.chatId === tombstone.chatId && tombstone.replies.includes(ref) });
    });
  }
}

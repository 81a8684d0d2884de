// What a workspace has forgotten, and what its users have said again since.

import { head } from "../../../common/text.js";
import type { ChatLogs } from "../../chat/transcripts.js";
import type { Entry } from "../../context/entries.js";
import { textOf } from "../../context/messages.js";
import type { View } from "../../context/view.js";
import { refOf } from "../text/passages.js";
import { isCommon } from "./literals.js";
import { Matcher, type Terms } from "./matcher.js";
import { comparable, isQuestion, sentences } from "./text.js";

const SPEAKS_OF_FORGETTING = /\b(?:forg[eo]t|delete|erase|lupa|hapus)|잊|지워|삭제|忘|削除|删|刪|забу|удали/i;
const ASKS = /^\W*(?:please )?(?:tell|show|give|remind|find|recall|search|what|do you)\b|알려|뭐|教えて|告诉/i;
const ASKS_TO_REMEMBER = /\b(?:can|could|would|will|please)\b.*\b(?:remember|note|save)\b/i;
/** What lies further on in a message was pasted, and is no deliberate statement. */
const HEARD_CHARS = 4000;

/** `chatId` is where it was asked for, and `logs` say how far that chat had come. */
export type Tombstone = Terms &
  ChatLogs & {
    at: number;
    chatId: string;
    asker?: { id: string; name: string };
    /** The refs of the messages that gave a value, and of the replies to them. */
    replies: string[];
    /** A user has made a statement with the words since. */
    isRenewed: boolean;
    /** The values that users have stated again since. */
    restated: string[];
  };

export type StoredEntry = { chatId: string; stamp: string; session: number; entry: Entry };

/** By position where it can be, since a message's time is the platform's and a tombstone's is this machine's. */
function isOlder({ chatId, stamp, session, entry }: StoredEntry, tombstone: Tombstone): boolean {
  if (chatId !== tombstone.chatId || stamp !== tombstone.stamp) return entry.at <= tombstone.at;
  return entry.seq <= (tombstone.logs.find((log) => log.session === session)?.lastSeq ?? 0);
}

/** The tombstone as it stands once a user has said something. Asking about a thing does not bring it back. */
export function afterHearing(tombstone: Tombstone, ban: Matcher, stored: StoredEntry): Tombstone {
  if (stored.entry.kind !== "user" || isOlder(stored, tombstone)) return tombstone;
  let { isRenewed } = tombstone;
  const restated = new Set(tombstone.restated);
  for (const sentence of sentences(head(stored.entry.text, HEARD_CHARS))) {
    if (SPEAKS_OF_FORGETTING.test(sentence)) continue;
    if ((isQuestion(sentence) || ASKS.test(sentence)) && !ASKS_TO_REMEMBER.test(sentence)) continue;
    const hasWords = ban.phrase.isIn(comparable(sentence));
    isRenewed ||= hasWords;
    for (const { text, isCommon } of ban.valuesIn(sentence)) if (hasWords || !isCommon) restated.add(text);
  }
  return { ...tombstone, isRenewed, restated: [...restated] };
}

/** One ban for what was there before the forgetting, and one for what is written after it. */
function bansOf(tombstone: Tombstone) {
  const { values, restated, isRenewed } = tombstone;
  const old = new Matcher(tombstone);
  const standing = values.filter(({ text }) => !restated.includes(text));
  // `/forget 12` is about the twelves that there were.
  const isOnlyCommon = old.phrase.words.length === 0 && old.phrase.literals.every(isCommon);
  const later = restated.length ? new Matcher({ ...tombstone, values: standing }) : old;
  return { tombstone, old, later, allowsWords: isRenewed || isOnlyCommon };
}

export class Forgotten {
  readonly #bans: ReturnType<typeof bansOf>[];

  constructor(tombstones: Tombstone[]) {
    this.#bans = tombstones.map(bansOf);
  }

  get isEmpty(): boolean {
    return this.#bans.length === 0;
  }

  /** The words that the model is to keep out of its notes. To name those that it cannot see would tell it them. */
  wordsIn({ summary, items }: View): string[] {
    const banned = this.#bans.filter(({ allowsWords }) => !allowsWords);
    if (banned.length === 0) return [];
    const texts = [...(summary ? [summary] : []), ...items].map((item) =>
      textOf(item.kind === "assistant" ? item.content : item.parts),
    );
    const shown = banned.filter(({ tombstone }) => {
      const ban = new Matcher({ ...tombstone, values: [] });
      return texts.some((text) => ban.covers(text));
    });
    return [...new Set(shown.map(({ tombstone }) => tombstone.words))];
  }

  /** Whether a note, an identifier or a line of a summary would bring something forgotten back. */
  readonly hides = (text: string): boolean => this.hidesFrom(Number.POSITIVE_INFINITY, text);

  /** The same for text that was written at a known time. */
  hidesFrom(at: number, text: string): boolean {
    return this.#bans.some(({ tombstone, old, later, allowsWords }) =>
      at <= tombstone.at ? old.coversLine(text) : later.coversLine(text, { allowsWords }),
    );
  }

  /** The same for some text of a stored entry. What a user says after the forgetting is never hidden. */
  hidesStored(stored: StoredEntry, text: string): boolean {
    const ref = refOf({ session: stored.session, seq: stored.entry.seq });
    return this.#bans.some(({ tombstone, old, later, allowsWords }) => {
      if (!isOlder(stored, tombstone)) return stored.entry.kind !== "user" && later.covers(text, { allowsWords });
      return old.covers(text, { isReply: stored.chatId === tombstone.chatId && tombstone.replies.includes(ref) });
    });
  }
}

// Group talk that did not address besom, reactions and live locations cause no model call. They join the next turn.

import { counted } from "../../common/format.js";
import { clip } from "../../common/text.js";
import type { InboundMessage } from "../../queue/messages.js";
import { type FrameOptions, frameMessage, overheardText, quotesOf } from "../attachments/frames.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { OVERHEARD } from "../chat/transcripts.js";
import { enclose } from "../context/frames.js";
import { readOn } from "../context/prune.js";
import { abridge, textTokens } from "../context/tokens.js";
import { scrubQuoted, scrubText } from "../memory/forget/scrub.js";
import type { Memory } from "../memory/memory.js";
import { refOf } from "../memory/text/passages.js";
import type { ModelProfile } from "../requests/profile.js";
import { buryQuestions } from "./question.js";

/** Only this many are read: no more can fit, however short they are. */
const OVERHEARD_MESSAGES = 100;
const OVERHEARD_TOKENS = 3000;
/** Enough of a quote to tell which message is meant. */
const QUOTE_CHARACTERS = 200;
const LIVE_LOCATIONS = 20;

export function overhear(chat: ChatTransaction, messages: InboundMessage[]): void {
  for (const message of messages) {
    const { sender, at } = message;
    const text = overheardText(message);
    chat.state.chat = message.chat;
    if (message.isMove) {
      const others = (chat.state.moves ?? []).filter((move) => move.sender.id !== sender.id);
      chat.state.moves = [...others, { sender, text, at }].slice(-LIVE_LOCATIONS);
      continue;
    }
    buryQuestions(chat.state);
    const quotes = quotesOf(message).map((quote) => ({ ...quote, text: clip(quote.text, QUOTE_CHARACTERS) }));
    chat.overhear({ kind: "user", sender, text, parts: [], refersTo: quotes.length ? quotes : undefined }, at);
  }
}

/** Shows the model what was overheard since the last turn, and where the live locations are now. */
export async function joinOverheard(chat: ChatTransaction, memory: Memory, profile: ModelProfile): Promise<void> {
  const { moves = [] } = chat.state;
  chat.state.moves = undefined;
  const framing = {
    timeZone: profile.settings.userTimezone,
    ownZone: chat.state.timeZone,
    group: chat.state.chat.kind === "group",
  };
  const talk = await newestTalk(chat, memory, Math.min(OVERHEARD_TOKENS, profile.limits.summaryBudget), framing);
  const texts = [...talk, ...moves.map((move) => frameMessage(move, framing))];
  if (texts.length) chat.append({ kind: "aside", topic: "overheard", text: enclose("overheard", texts.join("\n")) });
}

/** The newest messages that the model has not been shown, after a line that says what is left out. */
async function newestTalk(
  chat: ChatTransaction,
  memory: Memory,
  budget: number,
  framing: FrameOptions,
): Promise<string[]> {
  const { overheard, stamp } = chat.state;
  const first = overheard.joinedSeq + 1;
  if (first > overheard.lastSeq) return [];
  const from = Math.max(first, overheard.lastSeq - OVERHEARD_MESSAGES + 1);
  const [entries, forgotten] = await Promise.all([
    chat.store.read(chat.id, OVERHEARD, from, overheard.lastSeq),
    memory.forgetting.tombstones.stored(chat.workspace),
  ]);
  overheard.joinedSeq = overheard.lastSeq;
  const texts: string[] = [];
  const ref = (seq: number) => refOf({ session: OVERHEARD, seq });
  let room = budget;
  let shownFrom = overheard.lastSeq + 1;
  for (const entry of entries.toReversed()) {
    if (entry.kind !== "user") continue;
    const gap = (offset: number) => `\n[… for the rest, ${readOn(ref(entry.seq), offset)} …]\n`;
    const stored = { chatId: chat.id, stamp, session: OVERHEARD, entry };
    const scrub = (text: string) => scrubText(text, (part) => forgotten.hidesStored(stored, part));
    const quotes = entry.refersTo?.map((quote) => ({ ...quote, text: scrubQuoted(forgotten, scrub(quote.text)) }));
    const text = frameMessage({ ...entry, text: abridge(scrub(entry.text), budget / 3, gap), quotes }, framing);
    room -= textTokens(text);
    if (room < 0) break;
    texts.unshift(text);
    shownFrom = entry.seq;
  }
  if (shownFrom > first) {
    const missing = `${counted(shownFrom - first, "earlier message")}, #${ref(first)} to #${ref(shownFrom - 1)}`;
    texts.unshift(`[Left out: ${missing}. recall reads them by ref, or finds them by words.]`);
  }
  return texts;
}

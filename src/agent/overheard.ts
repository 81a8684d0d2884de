// Group talk that did not address besom causes no model call. It is stored, and joins the next turn.

import { counted } from "../../common/format.js";
import type { InboundMessage } from "../../queue/messages.js";
import { frameMessage, overheardText } from "../attachments/frames.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { OVERHEARD } from "../chat/transcripts.js";
import { enclose } from "../context/frames.js";
import { readOn } from "../context/prune.js";
import { abridge, textTokens } from "../context/tokens.js";
import { scrubText } from "../memory/forget/scrub.js";
import type { Memory } from "../memory/memory.js";
import { refOf } from "../memory/text/passages.js";
import type { ModelProfile } from "../requests/profile.js";
import { buryQuestions } from "./question.js";

/** Only this many are read: no more can fit, however short they are. */
const OVERHEARD_MESSAGES = 100;
const OVERHEARD_TOKENS = 3000;

export function overhear(chat: ChatTransaction, messages: InboundMessage[]): void {
  buryQuestions(chat.state);
  for (const message of messages) {
    chat.overhear({ kind: "user", sender: message.sender, text: overheardText(message), parts: [] }, message.at);
    chat.state.chat = message.chat;
  }
}

/** Shows the model the newest of what was overheard since the last turn, and says what is left out. */
export async function joinOverheard(
  chat: ChatTransaction,
  memory: Memory,
  { limits, settings }: ModelProfile,
): Promise<void> {
  const { overheard, stamp } = chat.state;
  const first = overheard.joinedSeq + 1;
  if (first > overheard.lastSeq) return;
  const from = Math.max(first, overheard.lastSeq - OVERHEARD_MESSAGES + 1);
  const [entries, forgotten] = await Promise.all([
    chat.store.read(chat.id, OVERHEARD, from, overheard.lastSeq),
    memory.forgetting.tombstones.stored(chat.workspace),
  ]);
  overheard.joinedSeq = overheard.lastSeq;
  const budget = Math.min(OVERHEARD_TOKENS, limits.summaryBudget);
  const texts: string[] = [];
  const ref = (seq: number) => refOf({ session: OVERHEARD, seq });
  let room = budget;
  let shownFrom = overheard.lastSeq + 1;
  for (const entry of entries.toReversed()) {
    if (entry.kind !== "user") continue;
    const gap = (offset: number) => `\n[… for the rest, ${readOn(ref(entry.seq), offset)} …]\n`;
    const stored = { chatId: chat.id, stamp, session: OVERHEARD, entry };
    const words = scrubText(entry.text, (part) => forgotten.hidesStored(stored, part));
    const said = { ...entry, text: abridge(words, budget / 3, gap) };
    const text = frameMessage(said, { timeZone: settings.userTimezone, ownZone: chat.state.timeZone, group: true });
    room -= textTokens(text);
    if (room < 0) break;
    texts.unshift(text);
    shownFrom = entry.seq;
  }
  if (shownFrom > first) {
    const missing = `${counted(shownFrom - first, "earlier message")}, #${ref(first)} to #${ref(shownFrom - 1)}`;
    texts.unshift(`[Left out: ${missing}. recall reads them by ref, or finds them by words.]`);
  }
  if (texts.length) chat.append({ kind: "aside", topic: "overheard", text: enclose("overheard", texts.join("\n")) });
}

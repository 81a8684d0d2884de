// How much of a tool's result, or of a job's output, the model is shown, and where the whole is kept.

import { join } from "node:path";
import { isStorageFull } from "../../common/errors.js";
import { writeDurably } from "../../common/files.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { RECALL_TOOL } from "../context/entries.js";
import type { ToolCall } from "../context/messages.js";
import { readOn, shortenRecalled, shortenResult } from "../context/prune.js";
import { calibration } from "../context/size.js";
import { PDF_PAGE_TOKENS } from "../context/tokens.js";
import { newestStep, tokensOf, type View } from "../context/view.js";
import { refOf } from "../memory/text/passages.js";
import type { ModelProfile } from "../requests/profile.js";
import { claimRoom, MediaFullError } from "../tools/core/media.js";
import type { ToolContext } from "../tools/core/port.js";
import { shortHash } from "../workspace/files.js";
import type { FittedResult } from "./run.js";

const LEAST_RESULT_TOKENS = 300;

/** Where a whole text is kept, and the ref under which `recall` reads it. */
export type Place = Pick<ToolContext, "mediaFolder" | "mediaQuota"> & { ref: string };

/** For the entry that the chat appends next. */
export function nextPlace(chat: ChatTransaction, { mediaQuota }: Pick<Place, "mediaQuota">): Place {
  const { number: session, lastSeq } = chat.state.session;
  return { mediaFolder: chat.mediaFolder, mediaQuota, ref: refOf({ session, seq: lastSeq + 1 }) };
}

export const maxPdfPages = ({ model, limits }: ModelProfile): number | undefined =>
  model.traits.documents ? Math.floor(limits.window / 2 / PDF_PAGE_TOKENS) : undefined;

/** A text over its room is saved whole, and shown as its head and tail with a way to read on. */
export async function fitText(place: Place, whole: string, tokens: number): Promise<FittedResult> {
  const text = shortenResult(whole, tokens, (offset) => `for the rest, ${readOn(place.ref, offset)}`);
  if (text === whole) return { text };
  // An entry's number is used again if Redis loses writes, so the name holds a hash of the content too.
  const wholeFile = `output-${place.ref}-${shortHash(whole, 12)}.txt` as const;
  try {
    await claimRoom(place, Buffer.byteLength(whole));
    await writeDurably(join(place.mediaFolder, wholeFile), whole);
    return { text, wholeFile };
  } catch (error) {
    if (!(error instanceof MediaFullError || isStorageFull(error))) throw error;
    const why = error instanceof MediaFullError ? error.message : "The disk is full.";
    return { text: shortenResult(whole, tokens, () => `the middle is not kept, so ask for less at once. ${why}`) };
  }
}

/** One step's results share a third of the window, so that the newest step always fits. */
function roomForResult(view: View, { limits }: ModelProfile): number {
  const { open, results } = newestStep(view.items);
  const left = limits.window / 3 / calibration(view) - tokensOf(results);
  return Math.max(LEAST_RESULT_TOKENS, left - LEAST_RESULT_TOKENS * (open.length - 1));
}

export async function fitResult(
  place: Place,
  view: View,
  profile: ModelProfile,
  call: ToolCall,
  whole: string,
): Promise<FittedResult> {
  const room = roomForResult(view, profile);
  return call.name === RECALL_TOOL ? { text: shortenRecalled(whole, room, call.input) } : fitText(place, whole, room);
}

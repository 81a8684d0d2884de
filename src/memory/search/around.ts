// Reading the archive by ref: a message with its neighbours, or a long text page by page.
import { createReadStream } from "node:fs";
import { localDay } from "../../../common/dates.js";
import { clip, head } from "../../../common/text.js";
import { yieldPeriodically } from "../../../common/wait.js";
import { OVERHEARD, type Transcripts } from "../../chat/transcripts.js";
import type { Entry, UserMessage } from "../../context/entries.js";
import { framesIn } from "../../context/frames.js";
import { isLost, LOST_TEXT } from "../../context/lost.js";
import { textOf } from "../../context/messages.js";
import { retractedBy } from "../../context/retracted.js";
import { resolveInside } from "../../workspace/paths.js";
import type { Forgotten } from "../forget/forgotten.js";
import { FORGOTTEN, isUntrustedEntry, OVERLAP_CHARS, placeOf, refOf, saidIn, split } from "../text/passages.js";
import { type Excerpt, layOut } from "./excerpts.js";

const PAGE_CHARS = 50_000;
/** Leaves room for the frame and the line that says how to go on. */
const PAGE_FRAME_CHARS = 300;
const REACH = { session: 16, overheard: 8 };
const NEIGHBOUR_CHARS = 700;

export type RefRequest = {
  chatId: string;
  workspace: string;
  mediaFolder: string;
  ref: string;
  /** Where to go on in a long text, in characters. */
  offset?: number;
  /** Bounds a message with its neighbours. A long text comes in pages of 50,000 characters. */
  maxChars: number;
  /** Called if the answer may hold untrusted text. */
  onUntrusted?: () => void;
};

/** At most `length` characters from `offset` on, without holding the file in memory. */
async function readFrom(folder: string, name: string, offset: number, length: number): Promise<string> {
  let [text, skip] = ["", offset];
  for await (const chunk of createReadStream(await resolveInside(folder, name), "utf8")) {
    text += chunk.slice(skip);
    skip = Math.max(0, skip - chunk.length);
    if (text.length >= length) break;
  }
  return text;
}

/** An attachment that was shown whole is kept nowhere else that the model can read. */
const attachedTo = ({ parts }: UserMessage): string[] =>
  framesIn(textOf(parts), "attachment").map(({ attributes, body }) => `[Attachment${attributes}]\n${body}`);

async function page(
  entry: Entry,
  stored: string,
  request: RefRequest,
  hides: (text: string) => boolean,
): Promise<string> {
  const { mediaFolder, offset = 0, ref } = request;
  const size = PAGE_CHARS - PAGE_FRAME_CHARS;
  const file = "wholeFile" in entry ? entry.wholeFile : undefined;
  const whole = file ? await readFrom(mediaFolder, file, offset, size + 1).catch(() => undefined) : undefined;
  const rest = whole ?? stored.slice(offset);
  if (!rest) throw new Error(`The text ends before offset ${offset}.`);
  const text = head(rest, size);
  const yieldIfDue = yieldPeriodically();
  let shown = file && whole === undefined ? "[The whole output is no longer stored. This is what was kept.]\n" : "";
  for (const { start, end } of split(text)) {
    const isHidden = hides(text.slice(Math.max(0, start - OVERLAP_CHARS), end + OVERLAP_CHARS));
    shown += isHidden ? `${FORGOTTEN}\n` : text.slice(start, end);
    await yieldIfDue();
  }
  const wayOn = `\n[More: recall ${JSON.stringify({ ref: ref.trim(), offset: offset + text.length })}]`;
  return shown.toWellFormed() + (rest.length > text.length ? wayOn : "");
}

export async function around(
  request: RefRequest,
  forgotten: Forgotten,
  { transcripts, timeZone }: { transcripts: Transcripts; timeZone: string },
): Promise<string> {
  const { chatId, ref, offset, maxChars } = request;
  const missing = new Error(
    `This chat holds nothing at ${clip(ref, 40)}. A ref looks like 2.14: search for one first.`,
  );
  const place = placeOf(ref);
  const { stamp, logs, timeZone: ownZone } = await transcripts.logs(chatId);
  const { lastSeq = 0, retracted } = logs.find(({ session }) => session === place?.session) ?? {};
  if (!place || place.seq > lastSeq) throw missing;
  const { session, seq } = place;
  const reach = session === OVERHEARD ? REACH.overheard : REACH.session;
  const entries = await transcripts.read(chatId, session, Math.max(1, seq - reach), Math.min(lastSeq, seq + reach));
  const target = entries.find((entry) => entry.seq === seq);
  const wanted = target && saidIn(target);
  if (!wanted) throw isLost(target) ? new Error(LOST_TEXT) : missing;
  if (retractedBy(retracted, target)) throw new Error("The user took that back.");
  const hides = (entry: Entry, text: string) => forgotten.hidesStored({ chatId, stamp, session, entry }, text);
  const attached = target.kind === "user" ? attachedTo(target) : [];
  if (wanted.by === "tool" || attached.length || offset || wanted.text.length > maxChars / 2) {
    if (isUntrustedEntry(target)) request.onUntrusted?.();
    return page(target, [wanted.text, ...attached].join("\n\n"), request, (text) => hides(target, text));
  }
  const nearestFirst = entries.toSorted((a, b) => Math.abs(a.seq - seq) - Math.abs(b.seq - seq));
  const excerpts = nearestFirst.flatMap((entry): Excerpt[] => {
    const said = isLost(entry) ? { by: "system", speaker: "besom", text: LOST_TEXT } : saidIn(entry);
    if (!said || retractedBy(retracted, entry)) return [];
    const isCut = entry !== target && said.text.length > NEIGHBOUR_CHARS;
    const text = isCut
      ? `${clip(said.text, NEIGHBOUR_CHARS)} (whole: #${refOf({ session, seq: entry.seq })})`
      : said.text;
    const message = { session, seq: entry.seq, start: 0, speaker: said.speaker, isResult: said.by === "tool" };
    const isHidden = hides(entry, head(said.text, text.length + OVERLAP_CHARS));
    return [
      {
        heading: localDay(entry.at, ownZone ?? timeZone),
        text: isHidden ? FORGOTTEN : text,
        message,
        isUntrusted: isUntrustedEntry(entry),
      },
    ];
  });
  const { shown } = layOut(excerpts, maxChars);
  if (shown.some(({ isUntrusted }) => isUntrusted)) request.onUntrusted?.();
  return layOut(
    shown.sort((a, b) => (a.message?.seq ?? 0) - (b.message?.seq ?? 0)),
    maxChars,
  ).text;
}

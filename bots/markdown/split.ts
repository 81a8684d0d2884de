// Splits a reply into messages. It splits the visible text and then renders each part, so markup is never cut.
import { oneLine } from "../../common/text.js";
import type { Adapter, Mention, Piece } from "../port/adapter.js";
import { parseReply } from "./blocks.js";
import { hasMark, isBlank, type Run, textOf } from "./document.js";

type Dialect = {
  /** The most visible text that one message holds, in UTF-16 units. */
  limit: number;
  /** `load` is the share of its tightest limit that the message takes up: over 1, it is too large. */
  write(runs: readonly Run[]): { piece: Piece; load: number };
};

/** Places to cut after, the most natural first. */
const BREAKS = [["\n\n"], ["\n"], [". ", "! ", "? ", "。", "！", "？"]];
/** Aims a little under the limit, so that a second try usually fits. */
const MARGIN = 0.95;
let graphemes: Intl.Segmenter | undefined;

/** Makes an adapter's `render`. A blank text gives no piece. */
export function renderer(dialect: Dialect): Adapter["render"] {
  return (text, format, mentions = []) => split([...mentionLine(mentions), ...parseReply(text, format)], dialect);
}

function mentionLine(mentions: readonly Mention[]): Run[] {
  return mentions.flatMap(({ userId, name }, index): Run[] => [
    { text: isBlank(name) ? userId : oneLine(name).toWellFormed(), marks: [{ kind: "mention", userId }] },
    { text: index < mentions.length - 1 ? ", " : "\n", marks: [] },
  ]);
}

function split(runs: readonly Run[], dialect: Dialect): Piece[] {
  const text = textOf(runs);
  const pieces: Piece[] = [];
  // The run in which the next piece starts, and where that run starts in the text.
  let first = 0;
  let firstAt = 0;

  function between(start: number, end: number): Run[] {
    const part: Run[] = [];
    for (let index = first, at = firstAt; at < end; index++) {
      const run = runs[index] as Run;
      const kept = run.text.slice(Math.max(0, start - at), end - at);
      if (kept) part.push({ text: kept, marks: run.marks });
      at += run.text.length;
    }
    return part;
  }

  function endOfPiece(start: number, room: number): number {
    if (start + room >= text.length) return text.length;
    const last = between(start, start + room).at(-1) as Run;
    const blockAt = room - last.text.length;
    // A code block that starts well into this message moves to the next, where it may stay whole.
    if (hasMark(last.marks, "block") && blockAt > room / 2) return start + blockAt;
    return start + naturalCut(text.slice(start, start + room + 2), room);
  }

  let room = dialect.limit;
  for (let start = 0; start < text.length; ) {
    for (let run = runs[first]; run && firstAt + run.text.length <= start; run = runs[++first]) {
      firstAt += run.text.length;
    }
    // If the last piece had to be short because of its markup, this one probably must too, so the size grows gradually.
    room = Math.min(dialect.limit, room * 3);
    for (;;) {
      const end = endOfPiece(start, room);
      const body = text.slice(start, end);
      if (!isBlank(body)) {
        const { piece, load } = dialect.write(between(start + body.search(/[^\n]/), start + body.trimEnd().length));
        if (load > 1 && body.length > 2) {
          room = Math.max(2, Math.floor((body.length * MARGIN) / Math.min(load, 2)));
          continue;
        }
        pieces.push(piece);
      }
      start = end;
      break;
    }
  }
  return pieces;
}

/** How much of `text` to take: at least one code point, and at most `room` units. */
function naturalCut(text: string, room: number): number {
  const window = text.slice(0, room);
  const after = (sign: string) => (window.includes(sign) ? window.lastIndexOf(sign) + sign.length : 0);
  for (const signs of BREAKS) {
    const cut = Math.max(...signs.map(after));
    if (cut > room / 2) return cut;
  }
  const betweenWords = Math.max(after(" "), after("\n"));
  if (betweenWords > 0) return betweenWords;
  graphemes ??= new Intl.Segmenter();
  return graphemes.segment(text).containing(room)?.index || (window.isWellFormed() ? room : room - 1);
}

// Parses stored entries, and finds the whole ones in a file that a power cut, a bad disk or an editor has damaged.
import { isRecord } from "../../common/json.js";
import { upgradeRecord } from "../../queue/format.js";
import type { Entry } from "../context/entries.js";

const NEWLINE = 0x0a;
/** Every entry is written with its kind first, and its number and time last. */
const ENTRY_START = /\{"kind":"/g;
const AFTER_ENTRY = /(?<="seq":\d{1,15},"at":[\d.]{1,20}\})/;

const isText = (value: unknown): boolean => typeof value === "string";
const isObject = (value: unknown): boolean => typeof value === "object" && value !== null;

/** The fields that readers rely on. Damage can leave valid JSON that lacks one. Zod would slow a large archive down. */
const FIELDS: Record<Entry["kind"], Record<string, (value: unknown) => boolean>> = {
  prefix: { system: isText, tools: Array.isArray, notes: isText, pins: isText },
  user: { sender: isObject, text: isText, parts: Array.isArray },
  aside: { topic: isText, text: isText },
  assistant: { content: Array.isArray },
  result: { callId: isText, tool: isText, parts: Array.isArray },
  compaction: { summary: isText, text: isText, media: Array.isArray, identifiers: Array.isArray },
  undo: { compaction: Number.isInteger },
  retraction: { reason: isText, from: Number.isInteger },
  projection: { replacements: Array.isArray },
};

export const hasFieldsOf = (kind: Entry["kind"], stored: unknown): boolean =>
  isRecord(stored) && Object.entries(FIELDS[kind]).every(([name, fits]) => fits(stored[name]));

/** Undefined for anything but one whole entry. */
export function parseEntry(line: string): Entry | undefined {
  try {
    const entry = upgradeRecord(JSON.parse(line));
    if (!Object.hasOwn(FIELDS, entry.kind) || !Number.isInteger(entry.seq) || typeof entry.at !== "number") return;
    return hasFieldsOf(entry.kind, entry) ? entry : undefined;
  } catch {
    return undefined;
  }
}

export function* linesOf(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    yield bytes.subarray(start, end);
    start = end;
  }
}

/** The whole entries in a line. Where a newline was lost there may be several, with rubbish around them. */
export function entriesIn(line: string): Entry[] {
  const whole = parseEntry(line);
  if (whole) return [whole];
  return line.split(AFTER_ENTRY).flatMap((piece) => {
    for (const { index } of piece.matchAll(ENTRY_START)) {
      const entry = parseEntry(piece.slice(index));
      if (entry) return [entry];
    }
    return [];
  });
}

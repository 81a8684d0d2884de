import { LRUCache } from "lru-cache";
import { sum } from "../../../common/compute.js";
import { MINUTE_MS } from "../../../common/dates.js";
import { clip, oneLine, tail } from "../../../common/text.js";
import { yieldPeriodically } from "../../../common/wait.js";
import type { ChatLogs, Transcripts } from "../../chat/transcripts.js";
import type { Entry } from "../../context/entries.js";
import { withoutTags } from "../../context/frames.js";
import { textOf } from "../../context/messages.js";
import { shortHash } from "../../workspace/files.js";
import { keptVersions, noteFiles } from "../notes/note-files.js";
import { FORGOTTEN, saidIn } from "../text/passages.js";
import type { Forgotten, StoredEntry } from "./forgotten.js";
import { bare } from "./literals.js";
import { Matcher, sentenceKey, type Terms } from "./matcher.js";
import { linesIn } from "./note-lines.js";
import { Phrase } from "./phrase.js";
import { scrubText } from "./scrub.js";
import { linesOf, sentences } from "./text.js";
import { refTo, storedIn, valuesSaid } from "./transcript.js";
import { type Value, valuesOf } from "./values.js";

const MAX_WORDS_CHARS = 200;
/** Of a long line, the preview shows this much before the match. */
const LEAD_CHARS = 50;
const CACHED_SCAN_CHARS = 2_000_000;
const SCAN_LIFETIME_MS = 5 * MINUTE_MS;

/** `leftOut` holds the ids of the findings that the user wants to keep. */
export type ForgetRequest = { chatId: string; workspace: string; words: string; leftOut?: string[] };

export type Finding = {
  /** The same in every survey for the same words. */
  id: string;
  text: string;
  /** Whether it will be forgotten. Keeping one line also keeps its values, and other lines that say the same. */
  goes: boolean;
} & ({ kind: "value"; isCommon: boolean } | { kind: "note" | "message"; source: string });

export type Survey = {
  /** Values, then lines of the notes, then messages, the newest first. */
  findings: Finding[];
  /** How many lines will be removed from earlier versions of the notes. */
  versionLines: number;
  terms: Terms & ChatLogs & { replies: string[] };
};

type Line = { kind: "note" | "message"; source: string; text: string; values: Value[]; isReply?: boolean };

type Scan = { values: Value[]; replies: string[]; messages: Line[] };

/** Each button of a preview needs the survey again. While the chat stays as it was, it is not read again for that. */
export type Scans = LRUCache<string, Scan>;

export const createScans = (): Scans =>
  new LRUCache({
    maxSize: CACHED_SCAN_CHARS,
    sizeCalculation: ({ messages }, key) => key.length + sum(messages, ({ text }) => text.length),
    ttl: SCAN_LIFETIME_MS,
    ttlAutopurge: true,
  });

const idOf = (...parts: string[]): string => shortHash(parts.join("\n"), 12);
const valueId = ({ text }: Value): string => idOf("value", bare(text));
const lineId = ({ source, text }: Line): string => idOf(source, text);

function phraseOf(words: string): Phrase {
  if (words.length > MAX_WORDS_CHARS)
    throw new RangeError(`Name what to forget in at most ${MAX_WORDS_CHARS} characters.`);
  const phrase = new Phrase(oneLine(words));
  if (phrase.terms.length === 0)
    throw new RangeError(`"${clip(phrase.text, 40)}" names nothing to forget. Give a word from it.`);
  return phrase;
}

async function noteLines(workspace: string, phrase: Phrase): Promise<Line[]> {
  const lines: Line[] = [];
  for (const file of await noteFiles(workspace)) {
    let isOpen = false;
    for await (const { text } of linesIn(file)) {
      if (!text) continue;
      const found = valuesOf(text, phrase, isOpen);
      isOpen = found.isOpen;
      lines.push({ kind: "note", source: file.name, text, values: found.values });
    }
  }
  return lines;
}

/** All the text of an entry that the model may see, including a message's quote and attachments. */
function shownIn(entry: Entry): { speaker: string; text: string } | undefined {
  if (entry.kind === "compaction") return { speaker: "summary", text: entry.summary };
  if (entry.kind !== "user") return saidIn(entry);
  return { speaker: entry.sender.name, text: withoutTags(textOf(entry.parts)) || entry.text };
}

/** The matching sentences of a note or a message, line by line. */
function matchesIn({ text, isReply }: Pick<Line, "text" | "isReply">, matcher: Matcher): string {
  const holds = (sentence: string): boolean => matcher.firstIn(sentence) >= 0;
  return text
    .split(/[\r\n]/)
    .filter((line) => matcher.covers(line, { isReply }) || matcher.coversLine(line))
    .map((line) => line.split(FORGOTTEN).flatMap(sentences).filter(holds).join(" ").trim())
    .join("\n");
}

function excerptOf(text: string, matcher: Matcher): string {
  const line = oneLine(linesOf(text).find((each) => matcher.firstIn(each) >= 0) ?? text);
  const at = matcher.firstIn(line);
  return at > 2 * LEAD_CHARS ? `…${tail(line.slice(0, at), LEAD_CHARS)}${line.slice(at)}` : line;
}

/** Reads the whole chat twice: for the values that belong to the phrase, and for the messages that hold any of it. */
async function scanChat(
  read: () => AsyncIterable<StoredEntry>,
  phrase: Phrase,
  noted: Value[],
  forgotten: Forgotten,
): Promise<Scan> {
  // What is forgotten already must not come back in a preview.
  const shown = (stored: StoredEntry, text: string) => scrubText(text, (part) => forgotten.hidesStored(stored, part));
  const { given, replies } = await valuesSaid(read(), phrase, shown);
  const said = [...noted, ...[...given.values()].flat()];
  const values = [...new Map(said.map((value) => [valueId(value), value])).values()];
  const whole = new Matcher({ words: phrase.text, values, spared: [] });

  const messages: Line[] = [];
  const replyRefs = new Set(replies);
  for await (const stored of read()) {
    const { speaker = "", text = "" } = shownIn(stored.entry) ?? {};
    const isReply = replyRefs.has(refTo(stored));
    if (!whole.covers(text, { isReply })) continue;
    const matches = matchesIn({ text: shown(stored, text), isReply }, whole);
    const values = given.get(refTo(stored)) ?? [];
    if (matches) messages.push({ kind: "message", source: speaker, text: matches, values, isReply });
  }
  return { values, replies, messages };
}

export async function survey(
  { chatId, workspace, words, leftOut = [] }: ForgetRequest,
  transcripts: Transcripts,
  forgotten: Forgotten,
  scans: Scans,
): Promise<Survey> {
  const phrase = phraseOf(words);
  const logs = await transcripts.logs(chatId);
  const notes = await noteLines(workspace, phrase);
  const noted = notes.flatMap(({ values }) => values);
  const key = JSON.stringify([chatId, words, logs, forgotten.version, noted]);
  const scan = scans.get(key) ?? (await scanChat(() => storedIn(transcripts, chatId, logs), phrase, noted, forgotten));
  scans.set(key, scan);
  const { values, replies, messages } = scan;
  const whole = new Matcher({ words, values, spared: [] });
  const yieldIfDue = yieldPeriodically();
  const lines: (Line & { id: string })[] = [];
  for (const line of [...notes, ...messages.toReversed()]) {
    if (line.kind === "message" || whole.coversLine(line.text)) lines.push({ ...line, id: lineId(line) });
    await yieldIfDue();
  }

  const kept = lines.filter(({ id }) => leftOut.includes(id));
  const keptIds = new Set([...leftOut, ...kept.flatMap((line) => line.values.map(valueId))]);
  const terms: Terms = {
    words: phrase.text,
    values: values.filter((value) => !keptIds.has(valueId(value))),
    spared: [...new Set(kept.flatMap((line) => sentences(matchesIn(line, whole))).map(sentenceKey))],
  };
  const matcher = new Matcher(terms);
  const findings = values.map(
    (value): Finding => ({ ...value, kind: "value", id: valueId(value), goes: !keptIds.has(valueId(value)) }),
  );
  for (const { kind, id, source, text, isReply } of lines) {
    const goes = kind === "note" ? matcher.coversLine(text) : matcher.covers(text, { isReply });
    findings.push({ kind, id, source, text: excerptOf(text, whole), goes });
    await yieldIfDue();
  }
  let versionLines = 0;
  for (const file of await keptVersions(workspace))
    for await (const { text } of linesIn(file)) if (matcher.coversLine(text)) versionLines++;
  return { findings, versionLines, terms: { ...terms, ...logs, replies } };
}

// What the model is shown of a workspace at the start: the start-up files, and the current notes that fit.

import { memoized, sum } from "../../../common/compute.js";
import { counted } from "../../../common/format.js";
import { shareOut } from "../../../common/text.js";
import { cutMark, enclose, escapeTags } from "../../context/frames.js";
import { abridge, textTokens } from "../../context/tokens.js";
import { NOTES_FOLDER, STARTUP_FILES } from "../../workspace/paths.js";
import type { Note } from "./note.js";
import { isInProfile } from "./note.js";
import { filesNamed, isDaily, readNoteFile, readNotes } from "./note-files.js";
import { isUnverified } from "./trust.js";

/** Large start-up files leave the notes at least this share of the budget. */
const NOTES_SHARE = 0.25;
/** For the frames around the notes, and the line that says what is not shown. */
const FRAME_TOKENS = 60;
const DATE_TOKENS = 8;
/** An unverified note in view makes besom ask before it acts, so it is shown only while its day is among the newest. */
const UNVERIFIED_DAYS = 3;
const SOURCE = `${NOTES_FOLDER}/`;
const NOTES_START = new RegExp(`\\s*(?:<besom-(?:file name|data source)="${SOURCE}">|<besom-more-notes>)`);

type Paragraph = { name: string; text: string; isData: boolean };

const framed = ({ name, text, isData }: Paragraph): string =>
  isData ? enclose("data", text, { source: name }) : enclose("file", text, { name });

/** Unverified lines get a frame of their own, as data. */
const paragraphsOf = (name: string, write: (isData: boolean) => string): Paragraph[] =>
  [false, true].map((isData) => ({ name, isData, text: escapeTags(write(isData)) })).filter(({ text }) => text);

/** Keeps both ends, since corrections tend to be at the end. It cuts at line breaks where it can. */
function shortened(paragraph: Paragraph, tokens: number): string {
  const { name, text } = paragraph;
  const mark = cutMark(name);
  const room = tokens - textTokens(framed({ ...paragraph, text: "" })) - 2;
  if (textTokens(text) > room && room < textTokens(mark) + 2) return textTokens(mark) < tokens ? mark : "";
  const cut = abridge(text, room, `\n${mark}\n`);
  return framed({
    ...paragraph,
    text: cut === text ? text : cut.replace(/\n.{0,200}(\n\[Cut here.*\]\n).{0,200}\n/u, "$1"),
  });
}

/** The named start-up files, framed. If they are over `tokens`, the longest are cut first. */
export async function startupFiles(workspace: string, tokens: number, names = STARTUP_FILES): Promise<string> {
  const paragraphs: Paragraph[] = [];
  for (const file of await filesNamed(workspace, names)) {
    const lines = (await readNoteFile(file)).split("\n");
    paragraphs.push(
      ...paragraphsOf(file.name, (isData) => lines.filter((line) => isUnverified(line) === isData).join("\n")),
    );
  }
  return shareOut(paragraphs, tokens, textTokens, shortened).filter(Boolean).join("\n");
}

export const noteTokens = memoized(({ line }: Note): number => textTokens(escapeTags(line)) + 1);

/** The current notes outside the profile, newest first. Of a fact that was noted several times, only the newest. */
function currentNotes(all: readonly Note[]): Note[] {
  const seen = new Set<string>();
  function isNew(note: Note): boolean {
    if (!note.standsAlone) return true;
    // The same words under "Ana" and under "Ben" are two facts. A copy in the profile has lost its heading.
    const id = isInProfile(note) && note.day ? note.key : `${note.heading}\n${note.key}`;
    return !seen.has(note.key) && seen.size < seen.add(id).size;
  }
  return all.filter((note) => note.status === "current" && isNew(note) && !isInProfile(note));
}

function withoutOldUnverified(notes: readonly Note[]): Note[] {
  const newest = [...new Set(notes.map(({ file }) => file))].filter(isDaily).slice(0, UNVERIFIED_DAYS);
  return notes.filter(({ file, line }) => newest.includes(file) || !isUnverified(line));
}

/** All notes if they fit. Otherwise the newest, single facts before prose, and none that would crowd many others out. */
function fitting(notes: readonly Note[], tokens: number): Set<Note> {
  function fill(candidates: readonly Note[]): Set<Note> {
    const [shown, files] = [new Set<Note>(), new Set<string>()];
    let room = tokens;
    for (const note of candidates) {
      room -= noteTokens(note) + (files.has(note.file) ? 0 : DATE_TOKENS + textTokens(note.file.slice(20)));
      if (room < 0) break;
      shown.add(note);
      files.add(note.file);
    }
    return shown;
  }
  const all = fill(notes);
  if (all.size === notes.length) return all;
  const short = notes.filter(({ line }) => line.length < tokens);
  return fill([...short.filter((note) => note.standsAlone), ...short.filter((note) => !note.standsAlone)]);
}

/** Under a line for each day or file, the days oldest first. */
function byFile(notes: readonly Note[]): string {
  const inOrder = [
    ...notes.filter(({ file }) => !isDaily(file)),
    ...notes.filter(({ file }) => isDaily(file)).reverse(),
  ];
  const heading = (file: string) => file.replace(/^memory\/([\d-]{10})\.md$/, "$1");
  return inOrder
    .map(({ file, line }, at) => (file === inOrder[at - 1]?.file ? line : `${heading(file)}\n${line}`))
    .join("\n");
}

export type StartupNotes = { files: string; notes: string; current: Note[]; hidden: Note[] };

export async function readStartupNotes(workspace: string, tokens: number): Promise<StartupNotes> {
  const current = currentNotes(await readNotes(workspace));
  const reserved = Math.min(
    tokens * NOTES_SHARE,
    sum(current.slice(0, 200), (note) => noteTokens(note) + DATE_TOKENS + FRAME_TOKENS),
  );
  const files = await startupFiles(workspace, tokens - reserved);
  const shown = fitting(withoutOldUnverified(current), tokens - textTokens(files) - FRAME_TOKENS);
  const hidden = current.filter((note) => !shown.has(note));
  const write = (isData: boolean) =>
    byFile(current.filter((note) => shown.has(note) && isUnverified(note.line) === isData));
  const kind = hidden.every(({ line }) => isUnverified(line)) ? "unverified note" : "more note";
  const more = enclose("more-notes", `Not shown: ${counted(hidden.length, kind)}. recall searches them.`);
  const notes = [...paragraphsOf(SOURCE, write).map(framed), ...(hidden.length ? [more] : [])].join("\n");
  return { files, notes, current, hidden };
}

/** For a prompt prefix's text, which ends with the notes. */
export const withoutNotes = (text: string): string => text.split(NOTES_START, 1)[0] ?? "";
/** Unverified ones do not count. They are neither attached nor promoted, so there is nothing to do about them. */
export const hasHiddenNotes = (text: string): boolean => / more notes?\. [^<]*<\/besom-more-notes>$/.test(text);

// The notes in a workspace: adding to them, and showing them to the model and the user.

import { constants } from "node:fs";
import { mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import { syncPath } from "../../../common/files.js";
import { counted } from "../../../common/format.js";
import { clip, head, oneLine, shareOut, tail } from "../../../common/text.js";
import { cutMark, escapeTags, frame } from "../../context/frames.js";
import { resolveInside } from "../../workspace/paths.js";
import { isDaily, NOTES_FOLDER, noteFiles, readNoteFile, STARTUP_FILES } from "./note-files.js";
import { isUnverified, unverified } from "./trust.js";

const STARTUP_DAYS = 3;
const DESCRIBED = { chars: 3500, days: 7 };

const withoutBullet = (line: string): string => oneLine(line.toWellFormed()).replace(/^[-*•](?: |$)/, "");
const duplicateKey = (note: string): string =>
  withoutBullet(note)
    .normalize()
    .toLowerCase()
    .replace(/[.。]$/, "");

/** Adds the notes that the day's file lacks, one a line, and returns their number. The caller holds the lock. */
export async function appendToDay(workspace: string, day: string, notes: string[]): Promise<number> {
  const fresh = new Map(notes.map((note) => [duplicateKey(note), withoutBullet(note)]));
  fresh.delete("");
  if (fresh.size === 0) return 0;
  const path = await resolveInside(workspace, `${NOTES_FOLDER}/${day}.md`);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const { O_APPEND, O_CREAT, O_NOFOLLOW, O_RDWR } = constants;
  const file = await open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, 0o600);
  try {
    if (!(await file.stat()).isFile()) throw new Error(`${NOTES_FOLDER}/${day}.md is not an ordinary file.`);
    const held = await file.readFile("utf8");
    for (const line of held.split("\n").map(duplicateKey))
      for (const same of [line, unverified(line)]) fresh.delete(same);
    if (fresh.size === 0) return 0;
    const lines = [...fresh.values()].map((note) => `- ${note}\n`).join("");
    await file.appendFile(held === "" || held.endsWith("\n") ? lines : `\n${lines}`);
    await file.sync();
    if (held === "") await Promise.all([dirname(path), workspace].map(syncPath));
    return fresh.size;
  } finally {
    await file.close();
  }
}

type Note = { name: string; text: string; isData?: boolean };

async function newestNotes(workspace: string, days: number): Promise<{ notes: Note[]; others: number }> {
  const all = await noteFiles(workspace);
  const daily = all.filter(({ name }) => isDaily(name)).slice(0, days);
  const files = [...all.filter(({ name }) => STARTUP_FILES.includes(name)), ...daily];
  const notes = await Promise.all(files.map(async (file) => ({ name: file.name, text: await readNoteFile(file) })));
  const others = all.filter((file) => file.bytes > 0 && !files.includes(file)).length;
  return { notes: notes.filter(({ text }) => text), others };
}

/** Cuts at line breaks where possible. A daily file keeps its end, and any other file keeps both ends. */
function shorten({ name, text }: Note, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const room = maxChars - cutMark(name).length - 2;
  if (room <= 0) return "";
  const start = isDaily(name) ? "" : head(text, Math.floor(room / 2)).replace(/\n.{0,200}$/u, "");
  const end = tail(text, room - start.length).replace(/^.{0,200}\n/u, "");
  return [start, cutMark(name), end].filter(Boolean).join("\n");
}

function asParagraphs(notes: Note[], maxChars: number, wrap: (note: Note) => string): string {
  const paragraph = (note: Note): string => `${wrap(note)}\n\n`;
  function shortened(note: Note, share: number): string {
    const text = shorten(note, share - paragraph({ ...note, text: "" }).length);
    if (text) return paragraph({ ...note, text });
    const mark = `${cutMark(note.name)}\n\n`;
    return mark.length <= share ? mark : "";
  }
  return shareOut(notes, maxChars + 2, (text) => text.length, shortened)
    .join("")
    .slice(0, -2);
}

/** The start-up files and the newest notes, framed, in at most `maxChars` characters. Unverified notes are framed as data. */
export async function readStartupNotes(workspace: string, maxChars: number): Promise<string> {
  const { notes, others } = await newestNotes(workspace, STARTUP_DAYS);
  const more =
    others > 0 ? `\n\n[Not shown: ${counted(others, "more file")} in ${NOTES_FOLDER}/. recall searches them.]` : "";
  const inOrder = [
    ...notes.filter(({ name }) => !isDaily(name)),
    ...notes.filter(({ name }) => isDaily(name)).reverse(),
  ];
  const safe = inOrder.flatMap(({ name, text }) =>
    [false, true].map((isData) => {
      const lines = text.split("\n").filter((line) => isUnverified(line) === isData);
      return { name, text: escapeTags(lines.join("\n")), isData };
    }),
  );
  const shown = asParagraphs(
    safe.filter(({ text }) => text),
    maxChars - more.length,
    ({ name, text, isData }) => (isData ? frame("data", text, { source: name }) : frame("file", text, { name })),
  );
  return more.length > maxChars ? "" : (shown + more).trimStart();
}

/** What `/memory` shows: the lasting notes, then the newest days. */
export async function describeNotes(workspace: string): Promise<string> {
  const { notes, others } = await newestNotes(workspace, DESCRIBED.days);
  const more = others > 0 ? `\n\nMore files in ${NOTES_FOLDER}/: ${others}. /search looks through all of them.` : "";
  const text = asParagraphs(notes, DESCRIBED.chars - more.length, ({ name, text }) => `${clip(name, 60)}\n${text}`);
  return (text + more).trim() || "There are no notes yet. Ask me to remember something.";
}

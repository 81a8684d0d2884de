// All that besom changes in the notes. A note's words never change: it stays in its file, and gets a mark.
// The caller holds the notes' lock. What is added is written before what it replaces is marked, so a crash loses nothing.

import { constants } from "node:fs";
import { mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import { syncPath } from "../../../common/files.js";
import type { History } from "../../workspace/history.js";
import { NOTES_FOLDER, resolveInside } from "../../workspace/paths.js";
import { isBinary } from "../../workspace/text.js";
import { editLines, ended, textOfLine } from "./edit.js";
import type { Note } from "./note.js";
import {
  headingIn,
  isInProfile,
  MARK,
  mayBeOriginal,
  noteKey,
  PROFILE_FILE,
  PROMOTED_MARK,
  withoutBullet,
} from "./note.js";
import { unverified } from "./trust.js";

/** Adds the notes that the day's file lacks, one a line, and returns their number. */
export async function appendToDay(workspace: string, day: string, notes: string[]): Promise<number> {
  const fresh = new Map(notes.map((note) => [noteKey(note), withoutBullet(note)]));
  fresh.delete("");
  if (fresh.size === 0) return 0;
  const path = await resolveInside(workspace, `${NOTES_FOLDER}/${day}.md`);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const { O_APPEND, O_CREAT, O_NOFOLLOW, O_RDWR } = constants;
  const file = await open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, 0o600);
  try {
    if (!(await file.stat()).isFile()) throw new Error(`${NOTES_FOLDER}/${day}.md is not an ordinary file.`);
    const held = await file.readFile("utf8");
    for (const line of held.split("\n").map(noteKey)) for (const same of [line, unverified(line)]) fresh.delete(same);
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

const withMark = (bytes: string, mark: string): string =>
  bytes.replace(/^(.*?)[ \t]*(\r?\n|\r|)$/s, (_, line: string, end: string) => line.replace(MARK, "") + mark + end);

/** For one change, made on the notes as they were read. */
export class NoteChanges {
  constructor(
    private readonly workspace: string,
    private readonly history: History,
    private readonly notes: readonly Note[],
  ) {}

  async promote(notes: readonly Note[]): Promise<void> {
    const copies = notes.map(({ text, day }) => Buffer.from(`- ${text} [noted ${day}]\n`).toString("latin1"));
    if (copies.length) await this.#edit(PROFILE_FILE, (lines) => [...lines.map(ended), ...copies]);
    await this.#mark(notes, PROMOTED_MARK);
  }

  /** Takes besom's own copies out of the profile. Their originals are ordinary notes again. */
  async demote(copies: readonly Note[]): Promise<void> {
    await this.#mark(this.#originalsOf(copies), "");
    await this.#remove(copies);
  }

  /** `successor` takes their place, in the profile too. `day` is its day, or else today. */
  async retire(notes: readonly Note[], day: string, successor?: Note): Promise<void> {
    const mark = ` [${successor ? "replaced" : "retired"} ${day}]`;
    const inProfile = notes.filter(isInProfile);
    const originals = this.#originalsOf(inProfile);
    const handwritten = inProfile.filter(({ key }) => !originals.some((original) => original.key === key));
    await appendToDay(
      this.workspace,
      day,
      handwritten.map(({ text }) => text + mark),
    );
    if (inProfile.length && successor?.day && !isInProfile(successor)) await this.promote([successor]);
    await this.#mark([...notes.filter((note) => !isInProfile(note)), ...originals], mark);
    await this.#remove(inProfile);
  }

  #originalsOf(copies: readonly Note[]): Note[] {
    return this.notes.filter((note) => mayBeOriginal(note) && copies.some((copy) => copy.key === note.key));
  }

  #mark(notes: readonly Note[], mark: string): Promise<void> {
    return this.#change(notes, (bytes) => withMark(bytes, mark));
  }

  #remove(notes: readonly Note[]): Promise<void> {
    return this.#change(notes, () => "");
  }

  async #change(notes: readonly Note[], change: (bytes: string) => string): Promise<void> {
    for (const name of new Set(notes.map(({ file }) => file))) {
      const wanted = new Set(
        notes.flatMap(({ file, heading, line }) => (file === name ? `${heading}\n${line.trim()}` : [])),
      );
      await this.#edit(name, (lines) => {
        let heading = "";
        return lines.map((bytes) => {
          const text = textOfLine(bytes);
          heading = headingIn(text) ?? heading;
          return wanted.has(`${heading}\n${text}`) ? change(bytes) : bytes;
        });
      });
    }
  }

  async #edit(name: string, edit: (lines: string[]) => string[]): Promise<void> {
    const root = await resolveInside(this.workspace, ".");
    await editLines(await resolveInside(root, name), edit, async (before) => {
      if (before && isBinary(before.toString("latin1", 0, 1000)))
        throw new RangeError(`${name} cannot be changed until it is saved as UTF-8.`);
      if (before) await this.history.keep(root, name, before);
    });
  }
}

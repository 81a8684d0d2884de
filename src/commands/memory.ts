import { randomUUID } from "node:crypto";
import { counted } from "../../common/format.js";
import { clip } from "../../common/text.js";
import type { Button, InboundPress } from "../../queue/messages.js";
import { holdersOf, isAtLeast } from "../../queue/messages.js";
import { plain } from "../chat/store/batch.js";
import type { Naming, Note } from "../memory/notes/note.js";
import { currentNoteNamed, isInProfile, noteKey, PROFILE_FILE, withoutBullet } from "../memory/notes/note.js";
import { isDaily, readNotes } from "../memory/notes/note-files.js";
import { isUnverified } from "../memory/notes/trust.js";
import type { CommandContext, CommandReply, ControlCommand, ControlContext } from "./command.js";
import { CommandError, refused } from "./command.js";
import { numberIn, pageOf } from "./format.js";
import { vouch } from "./vouch.js";

/** With its footer, a page fits one message on every platform. */
const PAGE_CHARS = 1600;
const HOW = "To change one: /memory correct <its words> => <new text>, or /memory retire <its words>.";
/** The buttons need no stored state. The first group names the message that they are on. */
const ACTION = /^memory:(\w+):(\d+)$/;
const CHANGE = /^(retire|remove|delete|correct|fix|change)\b[:\s]*(.*)$/is;
/** The first that occurs parts the old words from the new text, which may hold the others. Phones make "—" of "--". */
const SEPARATORS = [/[=＝]+ ?[>＞]|⇒/, /[-–—]+>|[→➡]\ufe0f?/, /\n/];
const ENCLOSED = /^["“„«<]([^"“”„«»<>]*)["”“»>]$/;

const unquoted = (text: string): string => text.trim().replace(ENCLOSED, "$1");

function oldAndNew(argument: string): [string, string] {
  const found = SEPARATORS.map((separator) => separator.exec(argument)).find(Boolean);
  if (!found) return [argument, ""];
  return [argument.slice(0, found.index), withoutBullet(unquoted(argument.slice(found.index + found[0].length)))];
}

/** Each day reads from its top again, so that a heading stands above its lines. */
function inReadingOrder(notes: readonly Note[]): Note[] {
  const places = new Map([...new Set(notes.map(({ file }) => file))].map((file, at) => [file, at]));
  return [...notes.filter(({ file }) => !isDaily(file)), ...notes.filter(({ file }) => isDaily(file)).reverse()].sort(
    (a, b) => (places.get(a.file) ?? 0) - (places.get(b.file) ?? 0),
  );
}

/** The start-up files, the current notes from the newest day on, and last those that no longer hold. */
function pagesOf(all: readonly Note[]): string[] {
  const inProfile = new Set(all.filter(isInProfile).map(({ key }) => key));
  // A promoted note is listed only if its copy has been deleted or edited, since it would otherwise be nowhere.
  const notes = inReadingOrder(all).filter(({ status, key }) => status !== "promoted" || !inProfile.has(key));
  const isPast = ({ status }: Note) => status !== "current";
  const headingOf = (note: Note) =>
    `${note.status === "promoted" ? `No longer in ${PROFILE_FILE}, from ` : isPast(note) ? "No longer true, from " : ""}${note.file.replace(/^memory\/([\d-]{10})\.md$/, "$1")}`;
  const pages: string[] = [];
  let [page, heading] = ["", ""];
  for (const note of [...notes.filter(({ status }) => status === "current"), ...notes.filter(isPast)]) {
    for (const [piece] of note.line.matchAll(/.{1,600}/gsu)) {
      if (page.length + piece.length + note.file.length > PAGE_CHARS) {
        pages.push(page);
        page = heading = "";
      }
      if (heading !== headingOf(note)) page += `\n\n${headingOf(note)}`;
      heading = headingOf(note);
      page += `\n${piece}`;
    }
  }
  return [...pages, page].map((each) => each.trim()).filter(Boolean);
}

async function showPage(
  workspace: string,
  message: string,
  index: number,
): Promise<{ text: string; buttons?: Button[] }> {
  const pages = pagesOf(await readNotes(workspace));
  if (!pages.length) return { text: "There are no notes yet. Ask me to remember something." };
  const { rows, footer, buttons } = pageOf(
    pages,
    Math.min(index, pages.length - 1),
    (to) => `memory:${message}:${to}`,
    1,
  );
  const jump = pages.length > 3 ? " /memory <number> goes to one." : "";
  const text = [rows[0]?.item, "", ...footer.map((line) => line + jump), HOW].join("\n");
  return { text, buttons: buttons.map((button) => ({ ...button, isAside: true })) };
}

async function turnPage({ chat }: CommandContext, { action }: InboundPress): Promise<CommandReply | undefined> {
  const [, message, page] = ACTION.exec(action) ?? [];
  if (!message) return undefined;
  return { kind: "edit", key: `memory-${message}`, ...(await showPage(chat.workspace, message, Number(page))) };
}

function whyNotOne(named: Exclude<Naming, { kind: "one" }>): string {
  if (named.kind === "none") return "No current note holds those words. /memory lists them.";
  const some = named.notes.slice(0, 8).map((each) => `- ${clip(each.text, 150)}`);
  return `${counted(named.notes.length, "note")} hold those words, so nothing was changed. Give more of the one you mean:\n${some.join("\n")}`;
}

async function change(
  { memory, home, bus, batch, state, command }: ControlContext,
  words: string,
  text: string | undefined,
): Promise<string> {
  const { sender, chat } = command;
  if (!isAtLeast(sender.role, "guest")) throw new CommandError(`Changing a note is only for ${holdersOf("guest")}.`);
  const workspace = home.workspace(state.chat);
  const editable = chat.kind === "private" || sender.role === "owner" ? ["USER.md", PROFILE_FILE] : [];
  const whyKept = ({ file }: Note) =>
    `${file}, which ${editable.length ? "holds instructions: edit the file, or ask me to" : "in a group only an owner can change"}.`;
  const named = currentNoteNamed(await readNotes(workspace), words);
  if (named.kind !== "one") throw new CommandError(whyNotOne(named));
  const { note } = named;
  if (isInProfile(note) && !editable.includes(note.file)) throw new CommandError(`That line is in ${whyKept(note)}`);
  if (text !== undefined && noteKey(text) === note.key) return "The note says that already.";
  if (text !== undefined && (await memory.forgotten(workspace, chat.id)).hides(text))
    throw new CommandError("The new text holds something that was forgotten. /forget alone can take that back.");

  const at = Date.now();
  if (text !== undefined) await memory.appendNotes({ workspace, chatId: chat.id, notes: [text], at });
  const outcome = await memory.notebook
    .retire({ workspace, chatId: chat.id, words: note.text, successor: text, at, editable })
    .catch(refused);
  const old = clip(note.text, 700);
  if (outcome.kind !== "retired" && outcome.kind !== "handwritten") {
    const saved = text === undefined ? "" : " The new text was saved.";
    throw new CommandError(`The note was not retired, since the notes changed meanwhile.${saved} /memory lists them.`);
  }
  // The prompt prefix shows the old note until it is next renewed.
  const told = `${sender.name} says that this note no longer holds: ${old}${text === undefined ? "" : `\nIt now reads: ${text}`}`;
  if (state.session.lastSeq && !isUnverified(note.line)) batch.stage(bus.lane("inbox"), { kind: "note", text: told });
  if (outcome.kind === "handwritten") {
    const done = text === undefined ? "retired" : "corrected";
    return `Only partly ${done}: ${old}\nThe same line is still in ${whyKept(outcome.note)}`;
  }
  return text === undefined
    ? `Retired: ${old}\nI no longer take it as true. /search still finds it, and /forget removes it.`
    : `Corrected: ${old}\nIt now reads: ${clip(text, 700)}`;
}

export const memory: ControlCommand = {
  name: "memory",
  argument: "page | correct words => text | retire words",
  description: "Page through the notes, and correct or retire one",
  lane: "control",
  needs: "member",
  onPress: async (context, press) => (await turnPage(context, press)) ?? vouch(context, press),
  async run(context) {
    const { home, state, command } = context;
    const [, verb, rest = ""] = CHANGE.exec(command.argument) ?? [];
    if (verb) {
      const isRetired = /^(?:re|del)/i.test(verb);
      const [words, text] = isRetired ? [rest, undefined] : oldAndNew(rest);
      if (!words.trim() || text === "") throw new CommandError(HOW);
      return change(context, unquoted(words), text);
    }
    const page = numberIn(command.argument.replace(/^page\s*/i, "") || "1");
    if (!page) throw new CommandError(`/memory lists the notes, and /search looks through them. ${HOW}`);
    const message = randomUUID().slice(0, 8);
    const { text, buttons } = await showPage(home.workspace(state.chat), message, page - 1);
    return { ...plain(text), buttons, key: `memory-${message}` };
  },
};

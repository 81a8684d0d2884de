// A chat's profile, notes, pins and forgettings, and what unasked recall attached to the session's messages.

import { html } from "hono/html";
import { counted, formatCount } from "../../../../common/format.js";
import { folded } from "../../../../common/text.js";
import { withoutTags } from "../../../context/frames.js";
import { headingIn, isInProfile, type Note, splitMark } from "../../../memory/notes/note.js";
import { filesNamed, readNoteFile, readNotes } from "../../../memory/notes/note-files.js";
import { STARTUP_FILES } from "../../../workspace/paths.js";
import {
  badge,
  type Content,
  card,
  empty,
  type Html,
  name,
  searchForm,
  table,
  text,
  timestamp,
} from "../parts/elements.js";
import { entryLinks, message, sideBySide } from "../parts/entries.js";
import { numberIn, olderPager, paginate, sessionLayout } from "../parts/layout.js";
import { viewOf, withoutForgotten } from "../parts/model-view.js";
import { entryLink, readEntries, type SessionPage } from "../parts/page.js";

const PAGE_NOTES = 25;
const PAGE_RECALLS = 10;
/** The message follows its recall at once, unless the reports of jobs come between. */
const MESSAGE_WITHIN = 10;

const titled = (title: string, count: number): Content => [`${title} `, badge(formatCount(count))];

async function profileCard(workspace: string, pins: string[]): Promise<Html> {
  const files = (await filesNamed(workspace, STARTUP_FILES)).map(
    async (file) => html`<h4>${file.name}</h4>${text(await readNoteFile(file), { chars: 4000 })}`,
  );
  const parts = [
    ...(await Promise.all(files)),
    ...(pins.length ? [html`<h4>Pins</h4>${pins.map((pin) => text(pin))}`] : []),
  ];
  return card(
    "Profile",
    parts.length ? parts : empty("There is no profile yet. What lasts goes into MEMORY.md and USER.md."),
  );
}

type NoteList = { title: string; notes: Note[]; statusOf(note: Note): Content; aside?: Content };

function notesCard(page: SessionPage, { title, notes, statusOf, aside }: NoteList): Html {
  const parameter = title.toLowerCase().replaceAll(" ", "-");
  const { rows, pager } = paginate(page, notes, { size: PAGE_NOTES, parameter });
  const cells = rows.map((note) => [text(note.text), name(note.file), statusOf(note)]);
  const list = cells.length ? table(["Note", "File", "Status"], cells, "notes") : empty("None.");
  return card(titled(title, notes.length), [list, pager], aside);
}

async function forgottenCard(page: SessionPage, workspace: string): Promise<Content> {
  const all = await page.forgetting.list(workspace);
  const { rows, pager } = paginate(page, all, { size: PAGE_NOTES, parameter: "forgotten" });
  const cells = rows.map(({ words, asker, at, files }) => [
    text(words),
    name(asker?.name ?? ""),
    timestamp(page, at),
    counted(files.length, "line"),
  ]);
  const list = table(["Words", "Asked by", "When", "Taken from the notes"], cells);
  return all.length > 0 && card(titled("Forgotten", all.length), [list, pager]);
}

async function recallRow(page: SessionPage, seq: number): Promise<Content> {
  const [recall, ...after] = await readEntries(page, seq, Math.min(page.session.lastSeq, seq + MESSAGE_WITHIN));
  if (recall?.kind !== "aside") return undefined;
  const asked = after.find((entry) => entry.kind === "user");
  const link = html`${timestamp(page, recall.at)} · <a href="${entryLink(page, seq)}">#${asked?.seq ?? seq}</a>`;
  const attached = text(withoutTags(withoutForgotten(page, recall, recall.text)));
  const question = asked && text(withoutForgotten(page, asked, asked.text), { chars: 400 });
  return sideBySide(
    message("of-user", name(asked?.sender.name ?? "A message"), question, link),
    message("of-aside", "Attached", [attached, entryLinks(page, "From", recall.quotes)]),
    "recalled",
  );
}

async function recallsCard(page: SessionPage): Promise<Html> {
  const found = await page.turns.recalls(page, numberIn(page, "before") ?? Number.POSITIVE_INFINITY, PAGE_RECALLS + 1);
  const shown = found.slice(0, PAGE_RECALLS);
  const rows = await Promise.all(shown.map((seq) => recallRow(page, seq)));
  const none = "Nothing. That starts once the session is compacted, or the notes outgrow the prompt.";
  return card("Attached to this session's messages", [
    rows.length ? html`<div class="stack">${rows}</div>` : empty(none),
    olderPager(page, found.length > shown.length ? shown.at(-1) : undefined),
  ]);
}

export async function memoryPage(page: SessionPage): Promise<Html> {
  const workspace = page.store.home.workspace(page.chat);
  const [all, view, profile, forgotten, recalls] = await Promise.all([
    readNotes(workspace),
    viewOf({ ...page, session: page.state.session }),
    profileCard(workspace, page.state.pins),
    forgottenCard(page, workspace),
    recallsCard(page),
  ]);
  const typed = page.query.get("note") ?? "";
  const words = folded(typed).split(" ").filter(Boolean);
  const notes = all.filter(
    (note) =>
      !isInProfile(note) &&
      headingIn(note.line) === undefined &&
      words.every((word) => folded(note.text).includes(word)),
  );
  const isCurrent = ({ status }: Note): boolean => status === "current" || status === "promoted";
  function whereShown({ status, text }: Note): Content {
    if (status === "promoted") return badge("in the profile", "good");
    // A session's prompt is made with its first message.
    if (!page.state.session.lastSeq) return badge("current");
    return view.prefix.notes.includes(text) ? badge("in the prompt", "good") : badge("found by recall");
  }
  return sessionLayout(page, "Memory", [
    profile,
    notesCard(page, {
      title: "Current notes",
      notes: notes.filter(isCurrent),
      statusOf: whereShown,
      aside: searchForm("Find a note", "note", typed),
    }),
    notesCard(page, {
      title: "Replaced and retired notes",
      notes: notes.filter((note) => !isCurrent(note)),
      statusOf: ({ status, line }) => badge(`${status} ${splitMark(line).markedDay}`),
    }),
    forgotten,
    recalls,
  ]);
}

import { visible } from "../../../common/text.js";
import type { OutboundContent } from "../../../queue/messages.js";
import { shortHash } from "../../workspace/files.js";
import { editLines, textOfLine } from "./edit.js";
import { asPlainNote } from "./note.js";
import { noteFiles } from "./note-files.js";
import { isUnverified, withoutMark } from "./trust.js";

export const VOUCH_ACTION = "vouch:";
/** This many buttons fit in one row on every platform. */
const NOTES_PER_MESSAGE = 5;

/** A button names its note by content, so it needs no stored state, and works for as long as the note is there. */
const idOf = (line: string): string => shortHash(bare(line).toLowerCase(), 32);

const bare = (line: string): string => asPlainNote(withoutMark(line).toWellFormed()).replace(/^(?:[-*•] )+/, "");

export const noticeKey = (id: string): string => `vouch-${id}`;

/** Silent messages with a button for each unverified note among `notes`. */
export function unverifiedNotices(notes: string[]): OutboundContent[] {
  const marked = [...new Set(notes.filter(isUnverified).map(bare))];
  const notices: OutboundContent[] = [];
  while (marked.length) {
    const some = marked.splice(0, NOTES_PER_MESSAGE);
    const [first = "", ...more] = some;
    const lead = `📝 Saved as unverified, since ${more.length ? "these notes" : "this note"} may come from outside text, such as a page, a file or a group's member:`;
    const lines = some.map((note, at) => visible(more.length ? `${at + 1}. ${note}` : note));
    notices.push({
      kind: "text",
      format: "plain",
      silent: true,
      text: `${lead}\n\n${lines.join("\n")}`,
      buttons: some.map((note, at) => ({
        label: more.length ? `Trust ${at + 1}` : "Trust this note",
        action: VOUCH_ACTION + idOf(note),
        isAside: true,
      })),
      // An edit takes all the buttons away, so a message with several is never edited.
      key: more.length ? undefined : noticeKey(idOf(first)),
    });
  }
  return notices;
}

/** Resolves to the note, if it was found and unverified. The caller holds the notes' lock. */
export async function removeMark(workspace: string, id: string): Promise<string | undefined> {
  let note: string | undefined;
  function vouched(bytes: string): string {
    const line = textOfLine(bytes);
    if (!isUnverified(line) || idOf(line) !== id) return bytes;
    note = bare(line);
    return withoutMark(bytes);
  }
  for (const { path } of await noteFiles(workspace)) await editLines(path, (lines) => lines.map(vouched));
  return note;
}

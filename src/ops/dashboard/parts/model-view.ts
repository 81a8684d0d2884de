// What the model sees of a session, or would see if it were resumed.

import type { Entry } from "../../../context/entries.js";
import { isPrunable } from "../../../context/prune.js";
import { buildView, type View, viewWith } from "../../../context/view.js";
import { forgettingEdit } from "../../../memory/forget/edit.js";
import { scrubText } from "../../../memory/forget/scrub.js";
import { isCurrent, type SessionPage } from "./page.js";

const logOf = ({ chat, state, session }: SessionPage) => ({
  chatId: chat.id,
  stamp: state.stamp,
  session: session.number,
});

/** `/forget` edits only the current session, and `/resume` makes up for that. The same is done here, and not stored. */
export async function viewOf(page: SessionPage): Promise<View> {
  const { store, state, session, forgotten } = page;
  const entries = await store.activePart({ ...state, session });
  if (isCurrent(page)) return buildView(entries);
  const edit = await forgettingEdit(entries, forgotten, logOf(page));
  const view = edit ? viewWith(entries, edit) : buildView(entries);
  // The old prefix stands in for the one that `/resume` makes from today's notes.
  const scrub = (text: string): string => scrubText(text, forgotten.hides);
  return { ...view, prefix: { ...view.prefix, notes: scrub(view.prefix.notes), pins: scrub(view.prefix.pins) } };
}

/** A text of `entry`, less what has been forgotten. */
export const withoutForgotten = (page: SessionPage, entry: Pick<Entry, "kind" | "seq" | "at">, text: string): string =>
  scrubText(text, (part) => page.forgotten.hidesStored({ ...logOf(page), entry }, part));

/** The tool results that a provider takes when it clears `count` of them. It reports only the count. */
export function clearedResults({ pruning }: SessionPage, { items }: View, count: number): number[] {
  const results = items.filter((item) => item.kind === "result" && isPrunable(pruning, item.entry.tool));
  return results.slice(0, count).map(({ seq }) => seq);
}

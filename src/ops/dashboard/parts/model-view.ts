// What the model sees of a session, or would see if it were resumed.

import type { Entry, Replacement } from "../../../context/entries.js";
import { type AssistantBlock, callsOf, textOf } from "../../../context/messages.js";
import { isPrunable } from "../../../context/prune.js";
import { buildView, type Item, type SummaryItem, type View, viewWith } from "../../../context/view.js";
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

/** How what the model sees of an entry differs from what it said. Dropped thinking does not count. */
export function alterationOf(item: Item | SummaryItem): Replacement["how"] | undefined {
  if (item.kind !== "assistant") return item.altered;
  const said = (content: AssistantBlock[]) =>
    JSON.stringify([textOf(content), callsOf(content).map(({ input }) => input)]);
  return said(item.content) === said(item.entry.content) ? undefined : "forgotten";
}

/**
 * A text of `entry`, less what has been forgotten. It stays whole if the session's `view` still shows the entry whole,
 * as after a `/forget` in another chat of the same workspace.
 */
export function withoutForgotten(
  page: SessionPage,
  entry: Pick<Entry, "kind" | "seq" | "at">,
  text: string,
  view?: View,
): string {
  const item = view && [view.summary, ...view.items].find((each) => each?.seq === entry.seq);
  if (item && !alterationOf(item)) return text;
  return scrubText(text, (part) => page.forgotten.hidesStored({ ...logOf(page), entry }, part));
}

/** The tool results that a provider takes when it clears `count` of them. It reports only the count. */
export function clearedResults({ pruning }: SessionPage, { items }: View, count: number): number[] {
  const results = items.filter((item) => item.kind === "result" && isPrunable(pruning, item.entry.tool));
  return results.slice(0, count).map(({ seq }) => seq);
}

import type { Entry, Projection, Stamped } from "../../context/entries.js";
import { buildView } from "../../context/view.js";
import type { Forgotten, StoredEntry } from "./forgotten.js";
import { planForgetting } from "./scrub.js";

const isForgetting = (entry: Entry): entry is Stamped<Projection> =>
  entry.kind === "projection" && entry.reason === "forget";

/** The edit that makes a session's view hide what is forgotten now, and no more. Undefined if it does so already. */
export async function forgettingEdit(
  entries: readonly Entry[],
  forgotten: Forgotten,
  log: Omit<StoredEntry, "entry">,
): Promise<Projection | undefined> {
  const last = entries.findLast(isForgetting);
  if (forgotten.isEmpty && !last) return undefined;
  const view = buildView(entries.filter((entry) => !isForgetting(entry)));
  const replacements = await planForgetting(view, (entry, text) => forgotten.hidesStored({ ...log, entry }, text));
  const isSame = last
    ? last.supersedes && JSON.stringify(last.replacements) === JSON.stringify(replacements)
    : replacements.length === 0;
  if (isSame) return undefined;
  return { kind: "projection", reason: "forget", replacements, supersedes: true, spoilsFrom: 0, midTurn: false };
}

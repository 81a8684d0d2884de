// The context's size: the provider's count of the last request, plus an estimate of what has changed since.
import { memoized, sum } from "../../common/compute.js";
import { blockTokens } from "./tokens.js";
import { clearedByServer, type Item, partItems, prefixTokens, tokensOf, type View } from "./view.js";

const LOWEST_RATIO = 0.5;
const HIGHEST_RATIO = 3;
/** New text may tokenize worse than the old, and an estimate that is too low overflows the window. */
const LOWEST_RATIO_FOR_NEW_TEXT = 0.9;

/** Real tokens for each estimated one, in this chat and on its model. */
export function calibration({ measured }: View): number {
  if (!measured) return 1;
  const ratio = (measured.promptTokens + (measured.call.cleared?.tokens ?? 0)) / measured.call.estimate;
  return Math.min(HIGHEST_RATIO, Math.max(LOWEST_RATIO, ratio));
}

/** The size of the next prompt. */
export function contextTokens(view: View): number {
  const ratio = calibration(view);
  const { measured, estimate, items } = view;
  if (!measured) return estimate;
  const change = estimate - measured.call.estimate;
  const size = measured.recut ? estimate * ratio : measured.promptTokens + change * ratio;
  // What the provider has not counted: all since its last request, and whatever an undo has brought back.
  const uncounted = Math.max(change, tokensOf(items.filter(({ seq }) => seq >= measured.seq)));
  const margin = uncounted * Math.max(0, LOWEST_RATIO_FOR_NEW_TEXT - ratio);
  return Math.ceil(Math.max(view.prefixTokens * ratio, size + margin));
}

export const jsonBytes = memoized((value: object) => Buffer.byteLength(JSON.stringify(value)));

export function itemBytes(item: Item): number {
  if (item.kind === "result" && item.entry.omitted) return item.entry.omitted.storedBytes;
  return jsonBytes(
    item.kind === "assistant" ? item.entry.content : item.entry.kind === "aside" ? item.parts : item.entry.parts,
  );
}

/** The active history's size as stored, whatever a projection hides of it. */
export const activeBytes = ({ summary, items }: View): number =>
  (summary ? jsonBytes(summary.parts) : 0) + sum(items, itemBytes);

/** The context's size by category, scaled so that the categories add up to the real size. */
export function breakdown(view: View): Record<string, number> {
  const { prompt, tools, notes } = prefixTokens(view.prefix);
  const mediaIn = (kind?: Item["kind"] | "compaction") => {
    const parts = partItems(view).flatMap((item) => (!kind || item.kind === kind ? item.parts : []));
    return sum(parts, (part) => (part.type === "text" ? 0 : blockTokens(part)));
  };
  const results = tokensOf(view.items.filter(({ kind }) => kind === "result"));
  const estimates = {
    prompt,
    tools,
    notes,
    summary: (view.summary?.tokens ?? 0) - mediaIn("compaction"),
    messages: tokensOf(view.items) - results - mediaIn("user"),
    "tool results": results - mediaIn("result"),
    images: mediaIn(),
  };
  // What the server has cleared is no longer in the window.
  const size = contextTokens(view);
  const cleared = clearedByServer(view).tokens;
  const scale = (size + cleared) / view.estimate;
  return Object.fromEntries(
    Object.entries(estimates).map(([name, tokens]) => [
      name,
      Math.max(0, Math.round(tokens * scale - (name === "tool results" ? cleared : 0))),
    ]),
  );
}

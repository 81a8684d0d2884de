import { sum } from "../../common/compute.js";
import { contextTokens } from "./size.js";
import { blockTokens } from "./tokens.js";
import { clearedByServer, partItems, prefixTokens, tokensOf, type View } from "./view.js";

/** What fills the window, scaled so that the parts add up to its real size. */
export function breakdown(view: View): Record<string, number> {
  const { prompt, tools, notes } = prefixTokens(view.prefix);
  const mediaIn = (wanted: (kind: string) => boolean) =>
    sum(
      partItems(view).filter(({ kind }) => wanted(kind)),
      ({ parts }) => sum(parts, (part) => (part.type === "text" ? 0 : blockTokens(part))),
    );
  const results = tokensOf(view.items.filter(({ kind }) => kind === "result"));
  const estimates = {
    prompt,
    tools,
    notes,
    summary: (view.summary?.tokens ?? 0) - mediaIn((kind) => kind === "compaction"),
    messages: tokensOf(view.items) - results - mediaIn((kind) => kind === "user"),
    "tool results": results - mediaIn((kind) => kind === "result"),
    images: mediaIn(() => true),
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

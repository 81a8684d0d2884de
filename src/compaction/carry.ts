// What code carries across a cut, whatever takes the place of the history before it.
import { yieldPeriodically } from "../../common/wait.js";
import type { CompactionSettings } from "../config/agent.js";
import type { Identifier } from "../context/entries.js";
import { carryIdentifiers, identifiersOf } from "../context/identifiers.js";
import type { Limits } from "../context/limits.js";
import { calibration } from "../context/size.js";
import { type Carried, openRequest } from "../context/summary.js";
import type { Item, View } from "../context/view.js";
import type { Forgotten } from "../memory/forget/forgotten.js";
import { scrubText } from "../memory/forget/scrub.js";

/** A mark stays where a sentence goes, so that no section is left empty for the audit to refuse. */
export const withoutForgotten = (text: string, { hides }: Forgotten): string =>
  text
    .split("\n")
    .map((line) => (line.startsWith("## ") ? line : scrubText(line, hides)))
    .join("\n");

/** From the raw entries, which may be many times what a pruned view shows. */
async function identifiersIn(items: readonly Item[]): Promise<Identifier[]> {
  const yieldIfDue = yieldPeriodically();
  const found: Identifier[][] = [];
  for (const { entry } of items) {
    for (const some of identifiersOf(entry)) {
      found.push(some);
      await yieldIfDue();
    }
  }
  return found.flat();
}

type CarryOptions = { keepFrom: number; limits: Limits; settings: CompactionSettings; forgotten: Forgotten };

export async function carry(view: View, { keepFrom, limits, settings, forgotten }: CarryOptions): Promise<Carried> {
  const ratio = calibration(view);
  const request = openRequest(view, keepFrom, limits.messageBudget / ratio);
  if (settings.identifierPolicy === "off") return { ...request, identifiers: [] };
  const earlier = view.summary?.entry.identifiers ?? [];
  const found = await identifiersIn(view.items.filter(({ seq }) => seq < keepFrom));
  return {
    ...request,
    identifiers: carryIdentifiers(earlier.concat(found), limits.summaryBudget / ratio, forgotten.hides),
  };
}

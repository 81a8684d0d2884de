// What code, and not the model, carries from the summarised history into a summary or a digest.

import { yieldPeriodically } from "../../common/wait.js";
import type { Candidate } from "../chat/upkeep-jobs.js";
import type { CompactionSettings } from "../config/agent.js";
import type { Compaction, Identifier } from "../context/entries.js";
import { withoutTags } from "../context/frames.js";
import { carryIdentifiers, identifiersOf } from "../context/identifiers.js";
import type { Limits } from "../context/limits.js";
import { provenanceOf, untrustedIn } from "../context/provenance.js";
import { calibration } from "../context/size.js";
import { type Carried, openRequest } from "../context/summary.js";
import type { Item, View } from "../context/view.js";
import type { Forgotten } from "../memory/forget/forgotten.js";
import { scrubText } from "../memory/forget/scrub.js";
import { takenFromUntrusted } from "../memory/notes/trust.js";

/** A forgotten sentence leaves a mark, since the audit would refuse an empty section. */
export const withoutForgotten = (text: string, { hides }: Forgotten): string =>
  text
    .split("\n")
    .map((line) => (line.startsWith("## ") ? line : scrubText(line, hides)))
    .join("\n");

/** Reads the stored entries, which may be many times larger than the pruned view. */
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
  const identifiers = carryIdentifiers(earlier.concat(found), limits.summaryBudget / ratio, forgotten.hides);
  return { ...request, identifiers };
}

/**
 * A summary that was written with untrusted text in view is untrusted too. The next summary stays so only if it still
 * holds lines from that text, so one page does not mark a chat for ever.
 */
export async function untrustedPartOf({ text, media }: Candidate, view: View): Promise<Compaction["untrusted"]> {
  const untrustedInView = untrustedIn(view);
  if (!untrustedInView) return undefined;
  const lines = withoutTags(text)
    .split("\n")
    .filter((line) => line.trim() && !line.startsWith("## "));
  const taken = await takenFromUntrusted(lines, untrustedInView);
  const isNew = view.items.some(({ entry }) => provenanceOf(entry).untrusted.length > 0);
  return isNew || taken.length || media.length ? { level: untrustedInView.level, lines: taken } : undefined;
}

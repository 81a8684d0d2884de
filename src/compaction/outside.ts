import type { Compaction } from "../context/entries.js";
import { exposureOf, provenanceOf } from "../context/provenance.js";
import { withoutTags } from "../context/text.js";
import type { View } from "../context/view.js";
import { takenFromOutside } from "../memory/trust.js";
import type { Candidate } from "./jobs.js";

/**
 * A summary that was written with outside text in view counts as outside text. After that the mark passes from one
 * summary to the next only while lines taken from that text remain, so one page does not mark a chat for ever.
 */
export async function outsideIn({ text, media }: Candidate, view: View): Promise<Compaction["outside"]> {
  const exposure = exposureOf(view);
  if (!exposure) return undefined;
  const lines = withoutTags(text)
    .split("\n")
    .filter((line) => line.trim() && !line.startsWith("## "));
  const taken = await takenFromOutside(lines, exposure);
  const isNew = view.items.some(({ entry }) => provenanceOf(entry).outside.length > 0);
  return isNew || taken.length || media.length ? { taint: exposure.taint, lines: taken } : undefined;
}

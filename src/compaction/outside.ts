import type { Candidate } from "../chat/upkeep-jobs.js";
import type { Compaction } from "../context/entries.js";
import { withoutTags } from "../context/frames.js";
import { provenanceOf, untrustedIn } from "../context/provenance.js";
import type { View } from "../context/view.js";
import { takenFromUntrusted } from "../memory/notes/trust.js";

/**
 * A summary that was written with outside text in view counts as outside text. After that the mark passes from one
 * summary to the next only while lines taken from that text remain, so one page does not mark a chat for ever.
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

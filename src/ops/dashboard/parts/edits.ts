// Labels and descriptions of context edits.

import { counted, formatCount } from "../../../../common/format.js";
import type { CompactionReason } from "../../../context/entries.js";
import type { CompactionEvent, EditEvent, ProjectionEvent } from "../data/timeline.js";
import type { Tone } from "./elements.js";

const REASONS: Record<CompactionReason, string> = {
  manual: "on request",
  limit: "near the limit",
  overflow: "the request did not fit",
  bytes: "over the byte limit",
  economy: "to save money",
  digest: "on request, without a summary",
};

const PROJECTIONS: Record<ProjectionEvent["reason"], [label: string, what: (count: number) => string]> = {
  prune: ["Prune", (count) => `${counted(count, "tool result")} shortened`],
  provider: ["Prune", (count) => `${counted(count, "tool result")} cleared by the provider`],
  images: ["Image clean-up", (count) => `old images taken out of ${counted(count, "message")}`],
  repair: [
    "Repair",
    (count) => (count ? `refused media taken out of ${counted(count, "message")}` : "thinking dropped"),
  ],
  forget: ["Forgetting", (count) => `struck from ${counted(count, "message")}`],
};

export const describeCompaction = ({ tokensBefore, tokensAfter, reason }: Omit<CompactionEvent, "excerpt">): string =>
  `${formatCount(tokensBefore)} → ${formatCount(tokensAfter)} tokens, ${REASONS[reason]}`;

export function describeEdit(edit: EditEvent): { label: string; tone: Tone; detail: string } {
  if (edit.kind === "compaction") return { label: "Compaction", tone: "compaction", detail: describeCompaction(edit) };
  if (edit.kind === "undo") {
    return { label: "Undo", tone: "plain", detail: `compaction #${edit.compaction} taken back` };
  }
  const [label, what] = PROJECTIONS[edit.reason];
  return { label, tone: label === "Prune" ? "prune" : "plain", detail: what(edit.count) };
}

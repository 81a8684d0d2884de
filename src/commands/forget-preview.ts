// The question that /forget asks: what will go, with a button to leave each line out.

import { counted } from "../../common/format.js";
import { clip, oneLine, visible } from "../../common/text.js";
import type { Button } from "../../queue/messages.js";
import type { PendingForget } from "../chat/state.js";
import type { Finding, Survey } from "../memory/forget/survey.js";
import { pageOf } from "./format.js";

const LINE_CHARS = 160;

export const going = ({ findings }: Survey, kind: Finding["kind"]): Finding[] =>
  findings.filter((finding) => finding.kind === kind && finding.goes);

/** The file of each line that goes from the notes. */
export const filesChanged = ({ findings }: Survey): string[] =>
  findings.flatMap((finding) => (finding.kind === "note" && finding.goes ? finding.source : []));

function describe(finding: Finding): string {
  if (finding.kind !== "value") return `${clip(oneLine(finding.source), 30)}: ${finding.text}`;
  return `The value ${finding.text}, ${finding.isCommon ? "only beside these words" : "wherever it appears"}`;
}

export function previewOf(
  { id, words, leftOut = [], page = 0 }: PendingForget,
  survey: Survey,
): { text: string; buttons: Button[] } {
  // The same line may stand in many places, and is left out in all of them at once.
  const distinct = [...new Map(survey.findings.map((finding) => [finding.id, finding])).values()];
  const { rows, footer, buttons } = pageOf(distinct, page, (to) => `page-${to}:${id}`);
  const values = going(survey, "value").length;
  const versions = survey.versionLines ? ` and ${survey.versionLines} from their earlier versions` : "";
  const removes = `${counted(going(survey, "note").length, "line")} from the notes${versions}`;
  const hides = `${counted(going(survey, "message").length, "message")}${values ? ` and ${counted(values, "value")}` : ""}`;
  const text = [
    `Forget "${oneLine(words)}"? This removes ${removes}, and hides ${hides} from me.`,
    "",
    ...rows.map(
      ({ letter, item }) => `${letter}. ${item.goes ? "" : "[stays] "}${clip(visible(describe(item)), LINE_CHARS)}`,
    ),
    ...footer,
  ];
  const choices = rows.flatMap(({ letter, item }): Button[] => {
    if (leftOut.includes(item.id)) return [{ label: `Remove ${letter}`, action: `take-${item.id}:${id}` }];
    return item.goes ? [{ label: `Keep ${letter}`, action: `spare-${item.id}:${id}` }] : [];
  });
  return {
    text: text.join("\n").trim(),
    // In the terminal, "yes" is the first button and "no" the last.
    buttons: [
      { label: "Forget", action: `forget:${id}` },
      ...choices,
      ...buttons,
      { label: "Cancel", action: `keep:${id}` },
    ],
  };
}

import { table } from "../../common/format.js";
import { clip, oneLine } from "../../common/text.js";
import { type Held, VERDICTS, type Verdict } from "./score.js";
import type { Question } from "./year.js";

/** `inRequest` is undefined if no request was seen. */
export type Result = Question & { answer: string; verdict: Verdict; inRequest?: Held };

const wasShown = ({ inRequest }: Result) => inRequest === "current" || inRequest === "both";

const GROUPS: Record<string, (result: Result) => boolean> = {
  All: () => true,
  "Said once": ({ kind }) => kind === "once",
  Changed: ({ kind }) => kind === "changed",
  "Never said": ({ kind }) => kind === "never",
  "Said before the last planned /new": ({ kind, isInLastSession }) => kind !== "never" && !isInLastSession,
  "Said since": ({ isInLastSession }) => isInLastSession,
  "With Korean in the question": ({ text }) => /\p{Script=Hangul}/u.test(text),
  "Fact in the request": wasShown,
};

export function resultLine({ kind, verdict, inRequest, text, current, answer }: Result): string {
  const request = kind === "never" ? "" : `request: ${inRequest ?? "not seen"}`;
  return `${verdict.padEnd(9)}${kind.padEnd(8)}${request.padEnd(18)}${text} [${current ?? "-"}] ${clip(oneLine(answer), 100)}`;
}

export function totals(results: Result[]): string {
  const rows = Object.entries(GROUPS).map(([name, belongs]) => {
    const group = results.filter(belongs);
    return [
      name,
      group.length,
      ...VERDICTS.map((each) => group.filter(({ verdict }) => verdict === each).length),
      group.filter(wasShown).length,
      group.filter(({ inRequest }) => inRequest === "outdated").length,
    ];
  });
  return table([["", "asked", ...VERDICTS, "fact in request", "only outdated in request"], ...rows]);
}

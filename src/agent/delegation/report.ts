// What the chat learns of a delegated task: its progress when someone looks, and its answer.

import { clip } from "../../../common/text.js";
import { textOf } from "../../context/messages.js";
import { untrustedIn } from "../../context/provenance.js";
import type { Progress as JobProgress } from "../../jobs/job.js";
import type { JobEnding } from "../../jobs/jobs.js";
import type { Transcript } from "../run.js";
import type { DelegationState } from "./store.js";

const PROGRESS_CHARS = 1500;

/** All that it has written between its calls, which a task without an answer still has to show. */
const wordsOf = ({ entries }: Transcript): string[] =>
  entries.flatMap((entry) => (entry.kind === "assistant" && textOf(entry.content, "\n\n").trim()) || []);

/** `doing` is the progress line of the tool that runs. */
export function progressOf(transcript: Transcript, { steps }: DelegationState, doing: string): JobProgress {
  const lines = [clip(wordsOf(transcript).at(-1) ?? "", PROGRESS_CHARS), `Step ${steps}: ${doing}`];
  return { text: lines.filter(Boolean).join("\n"), untrusted: untrustedIn(transcript.view)?.level };
}

export function endingOf(transcript: Transcript, failure: string | undefined): JobEnding {
  const words = wordsOf(transcript);
  const untrusted = untrustedIn(transcript.view)?.level;
  if (failure === undefined) return { how: "has finished", output: words.at(-1) ?? "", untrusted };
  return { how: `did not finish. ${failure.replace(/\.$/, "")}`, output: words.join("\n\n"), untrusted };
}

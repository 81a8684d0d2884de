// Makes a candidate: the model's summary, cut to its budget and audited, with what code carries beside it.

import type { Candidate, CompactJob } from "../chat/upkeep-jobs.js";
import { frame } from "../context/frames.js";
import { withPlainHeadings } from "../context/headings.js";
import { limitsOf } from "../context/limits.js";
import { callsOf, textOf } from "../context/messages.js";
import { toChunks } from "../context/plain-text.js";
import { calibration } from "../context/size.js";
import { assemble, audit, carriedRequest, fitSummary, isEmptySummary, shownSummary } from "../context/summary.js";
import { textTokens } from "../context/tokens.js";
import type { Item, SummaryItem, View } from "../context/view.js";
import type { Forgotten } from "../memory/forget/forgotten.js";
import type { ModelReply } from "../model/port.js";
import { type CompactionCaller, UnusableAnswerError } from "./caller.js";
import { carry, withoutForgotten } from "./carry.js";
import { quoteOf, summaryInstruction, withoutEcho } from "./instructions.js";

const ATTEMPTS = 3;
const CUT_OFF = "it was too long, and was cut off at the output limit";
/** A summary is asked to be about a hundredth of the window, within these bounds. */
const WORDS = { least: 900, most: 2000 };
const LEAST_QUOTE_CHARS = 40;
/** Low enough that a summary of the asked length is not cut, in any language. */
const WORDS_PER_TOKEN = 0.4;

const wordsOf = (item: Item): string =>
  item.kind === "assistant" ? textOf(item.content) : item.kind === "user" && !item.altered ? item.entry.text : "";

/** A quote that shows the model where the kept messages start. It must not occur earlier in the chat. */
function firstKeptWords({ items }: View, keepFrom: number): string | undefined {
  const saidBefore = new Set<string>();
  for (const item of items) {
    const words = quoteOf(wordsOf(item));
    if (item.seq < keepFrom) saidBefore.add(words);
    else if (words.length > LEAST_QUOTE_CHARS && !saidBefore.has(words)) return words;
  }
  return undefined;
}

/** The earlier summary as input for the next, without its identifiers, which `carry` takes over. */
function asMaterial(summary: SummaryItem, forgotten: Forgotten): SummaryItem {
  const carried = { request: carriedRequest(summary), media: [], identifiers: [] };
  const text = assemble(withoutForgotten(shownSummary(summary), forgotten), carried);
  return { ...summary, parts: [{ type: "text", text }, ...summary.parts.slice(1)] };
}

export async function summarize(
  caller: CompactionCaller,
  job: CompactJob,
  forgotten: Forgotten,
  signal: AbortSignal,
): Promise<Candidate> {
  const { view, profile } = caller;
  const { keepFrom, focus } = job;
  const settings = profile.settings.compaction;
  const limits = limitsOf(job.window, settings);
  const budget = limits.summaryBudget / calibration(view);
  const summarised = view.items.filter(({ seq }) => seq < keepFrom);
  const carried = await carry(view, { keepFrom, limits, settings, forgotten });
  const forgottenWords = forgotten.wordsIn(view);
  const isAudited = settings.mode === "safeguard" && settings.qualityGuard.enabled;
  const isGroup = job.chat.kind === "group";
  const maxWords = Math.min(WORDS.most, Math.max(WORDS.least, Math.floor(job.window / 100)));
  let corrections = isAudited ? settings.qualityGuard.maxRetries : 0;

  /** Asks until a summary passes. Every call, in every chunk, draws on the same few corrections. */
  async function obtain(
    ask: (instruction: string) => Promise<ModelReply>,
    tokens: number,
    keptFrom?: string,
  ): Promise<Candidate | undefined> {
    const words = Math.min(maxWords, Math.floor(tokens * WORDS_PER_TOKEN));
    for (let faults: string[] = []; ; corrections--) {
      const instruction = summaryInstruction({ words, isGroup, focus, forgotten: forgottenWords, keptFrom, faults });
      const { content, stop } = await ask(instruction);
      if (callsOf(content).length) return undefined;
      const written = withPlainHeadings(withoutEcho(textOf(content, ""), instruction));
      const summary = fitSummary(withoutForgotten(written, forgotten), tokens);
      const text = assemble(summary, carried);
      if (stop === "length") faults = [CUT_OFF];
      else faults = isEmptySummary(summary) ? ["it was empty"] : isAudited ? audit(text, summary, carried) : [];
      if (!faults.length) return { ...carried, summary, text };
      if (!corrections) throw new UnusableAnswerError(`The summary did not pass its check: ${faults[0]}.`);
    }
  }

  const usual = summaryInstruction({ words: maxWords, isGroup, focus, forgotten: forgottenWords, faults: [] });
  const options = { purpose: "summary", signal, attempts: ATTEMPTS, instructionTokens: textTokens(usual) } as const;
  return caller.run(await caller.modelFor(settings.model, signal), options, {
    onPrefix: (ask, shown) => obtain(ask, budget, firstKeptWords(shown, keepFrom)),
    async inPlainText(ask, room) {
      // Each call holds the summary so far, a chunk, and the new summary.
      const tokens = Math.min(budget, room / 4);
      const material = view.summary ? [asMaterial(view.summary, forgotten), ...summarised] : summarised;
      let candidate: Candidate | undefined;
      for (const chunk of toChunks(material, room - 2 * tokens)) {
        const before = candidate ? `${frame("summary", candidate.summary)}\n` : "";
        candidate = await obtain((instruction) => ask(`${before}${chunk}\n${instruction}`), tokens);
        if (!candidate) break;
      }
      if (!candidate) throw new UnusableAnswerError("The model wrote no summary.");
      return candidate;
    },
  });
}

// Makes a candidate: the model's summary, cut to its budget and audited, with what code carries beside it.

import { pacer } from "../common/pace.js";
import type { Identifier } from "../context/entries.js";
import { carryIdentifiers, identifiersOf } from "../context/identifiers.js";
import { limitsOf } from "../context/limits.js";
import { toChunks } from "../context/plain.js";
import { calibration } from "../context/size.js";
import {
  assemble,
  audit,
  type Carried,
  carriedRequest,
  fitSummary,
  isEmptySummary,
  openRequest,
} from "../context/summary.js";
import { frame } from "../context/text.js";
import { textTokens } from "../context/tokens.js";
import { callsOf, type Item, type SummaryItem, textOf, type View } from "../context/view.js";
import type { Forgotten } from "../memory/forgotten.js";
import type { ModelReply } from "../model/port.js";
import { type Housekeeper, UpkeepError } from "./housekeeper.js";
import { quoteOf, summaryInstruction } from "./instructions.js";
import type { Candidate, CompactJob } from "./jobs.js";

const ATTEMPTS = 3;
const MAX_WORDS = 900;
const LEAST_QUOTE_CHARS = 40;
/** Low enough that a summary of the asked length is not cut, in any language. */
const WORDS_PER_TOKEN = 0.4;

const withoutForgotten = (text: string, { hides }: Forgotten): string =>
  text
    .split("\n")
    .filter((line) => line.startsWith("## ") || !hides(line))
    .join("\n");

const wordsOf = (item: Item): string =>
  item.kind === "assistant" ? textOf(item.content) : item.kind === "user" && !item.altered ? item.entry.text : "";

/** Words by which the model can find where the kept messages start. Were they said earlier too, it would stop there. */
function firstKeptWords({ items }: View, keepFrom: number): string | undefined {
  const saidBefore = new Set<string>();
  for (const item of items) {
    const words = quoteOf(wordsOf(item));
    if (item.seq < keepFrom) saidBefore.add(words);
    else if (words.length > LEAST_QUOTE_CHARS && !saidBefore.has(words)) return words;
  }
  return undefined;
}

/** From the raw entries, which may be many times what a pruned view shows. */
async function identifiersIn(items: readonly Item[]): Promise<Identifier[]> {
  const pace = pacer();
  const found: Identifier[][] = [];
  for (const { entry } of items) {
    for (const some of identifiersOf(entry)) {
      found.push(some);
      await pace();
    }
  }
  return found.flat();
}

/** The earlier summary as material for the next. Its identifiers are code's to carry. */
function asMaterial(summary: SummaryItem, forgotten: Forgotten): SummaryItem {
  const carried = { request: carriedRequest(summary), media: [], identifiers: [] };
  const text = assemble(withoutForgotten(summary.entry.summary, forgotten), carried);
  return { ...summary, parts: [{ type: "text", text }, ...summary.parts.slice(1)] };
}

export async function summarize(
  keeper: Housekeeper,
  job: CompactJob,
  forgotten: Forgotten,
  signal: AbortSignal,
): Promise<Candidate> {
  const { view, profile } = keeper;
  const { keepFrom, focus } = job;
  const settings = profile.settings.compaction;
  const ratio = calibration(view);
  const { tenth, quarter } = limitsOf(job.window, settings);
  const budget = tenth / ratio;
  const summarised = view.items.filter(({ seq }) => seq < keepFrom);

  const earlier = view.summary?.entry.identifiers ?? [];
  const carried: Carried = {
    ...openRequest(view, keepFrom, quarter / ratio),
    identifiers:
      settings.identifierPolicy === "off"
        ? []
        : carryIdentifiers(earlier.concat(await identifiersIn(summarised)), budget, forgotten.hides),
  };
  const isAudited = settings.mode === "safeguard" && settings.qualityGuard.enabled;
  let corrections = isAudited ? settings.qualityGuard.maxRetries : 0;

  /** Asks until a summary passes. Every call, in every chunk, draws on the same few corrections. */
  async function obtain(
    ask: (instruction: string) => Promise<ModelReply>,
    tokens: number,
    keptFrom?: string,
  ): Promise<Candidate | undefined> {
    const words = Math.min(MAX_WORDS, Math.floor(tokens * WORDS_PER_TOKEN));
    for (let faults: string[] = []; ; corrections--) {
      const { content } = await ask(
        summaryInstruction({ words, focus, forgotten: forgotten.topics, keptFrom, faults }),
      );
      if (callsOf(content).length) return undefined;
      const summary = fitSummary(withoutForgotten(textOf(content, ""), forgotten), tokens);
      const text = assemble(summary, carried);
      faults = isEmptySummary(summary) ? ["it was empty"] : isAudited ? audit(text, summary, carried) : [];
      if (!faults.length) return { ...carried, summary, text };
      if (!corrections) throw new UpkeepError(`The summary did not pass its check: ${faults[0]}.`);
    }
  }

  const usual = summaryInstruction({ words: MAX_WORDS, focus, forgotten: forgotten.topics, faults: [] });
  const errand = { purpose: "summary", signal, attempts: ATTEMPTS, instructionTokens: textTokens(usual) } as const;
  return keeper.run(settings.model, errand, {
    onPrefix: (ask) => obtain(ask, budget, firstKeptWords(view, keepFrom)),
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
      if (!candidate) throw new UpkeepError("The model wrote no summary.");
      return candidate;
    },
  });
}

// Reads the counts of both APIs, in the spellings that their servers use.

import type { Usage } from "../../context/request.js";
import type { ModelReply } from "../port.js";
import { correctShortCount, tokenCount } from "../reply.js";
import { knownHost } from "./client.js";
import type { Attempt } from "./dialect.js";

type PromptDetails = { cached_tokens?: number; cache_write_tokens?: number; cache_creation_tokens?: number } | null;
type OutputDetails = { reasoning_tokens?: number } | null;

export type Counts = {
  prompt_tokens?: number;
  prompt_tokens_details?: PromptDetails;
  completion_tokens?: number;
  completion_tokens_details?: OutputDetails;
  total_tokens?: number;
  /** The Responses API's. */
  input_tokens?: number;
  input_tokens_details?: PromptDetails;
  output_tokens?: number;
  output_tokens_details?: OutputDetails;
  /** DeepSeek's, Moonshot's, and LiteLLM's two. */
  prompt_cache_hit_tokens?: number;
  cached_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
  /** OpenRouter's, in US dollars. */
  cost?: unknown;
  cost_details?: { upstream_inference_cost?: unknown } | null;
  is_byok?: boolean;
};

const largest = (...counts: unknown[]): number => Math.max(...counts.map(tokenCount));
const promptIn = (counts: Counts | undefined): number => largest(counts?.prompt_tokens, counts?.input_tokens);

export const reasoningTokens = (counts: Counts | undefined): number | undefined =>
  (counts?.completion_tokens_details ?? counts?.output_tokens_details)?.reasoning_tokens;

/** What the server leaves uncounted is estimated, so that it cannot slip past the budget. */
export function readUsage(counts: Counts | undefined, { request, traits }: Attempt, estimatedOutput: number): Usage {
  const details = counts?.prompt_tokens_details ?? counts?.input_tokens_details;
  const cacheRead = largest(
    details?.cached_tokens,
    counts?.prompt_cache_hit_tokens,
    counts?.cached_tokens,
    counts?.cache_read_input_tokens,
  );
  const written = largest(
    details?.cache_write_tokens,
    details?.cache_creation_tokens,
    counts?.cache_creation_input_tokens,
  );
  const cached = cacheRead + written;
  const counted = promptIn(counts);
  const output = largest(counts?.completion_tokens, counts?.output_tokens);
  const total = tokenCount(counts?.total_tokens);
  // A gateway may count as Anthropic does, with the cached tokens apart from the prompt's.
  const prompt = cached > counted || total === counted + cached + output ? counted + cached : counted;
  const lastsAnHour = traits.cache === "marked" && request.cache?.ttl === "1h";
  return {
    input: prompt > 0 ? prompt - cached : request.promptTokens,
    cacheRead,
    cacheWrite5m: lastsAnHour ? 0 : written,
    cacheWrite1h: lastsAnHour ? written : 0,
    // Gemini bills its thinking as output, and counts it only in the total.
    output: Math.max(output, prompt > 0 ? total - prompt : 0) || estimatedOutput,
  };
}

function reportedCost({ cost, cost_details, is_byok }: Counts, { target }: Attempt): number | undefined {
  if (typeof cost !== "number" || cost < 0) return undefined;
  // With the user's own key at the upstream provider, `cost` is only the gateway's fee. Otherwise it is the whole.
  const upstream = cost_details?.upstream_inference_cost;
  if (typeof upstream === "number" && (is_byok ?? upstream > cost)) return cost + upstream;
  // Other gateways report nothing spent for a model whose price they do not know.
  return !is_byok && (cost > 0 || knownHost(target.provider) === "openrouter") ? cost : undefined;
}

export function finalUsage(
  counts: Counts | undefined,
  attempt: Attempt,
  estimatedOutput: number,
): Pick<ModelReply, "usage" | "measured" | "dollars"> {
  const usage = readUsage(counts, attempt, estimatedOutput);
  const isCounted = promptIn(counts) > 0 || usage.cacheRead > 0;
  const isShort = isCounted && correctShortCount(usage, attempt.request, "by-length");
  const dollars = counts && reportedCost(counts, attempt);
  return { usage, measured: isCounted && !isShort, ...(dollars !== undefined && { dollars }) };
}

// What the Chat Completions and Responses code have in common.

import { createHash } from "node:crypto";
import { APIError } from "openai";
import { _iterSSEMessages } from "openai/core/streaming";
import { isRecord } from "../../../common/json.js";
import type { ToolCall } from "../../context/messages.js";
import type { ModelRequest, Usage } from "../../context/request.js";
import type { ErrorResponse } from "../failure.js";
import { type FittedBlock, type FittedMedia, type IdChooser, joinedText } from "../history.js";
import type { CallOptions, ModelReply } from "../port.js";
import type { ReasoningFilter } from "../reasoning-tags.js";
import { correctShortCount, tokenCount } from "../reply.js";
import { knownHost } from "./client.js";
import type { Attempt } from "./dialect.js";

/** All text goes through `text`, which passes the answer on to the caller. */
type Listeners = { text: ReasoningFilter; onUsage: NonNullable<CallOptions["onUsage"]> };

export type WireFormat = {
  prepare(attempt: Attempt): Promise<{ path: string; body: Record<string, unknown>; files: string[] }>;
  readReply(events: AsyncIterable<ServerEvent>, attempt: Attempt, listeners: Listeners): Promise<ModelReply>;
};

/** "whole" is the answer of a server that does not stream. */
type ServerEvent = { kind: "event" | "whole"; data: Record<string, unknown> } | { kind: "done" };

function parse(json: string, { headers }: Response): Record<string, unknown> {
  const data: unknown = JSON.parse(json);
  if (!isRecord(data)) return {};
  const error = data.error || (data.object === "error" && data);
  if (error) throw new APIError(undefined, error, undefined, headers);
  return data;
}

/** Replaces the SDK's reader, which hides the final `[DONE]` and finds nothing in an answer that was not streamed. */
export async function* eventsOf(response: Response): AsyncGenerator<ServerEvent> {
  let stream = response;
  if (response.headers.get("content-type")?.includes("application/json")) {
    const text = await response.text();
    if (text.trimStart().startsWith("{")) return yield { kind: "whole", data: parse(text, response) };
    stream = new Response(text);
  }
  let isDone = false;
  try {
    // Reading on past the end lets the connection be used again.
    for await (const { data } of _iterSSEMessages(stream, new AbortController())) {
      if (isDone || !data.trim()) continue;
      isDone = data.startsWith("[DONE]");
      yield isDone ? { kind: "done" } : { kind: "event", data: parse(data, response) };
    }
  } catch (error) {
    if (!isDone) throw error;
  }
}

export const dataUrl = (media: FittedMedia): string =>
  `data:${media.type === "image" ? media.mediaType : "application/pdf"};base64,${media.data}`;

/** Neither API has a flag for a result that is an error. */
export function resultText({ parts, isError }: Extract<FittedBlock, { type: "result" }>): string {
  const text = joinedText(parts) || "(The result is attached below.)";
  return isError ? `Error: ${text}` : text;
}

/** Mistral takes nine letters or digits, and nothing else. */
const portableId = (seed: string): string => createHash("sha256").update(seed).digest("hex").slice(0, 9);

/**
 * A model gets back the call ids that it wrote: Kimi reads the tool's name from them, and LiteLLM keeps signatures
 * there. Any other id is replaced by one that every server accepts.
 */
export function idChooser({ target, dialect }: Attempt): IdChooser {
  // Kimi K2 stops calling tools once its history holds ids of another form.
  const wantsKimiIds = /kimi-?k2/i.test(target.id) && !dialect.refusesOwnIds;
  return ({ id, name, writtenBy }, taken) => {
    if (writtenBy === target.ref && !dialect.refusesOwnIds && !taken.has(id)) return id;
    for (let serial = taken.size; ; serial++) {
      const fresh = wantsKimiIds ? `functions.${name}:${serial}` : portableId(`${serial} ${id}`);
      if (!taken.has(fresh)) return fresh;
    }
  };
}

const UNREADABLE_CALL = "unreadable_call";

export const blamesModelsCall = ({ code, message }: ErrorResponse): boolean =>
  /tool_use_failed|(error parsing|failed to parse) tool call/i.test(`${code} ${message}`);

/**
 * Some servers parse tool calls themselves and drop a broken one. A retry would fail the same way, so this stand-in
 * call tells the model of its mistake. Undefined if the model was told so in the last step.
 */
export function unreadableCall({ messages }: ModelRequest): ToolCall | undefined {
  const last = messages.findLast(({ role }) => role === "assistant");
  if (last?.content.some((block) => block.type === "call" && block.name === UNREADABLE_CALL)) return undefined;
  const inputError = "The server could not parse the tool call.";
  return { type: "call", id: "", name: UNREADABLE_CALL, input: {}, inputError };
}

type PromptDetails = { cached_tokens?: number; cache_write_tokens?: number; cache_creation_tokens?: number } | null;
type OutputDetails = { reasoning_tokens?: number } | null;

/** The token counts of both APIs, in the spellings that their servers use. */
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

export const asksForLongTtl = ({ request, traits }: Attempt): boolean =>
  request.cache !== undefined && request.cache.ttl === traits.cacheTtls?.[1];

/** What the server leaves uncounted is estimated, so that it cannot slip past the budget. */
export function readUsage(counts: Counts | undefined, attempt: Attempt, estimatedOutput: number): Usage {
  const details = counts?.prompt_tokens_details ?? counts?.input_tokens_details;
  const { prompt_cache_hit_tokens, cached_tokens, cache_read_input_tokens, cache_creation_input_tokens } = counts ?? {};
  const cacheRead = largest(details?.cached_tokens, prompt_cache_hit_tokens, cached_tokens, cache_read_input_tokens);
  const written = largest(details?.cache_write_tokens, details?.cache_creation_tokens, cache_creation_input_tokens);
  const cached = cacheRead + written;
  const counted = promptIn(counts);
  const output = largest(counts?.completion_tokens, counts?.output_tokens);
  const total = tokenCount(counts?.total_tokens);
  // A gateway may count as Anthropic does, with the cached tokens apart from the prompt's.
  const prompt = cached > counted || total === counted + cached + output ? counted + cached : counted;
  const lastsLong = asksForLongTtl(attempt);
  return {
    input: prompt > 0 ? prompt - cached : attempt.request.promptTokens,
    cacheRead,
    cacheWrite5m: lastsLong ? 0 : written,
    cacheWrite1h: lastsLong ? written : 0,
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

export function finalUsage(counts: Counts | undefined, attempt: Attempt, estimatedOutput: number) {
  const usage = readUsage(counts, attempt, estimatedOutput);
  const isCounted = promptIn(counts) > 0 || usage.cacheRead > 0;
  const isShort = isCounted && correctShortCount(usage, attempt.request, "by-length");
  const dollars = counts && reportedCost(counts, attempt);
  return { usage, measured: isCounted && !isShort, ...(dollars !== undefined && { dollars }) };
}

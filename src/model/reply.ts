// Turns what any provider wrote into a `ModelReply` that keeps that type's guarantees.

import { randomBytes } from "node:crypto";
import { sum } from "../../common/compute.js";
import { isRecord, parseJson, wellFormed } from "../../common/json.js";
import { type AssistantBlock, callsOf, type ToolCall } from "../context/messages.js";
import { type ModelRequest, promptSize, type Usage } from "../context/request.js";
import { abridge } from "../context/tokens.js";
import { isBlank } from "./history.js";
import type { ModelReply } from "./port.js";

/** Why the provider says that it stopped. Whether tools are wanted is read from the content, as servers differ. */
export type StopReason = Exclude<ModelReply["stop"], "tools">;

const QUOTED_TOKENS = 200;

/** Reads a call's arguments from their JSON text, which may be missing, encoded twice, or broken. */
export function readArguments(json: string): Pick<ToolCall, "input" | "inputError"> {
  const once = isBlank(json) ? null : parseJson(json);
  if (typeof once === "string") return readArguments(once);
  if (isRecord(once)) return { input: once };
  if (once === null || (Array.isArray(once) && once.length === 0)) return { input: {} };
  const fault = once === undefined ? "valid JSON" : "a JSON object";
  return { input: {}, inputError: `The arguments were not ${fault}: ${abridge(json, QUOTED_TOKENS)}` };
}

/** Increments a trailing number, since the model may rely on that form. Any other id becomes nine random characters. */
function anotherId(id: string): string {
  const next = id.replace(/(?<=[:_])\d{1,9}$/, (count) => `${Number(count) + 1}`);
  return next === id ? randomBytes(5).toString("hex").slice(1) : next;
}

export function finishReply(
  written: AssistantBlock[],
  ending: StopReason,
  request: ModelRequest,
): Pick<ModelReply, "content" | "stop"> {
  if (ending === "refusal") return { content: [], stop: "refusal" };
  const cutShort = ending === "length" || ending === "window";
  const content = wellFormed(written).filter((block) =>
    block.type === "text" ? !isBlank(block.text) : !(block.type === "call" && cutShort),
  );
  // Providers refuse a message that ends in a thinking block.
  while (content.at(-1)?.type === "thinking") content.pop();

  const calls = callsOf(content);
  if (calls.length === 0) return { content, stop: ending };

  // Some servers give no ids, or count from zero in every reply.
  const earlier = request.messages.flatMap(({ role, content }) => (role === "assistant" ? callsOf(content) : []));
  const taken = new Set(["", ...earlier.map(({ id }) => id)]);
  for (const call of calls) {
    while (taken.has(call.id)) call.id = anotherId(call.id);
    taken.add(call.id);
  }
  return { content, stop: "tools" };
}

/** A token count from a server. 0 if it is missing or invalid. */
export const tokenCount = (value: unknown): number => (typeof value === "number" && value > 0 ? Math.round(value) : 0);

/** Estimates the thinking tokens, for servers that do not count them separately. */
export const hiddenTokens = (output: number, visibleCharacters: number): number =>
  Math.max(0, output - Math.ceil(visibleCharacters / 4));

/** No provider caches a shorter prefix automatically. */
const SMALLEST_CACHED_TOKENS = 1024;
/** No tokenizer gets this many characters into a token, over a whole prompt. */
const MOST_CHARACTERS_PER_TOKEN = 8;

function textLength({ system, messages }: ModelRequest): number {
  const blocks = messages.flatMap(({ content }) => [...content]);
  const parts = blocks.flatMap((block): (typeof blocks)[number][] => (block.type === "result" ? block.parts : [block]));
  return system.length + sum(parts, (part) => (part.type === "text" ? part.text.length : 0));
}

/**
 * LiteLLM may leave cached tokens out of its count. If the count is too low to be true, this books the missing tokens
 * as cache reads and returns true. Too low means under half of besom's estimate, or too few for the text's length.
 */
export function correctShortCount(usage: Usage, request: ModelRequest, test: "by-estimate" | "by-length"): boolean {
  const counted = promptSize(usage);
  const missing = Math.max(0, request.promptTokens - counted);
  const isShort =
    test === "by-length"
      ? counted < textLength(request) / MOST_CHARACTERS_PER_TOKEN
      : counted > 0 && usage.input === counted && missing > Math.max(counted, SMALLEST_CACHED_TOKENS);
  if (isShort) usage.cacheRead += missing;
  return isShort;
}

export const uncachedUsage = (input: number, output: number): Usage => ({
  input,
  cacheRead: 0,
  cacheWrite5m: 0,
  cacheWrite1h: 0,
  output,
});

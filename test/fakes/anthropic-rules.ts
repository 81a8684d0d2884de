// What the Messages API makes of a request: its size, its faults, and its use of the prompt cache.
import { createHash } from "node:crypto";
import { countTokens } from "./http.js";

// biome-ignore lint/suspicious/noExplicitAny: tests reach freely into what was sent
export type Json = any;

const IMAGE_TOKENS = 1200;
const SMALLEST_CACHED = 512;
const LOOKBACK = 20;
const LIFETIME_MS = { "5m": 5 * 60_000, "1h": 60 * 60_000 };

export const blocksIn = (content: Json): Json[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

const isThinking = (block: Json) => block.type === "thinking" || block.type === "redacted_thinking";
const chain = (before: string, next: string) => createHash("md5").update(before).update(next).digest("base64");

export function tokensIn(block: Json): number {
  switch (block.type) {
    case "text":
      return countTokens(block.text);
    case "thinking":
      return 12 + countTokens(block.thinking);
    case "image":
    case "document":
      return IMAGE_TOKENS;
    case "tool_result":
      return blocksIn(block.content).reduce((sum, inner) => sum + tokensIn(inner), 8);
    default:
      return countTokens(JSON.stringify({ ...block, cache_control: undefined }));
  }
}

/** A block of the prompt, with the size and cache key of the prefix that it ends, and what precedes it but thinking. */
type Position = { block: Json; path: string; size: number; key: string; boundTo: string };
export type Prompt = { positions: Position[]; tokens: number; signature: string };

export function readPrompt(body: Json): Prompt {
  const positions: Position[] = [];
  let [size, key, signature] = [0, String(body.model), "start"];
  function add(block: Json, owner: string, path: string) {
    const content = owner + JSON.stringify({ ...block, cache_control: undefined });
    const digest = chain("", content);
    size += tokensIn(block);
    key = chain(key, digest);
    positions.push({ block, path, size, key, boundTo: signature });
    if (!isThinking(block)) signature = chain(signature, digest);
  }
  for (const tool of body.tools ?? []) add(tool, "tools", "tools");
  for (const block of blocksIn(body.system)) add(block, "system", "system");
  key = chain(key, JSON.stringify([body.thinking, body.tool_choice, body.output_config]));
  for (const [m, { role, content }] of body.messages.entries()) {
    for (const [b, block] of blocksIn(content).entries()) add(block, role, `messages.${m}.content.${b}`);
  }
  return { positions, tokens: size, signature };
}

function faultInTools(messages: Json[]): string | undefined {
  const seen = new Set<string>();
  let waiting: string[] = [];
  for (const [index, { role, content }] of messages.entries()) {
    for (const block of blocksIn(content)) {
      if (block.type === "tool_result") {
        if (role !== "user" || !waiting.includes(block.tool_use_id)) {
          return `messages.${index}: unexpected tool_use_id found in tool_result blocks: ${block.tool_use_id}`;
        }
        waiting = waiting.filter((id) => id !== block.tool_use_id);
      } else if (block.type === "tool_use") {
        if (!/^[\w-]+$/.test(block.id)) return `messages.${index}: tool_use.id does not match the pattern`;
        if (!/^[\w-]{1,64}$/.test(block.name)) return `messages.${index}: tool_use.name does not match the pattern`;
        if (seen.has(block.id)) return `messages.${index}: tool_use ids must be unique`;
        seen.add(block.id);
        waiting.push(block.id);
      } else if (role === "user" && waiting.length > 0) break;
    }
    if (role === "user" && waiting.length > 0) break;
  }
  return waiting.length > 0 ? `tool_use ids were found without tool_result blocks: ${waiting.join(", ")}` : undefined;
}

function faultInMarkers({ positions }: Prompt): string | undefined {
  const marked = positions.map(({ block }) => block).filter((block) => block.cache_control);
  if (marked.length > 4) return `A maximum of 4 blocks with cache_control may be provided. Found ${marked.length}.`;
  if (marked.some(isThinking)) return "cache_control cannot be set on a thinking block";
  const isLong = marked.map((block) => block.cache_control.ttl === "1h");
  return isLong.some((long, index) => long && isLong[index - 1] === false)
    ? "1h markers must precede 5m ones"
    : undefined;
}

/** The values of `thinking.type` that each model takes, from its maker's table. */
const THINKING_TYPES: [model: RegExp, types: string[]][] = [
  [/-5-6|opus-5-5|fable/, ["adaptive"]],
  [/sonnet-5-5/, ["adaptive", "between_tools"]],
  [/haiku-5-5|-5$(?<!4-5)|-4-[678]/, ["adaptive", "disabled"]],
  [/-4-5/, ["enabled", "disabled"]],
];

function faultInThinking({ model, thinking, output_config, max_tokens, messages }: Json, betas: string) {
  const types = THINKING_TYPES.find(([pattern]) => pattern.test(model))?.[1];
  if (thinking && types?.includes(thinking.type) === false) {
    return `"thinking.type.${thinking.type}" is not supported for this model.`;
  }
  if (output_config?.effort && /haiku-4-5/.test(model)) return "This model does not support the effort parameter.";
  if (thinking?.display === "updates" && !betas.includes("thinking-display-updates-2026-08-18")) {
    return "thinking.adaptive.display: Input should be 'summarized', 'omitted'";
  }
  if (thinking?.type !== "enabled") return undefined;
  if (!(thinking.budget_tokens >= 1024 && thinking.budget_tokens < max_tokens)) return "budget_tokens is out of range";
  const step = blocksIn(messages.at(-2)?.content);
  const lacksThinking = messages.length === 3 && step.at(-1)?.type === "tool_use" && !isThinking(step[0]);
  return lacksThinking ? "When thinking is enabled, a final assistant message must start with it" : undefined;
}

/** Why the API would answer 400, apart from the prompt's size. */
export function faultIn(body: Json, betas: string, prompt: Prompt): string | undefined {
  const { messages } = body;
  if (messages.length === 0) return "messages: at least one message is required";
  if (["temperature", "top_p", "top_k"].some((name) => name in body)) return "sampling parameters are not supported";
  if (!Number.isInteger(body.max_tokens)) return "max_tokens: must be an integer";
  if (body.max_tokens === 0 && body.stream) return "max_tokens of 0 cannot be streamed";
  if (body.context_management && !betas.includes("context-management-2025-06-27")) {
    return "context_management: Extra inputs are not permitted";
  }
  const binding = body.thinking?.block_binding;
  if (binding && !betas.includes("thinking-binding-controls-2026-08-01")) {
    return "thinking.block_binding: Extra inputs are not permitted";
  }
  const empty = messages.findIndex(({ content }: Json) => !content?.length);
  if (empty >= 0) return `messages.${empty}: all messages must have non-empty content`;
  const last = messages.at(-1);
  if (last.role === "assistant" && !blocksIn(last.content).some(({ type }) => type === "server_tool_use")) {
    return "The conversation must end with a user message: prefill is not supported";
  }
  for (const { block, path, boundTo } of prompt.positions) {
    const inner = block.type === "tool_result" ? blocksIn(block.content) : [block];
    if (inner.some(({ type, text }) => type === "text" && !text.trim()))
      return `${path}: text blocks must be non-empty`;
    if (
      block.type === "thinking" &&
      block.signature !== boundTo &&
      binding?.prefix_mismatch_behavior !== "drop_block"
    ) {
      return `${path}: Invalid \`signature\` in \`thinking\` block. It is bound to a different conversation.`;
    }
  }
  return faultInThinking(body, betas) ?? faultInMarkers(prompt) ?? faultInTools(messages);
}

export class PromptCache {
  readonly #entries = new Map<string, { lifetimeMs: number; usedAt: number }>();

  /** Reads and writes what the prompt's markers reach, and returns the input side of `usage`. */
  use({ positions, tokens }: Prompt, now: number) {
    const markers = [...positions.entries()].filter(
      ([, { block, size }]) => block.cache_control && size >= SMALLEST_CACHED,
    );
    let read = 0;
    for (const [index] of markers) {
      for (const { key, size } of positions.slice(Math.max(0, index - LOOKBACK + 1), index + 1).reverse()) {
        const entry = this.#entries.get(key);
        if (!entry || now >= entry.usedAt + entry.lifetimeMs) continue;
        entry.usedAt = now;
        read = Math.max(read, size);
        break;
      }
    }
    const written = { "5m": 0, "1h": 0 };
    let cached = read;
    for (const [, { block, key, size }] of markers) {
      if (size <= cached) continue;
      const ttl: "5m" | "1h" = block.cache_control.ttl ?? "5m";
      this.#entries.set(key, { lifetimeMs: LIFETIME_MS[ttl], usedAt: now });
      written[ttl] += size - cached;
      cached = size;
    }
    return {
      input_tokens: tokens - cached,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: cached - read,
      cache_creation: { ephemeral_5m_input_tokens: written["5m"], ephemeral_1h_input_tokens: written["1h"] },
    };
  }
}

// The SDK's own stream helper insists on fields that Gemini and local servers leave out, so chunks are gathered here.

import type { ChatCompletionChunk } from "openai/resources/chat/completions";
import type { CompletionUsage } from "openai/resources/completions";
import { sum } from "../../common/compute.js";
import { isRecord } from "../../common/json.js";
import { textTokens } from "../../context/tokens.js";
import { classify } from "../failure.js";
import type { AssistantBlock, CallOptions, ModelReply, ModelRequest, Usage } from "../port.js";
import { type Ending, hiddenTokens, settle, tally } from "../reply.js";
import type { Target } from "../route.js";

type CallDelta = Partial<ChatCompletionChunk.Choice.Delta.ToolCall> & { extra_content?: unknown };
type ReasoningDetail = { type?: string; index?: number; text?: string; summary?: string };
type Delta = Omit<ChatCompletionChunk.Choice.Delta, "tool_calls"> & {
  tool_calls?: CallDelta[] | null;
  /** DeepSeek's and llama.cpp's. */
  reasoning_content?: string | null;
  /** OpenRouter's, which carries Gemini's and Claude's signatures. */
  reasoning_details?: ReasoningDetail[] | null;
};

type Call = { index: number | undefined; id: string; name: string; json: string; extra?: unknown };

function addToCalls(calls: Call[], { index, id, function: part, extra_content }: CallDelta): void {
  let call = calls.findLast((known) => known.index === index);
  // Gemini sends each call whole, with no index or the same one, and at times with no id.
  if (!call || (part?.name && call.name && (id ? id !== call.id : call.json !== ""))) {
    call = { index, id: "", name: "", json: "" };
    calls.push(call);
  }
  call.id ||= id ?? "";
  call.name ||= part?.name ?? "";
  call.json += part?.arguments ?? "";
  call.extra ??= extra_content;
}

function addToDetails(details: ReasoningDetail[], piece: ReasoningDetail): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : undefined;
  if (field && last && last.type === piece.type && last.index === piece.index) {
    Object.assign(last, piece, { [field]: (last[field] ?? "") + (piece[field] ?? "") });
  } else {
    details.push({ ...piece });
  }
}

const writtenIn = ({ content, reasoning_content, tool_calls }: Delta): string =>
  [content, reasoning_content, ...(tool_calls ?? []).map((call) => call.function?.arguments)].join("");

function readUsage(usage: CompletionUsage | undefined): Usage {
  const prompt = tally(usage?.prompt_tokens);
  const cacheRead = Math.min(prompt, tally(usage?.prompt_tokens_details?.cached_tokens));
  // Gemini bills its thinking as output, and counts it only in the total.
  const output = Math.max(tally(usage?.completion_tokens), prompt > 0 ? tally(usage?.total_tokens) - prompt : 0);
  return { input: prompt - cacheRead, cacheRead, cacheWrite5m: 0, cacheWrite1h: 0, output };
}

function endingOf(reason: string, refused: boolean): Ending {
  if (refused || reason.startsWith("content_filter")) return "refusal";
  return reason === "length" ? "length" : "end";
}

export async function readReply(
  chunks: AsyncIterable<ChatCompletionChunk>,
  request: ModelRequest,
  target: Target,
  { onText, onUsage }: CallOptions,
): Promise<ModelReply> {
  const calls: Call[] = [];
  const details: ReasoningDetail[] = [];
  let text = "";
  let reasoning = "";
  let refused = false;
  let reason: string | undefined;
  let counted: CompletionUsage | undefined;
  const estimated = { prompt_tokens: request.promptTokens, completion_tokens: 0, total_tokens: 0 };
  for await (const chunk of chunks) {
    const choice = chunk.choices?.[0];
    const delta: Delta = choice?.delta ?? {};
    counted = chunk.usage ?? counted;
    reason = choice?.finish_reason || reason;
    refused ||= Boolean(delta.refusal);
    reasoning += delta.reasoning_content ?? "";
    for (const piece of delta.reasoning_details ?? []) addToDetails(details, piece);
    for (const piece of delta.tool_calls ?? []) addToCalls(calls, piece);
    if (delta.content) {
      text += delta.content;
      onText?.(delta.content);
    }
    estimated.completion_tokens += textTokens(writtenIn(delta));
    onUsage?.(readUsage(counted ?? estimated));
  }
  if (!reason || /^error$|malformed/i.test(reason)) throw classify(target, "broken");

  const ending = endingOf(reason, refused);
  // A server that never counts must not slip past the budget.
  const usage = readUsage(counted ?? estimated);
  const model = target.ref;
  const written: AssistantBlock[] = [{ type: "text", text }];
  if (ending === "end" && calls.length > 0) {
    for (const { id, name, json, extra } of calls) {
      const input: unknown = JSON.parse(json.trim() || "{}");
      written.push({
        type: "call",
        id,
        name,
        input: isRecord(input) ? input : {},
        ...(extra ? { native: { model, data: extra } } : {}),
      });
    }
    // Servers want their reasoning back only beside the calls that it led to.
    if (reasoning || details.length > 0) {
      const data = details.length > 0 ? { reasoning_details: details } : { reasoning_content: reasoning };
      const visible = text.length + sum(calls, ({ json }) => json.length);
      const tokens = counted?.completion_tokens_details?.reasoning_tokens ?? hiddenTokens(usage.output, visible);
      written.unshift({ type: "thinking", native: { model, data }, tokens });
    }
  }
  return { ...settle(written, ending, request), usage, measured: tally(counted?.prompt_tokens) > 0 };
}

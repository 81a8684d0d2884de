// OpenAI's Responses API on loopback, with nothing stored. It takes the answers that the other fakes take.
import type { ServerResponse } from "node:http";
import type { FakeRequest } from "./anthropic.js";
import { blocksIn, type Json } from "./anthropic-rules.js";
import { countTokens, startEvents } from "./http.js";
import { type FakeOptions, type OpenAiAnswer, startApi } from "./openai.js";

const FIELDS =
  /^(model|input|instructions|tools|stream|store|include|reasoning|max_output_tokens|prompt_cache_(key|options))$/;

let serial = 0;

/** An item that was written after reasoning bears that reasoning's id in its own. */
const reasoningOf = (item: Json): string | undefined => /rs_\d+$/.exec(item?.id ?? "")?.[0];

function sizeOf({ instructions = "", input, tools = [] }: Json): number {
  const parts = [...input.flatMap((item: Json) => blocksIn(item.content ?? item.output ?? [item])), ...tools];
  const sizes = parts.map((part) =>
    part.image_url || part.file_data ? 800 : countTokens(part.text ?? JSON.stringify(part)),
  );
  return sizes.reduce((sum, size) => sum + size, countTokens(instructions));
}

function faultInItem(item: Json, index: number, { input, model }: Json): string | undefined {
  const reasoning = reasoningOf(item);
  if (item.type === "reasoning") {
    if (!item.encrypted_content) return `Item with id '${item.id}' not found. Items are not persisted.`;
    if (item.encrypted_content !== `sealed by ${model}`) return "The encrypted content could not be verified.";
    if (!Array.isArray(item.summary)) return "Missing required parameter: 'summary'.";
    const isFollowed = reasoningOf(input[index + 1]) === reasoning;
    return isFollowed ? undefined : `Item '${item.id}' was provided without its required following item.`;
  }
  if (reasoning && !input.some(({ id }: Json) => id === reasoning)) {
    return `Item '${item.id}' was provided without its required 'reasoning' item.`;
  }
  if (item.type === "function_call") {
    if (!/^.{1,64}$/.test(item.call_id)) return "Invalid 'call_id': it must have 1 to 64 characters.";
    return /^[\w-]{1,64}$/.test(item.name) ? undefined : "Invalid 'name': it does not match the pattern.";
  }
  if (item.phase && item.role !== "assistant") return "Only the assistant's messages have a phase.";
  const parts = item.content ?? item.output;
  if (!parts?.length) return "An item must have content.";
  const allowed = item.role === "assistant" ? /^output_text$/ : /^input_(text|image|file)$/;
  return typeof parts === "string" || parts.every(({ type }: Json) => allowed.test(type))
    ? undefined
    : "Invalid value for a part's type.";
}

function faultIn(body: Json): string | undefined {
  const unknown = Object.keys(body).find((field) => !FIELDS.test(field));
  if (unknown) return `Unknown parameter: '${unknown}'.`;
  if (body.store !== false) return "This organization allows nothing to be stored.";
  if (body.max_output_tokens < 16) return "Invalid 'max_output_tokens': expected a value >= 16.";
  if (body.prompt_cache_key?.length > 64) return "Invalid 'prompt_cache_key': string too long.";
  if (body.tools?.some(({ name, strict }: Json) => !name || strict !== false)) return "Invalid schema for a function.";
  const seen = new Set<string>();
  const waiting = new Set<string>();
  for (const [index, item] of body.input.entries()) {
    const fault = faultInItem(item, index, body);
    if (fault) return fault;
    if (item.type === "function_call_output" && !waiting.delete(item.call_id))
      return "No tool call found for an output.";
    if (item.type !== "function_call") continue;
    if (seen.has(item.call_id)) return "Duplicate item found.";
    seen.add(item.call_id);
    waiting.add(item.call_id);
  }
  return waiting.size > 0 ? "No tool output found for a function call." : undefined;
}

/** A `thinking` block becomes a reasoning item, and a `refusal` block a message. A string `input` is sent as it is. */
function itemsOf(content: Json[], { model, include }: Json): Json[] {
  let reasoning = "";
  return content.map((block) => {
    serial++;
    if (block.type === "thinking") {
      reasoning = `rs_${serial}`;
      const sealed = include?.includes("reasoning.encrypted_content") ? `sealed by ${model}` : null;
      return { type: "reasoning", id: reasoning, summary: [], encrypted_content: sealed };
    }
    if (block.type === "tool_use") {
      const json = typeof block.input === "string" ? block.input : JSON.stringify(block.input);
      const call_id = block.id ?? `call_${serial}`;
      return { type: "function_call", id: `fc_${serial}${reasoning}`, call_id, name: block.name, arguments: json };
    }
    const part = block.type === "text" ? { type: "output_text", text: block.text, annotations: [] } : block;
    return { type: "message", id: `msg_${serial}${reasoning}`, role: "assistant", phase: block.phase, content: [part] };
  });
}

const INCOMPLETE: Record<string, string> = { max_tokens: "max_output_tokens", refusal: "content_filter" };

async function stream(response: ServerResponse, request: FakeRequest, answer: OpenAiAnswer) {
  const send = startEvents(response, answer.headers);
  const heading = { id: `resp_${++serial}`, object: "response", created_at: 1, model: request.body.model };
  let sequence_number = 0;
  function emit(type: string, fields: Json) {
    const state = fields.response && { ...heading, ...fields.response };
    send({ type, sequence_number: sequence_number++, ...fields, response: state }, type);
  }
  emit("response.created", { response: { status: "in_progress", output: [] } });
  let streamed = "";
  for await (const delta of answer.deltas ?? []) {
    if (response.destroyed) return;
    streamed += delta;
    emit("response.output_text.delta", { item_id: "msg_0", output_index: 0, content_index: 0, delta });
  }
  const opening = answer.deltas ? [{ type: "text", text: streamed }] : [];
  const content = answer.content ?? (answer.deltas ? [] : [{ type: "text", text: "OK." }]);
  const output = itemsOf([...opening, ...content], request.body);
  for (const [output_index, item] of output.entries()) {
    const delta = output_index >= opening.length && item.content?.[0].text;
    if (delta) emit("response.output_text.delta", { item_id: item.id, output_index, content_index: 0, delta });
    emit("response.output_item.done", { output_index, item });
  }

  if (typeof answer.streamError === "object") {
    emit("error", { code: answer.streamError.type, message: answer.streamError.message, param: null });
  } else if (answer.streamError) {
    const error = { code: answer.errorCode ?? "server_error", message: answer.message ?? "Busy" };
    emit("response.failed", { response: { status: "failed", output: [], error } });
  } else if (!answer.cut) {
    const reason = INCOMPLETE[answer.stopReason ?? ""];
    const status = reason ? "incomplete" : "completed";
    request.usage = {
      input_tokens: request.tokens,
      output_tokens: countTokens(JSON.stringify(output)),
      ...answer.usage,
    };
    const incomplete_details = reason ? { reason } : null;
    emit(`response.${status}`, { response: { status, output, incomplete_details, error: null, usage: request.usage } });
  }
  response.end();
}

export const startResponses = (options: FakeOptions = {}) =>
  startApi({ path: "/responses", sizeOf, faultIn, stream }, options);

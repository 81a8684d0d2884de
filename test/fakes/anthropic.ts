// A Messages API on loopback, at Anthropic's paths and at the clouds'. Tests script it through `respond`.
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { faultIn, type Json, PromptCache, readPrompt, tokensIn } from "./anthropic-rules.js";
import { type Handler, hasLoneSurrogate, noteAbort, sendJson, serve, startEvents } from "./http.js";

export type FakeRequest = {
  body: Json;
  /** The body as it was sent. */
  raw: string;
  path: string;
  headers: IncomingHttpHeaders;
  /** The size of the prompt. */
  tokens: number;
  usage?: Json;
  /** The rule of the API that it broke. A prompt over the window is refused, but is not counted as invalid. */
  invalid?: string;
  /** Unset until it is answered. */
  status?: number;
  /** The client left before the answer was complete. */
  aborted: boolean;
};

export type FakeAnswer = {
  /** Blocks as the API writes them. A `tool_use` without an `id` is given one, and an `input` that is text is streamed as it is. */
  content?: Json[];
  stopReason?: string;
  stopDetails?: Json;
  /** `message_start` is sent twice, as LiteLLM does. */
  startsTwice?: boolean;
  /** Laid over the simulated usage. */
  usage?: Json;
  /** An error, with its `message`, `errorCode` and `details`. */
  status?: number;
  message?: string;
  errorCode?: string;
  details?: Json;
  headers?: Record<string, string>;
  /** The stream closes before its end. */
  cut?: boolean;
  /** The stream ends in an error event: its type, `true` for an overload, or the whole error. */
  streamError?: boolean | string | { type: string; message?: string };
  /** Text that is streamed as it comes, before any `content`. */
  deltas?: AsyncIterable<string> | Iterable<string>;
  appliedEdits?: Json[];
};

export type FakeAnthropicOptions = {
  window?: number;
  /** Every reply opens with a thinking block that is bound to its prefix. */
  thinking?: boolean;
  /** The only credential that is accepted. By default any is. */
  key?: string;
  /** What its Models API lists. */
  models?: string[];
  keepRequests?: boolean;
  /** False skips the rules, the window and the cache, and reckons tokens from the body's length. */
  validate?: boolean;
  /** Answers every path that is not the Messages API's. */
  otherwise?: Handler;
};

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
  529: "overloaded_error",
};

function refuse(response: ServerResponse, { status = 500, message, errorCode, details, headers }: FakeAnswer) {
  const more = (errorCode || details) && { details: { error_code: errorCode, ...details } };
  const error = { type: ERROR_TYPES[status] ?? "api_error", message: message ?? "Scripted failure", ...more };
  sendJson(response, status, { type: "error", error }, headers);
}

/** A block as it opens, and the deltas that fill it. */
function inPieces(block: Json): [Json, Json[]] {
  if (block.type === "text") {
    const citations = (block.citations ?? []).map((citation: Json) => ({ type: "citations_delta", citation }));
    return [{ type: "text", text: "" }, [...citations, { type: "text_delta", text: block.text }]];
  }
  if (block.type === "thinking") {
    const { thinking, signature } = block;
    const deltas = [
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature },
    ];
    return [{ type: "thinking", thinking: "", signature: "" }, deltas];
  }
  if (!("input" in block)) return [block, []];
  const json = typeof block.input === "string" ? block.input : JSON.stringify(block.input);
  const halves = [json.slice(0, json.length >> 1), json.slice(json.length >> 1)];
  return [{ ...block, input: {} }, halves.map((partial_json) => ({ type: "input_json_delta", partial_json }))];
}

async function stream(response: ServerResponse, message: Json, answer: FakeAnswer, live: Json) {
  const send = startEvents(response, answer.headers);
  const emit = (type: string, fields = {}) => send({ type, ...fields }, type);
  const { content, usage, stop_reason, context_management, ...rest } = message;
  const start = { message: { ...rest, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } } };
  emit("message_start", start);
  if (answer.startsTwice) emit("message_start", start);
  for (const [index, block] of content.entries()) {
    const [content_block, deltas] = inPieces(block);
    emit("content_block_start", { index, content_block });
    if (block === live) {
      for await (const text of answer.deltas ?? []) {
        if (response.destroyed) return;
        usage.output_tokens += tokensIn({ type: "text", text });
        emit("content_block_delta", { index, delta: { type: "text_delta", text } });
      }
    } else for (const delta of deltas) emit("content_block_delta", { index, delta });
    emit("content_block_stop", { index });
  }
  if (answer.streamError) {
    const given = answer.streamError === true ? "overloaded_error" : answer.streamError;
    emit("error", { error: { message: "Scripted failure", ...(typeof given === "string" ? { type: given } : given) } });
  } else if (!answer.cut) {
    emit("message_delta", { delta: { stop_reason, stop_details: answer.stopDetails }, usage, context_management });
    emit("message_stop");
  }
  response.end();
}

export async function startAnthropic(options: FakeAnthropicOptions = {}) {
  const { window = 1_000_000, thinking = false, keepRequests = true, validate = true } = options;
  const cache = new PromptCache();
  let serial = 0;
  const fake = {
    requests: [] as FakeRequest[],
    respond: (() => "OK.") as (request: FakeRequest) => string | FakeAnswer | Promise<string | FakeAnswer>,
  };

  async function converse(response: ServerResponse, raw: string, path: string, headers: IncomingHttpHeaders) {
    const body = JSON.parse(raw);
    // Bedrock's older endpoint has these two in the path.
    const [, model, streams] = /^\/model\/([^/]+)\/invoke(-with-response-stream)?$/.exec(path) ?? [];
    if (model) Object.assign(body, { model, stream: Boolean(streams) });
    const prompt = validate ? readPrompt(body) : { positions: [], tokens: raw.length >> 2, signature: "unchecked" };
    const request: FakeRequest = { body, raw, path, headers, tokens: prompt.tokens, aborted: false };
    const startedAt = Date.now();
    noteAbort(response, request);
    if (validate) {
      request.invalid = hasLoneSurrogate(raw)
        ? "The request body is not valid JSON: no low surrogate in string"
        : faultIn(body, String(headers["anthropic-beta"]), prompt);
    }
    if (keepRequests) fake.requests.push(request);

    const tooLong =
      validate && prompt.tokens > window && `prompt is too long: ${prompt.tokens} tokens > ${window} maximum`;
    const fault = request.invalid || tooLong;
    const scripted = fault ? { status: 400, message: fault } : await fake.respond(request);
    const answer: FakeAnswer =
      typeof scripted === "string" ? { content: [{ type: "text", text: scripted }] } : scripted;
    request.status = answer.status ?? 200;
    if (request.status !== 200) return refuse(response, answer);

    const live = answer.deltas && { type: "text", text: "" };
    const renewal = body.max_tokens === 0;
    const written = [...(live ? [live] : []), ...(answer.content ?? (live ? [] : [{ type: "text", text: "OK." }]))];
    const content = renewal
      ? []
      : written.map((block) => (block.type === "tool_use" ? { id: `toolu_${++serial}`, ...block } : block));
    if (thinking && content.length > 0)
      content.unshift({ type: "thinking", thinking: "", signature: prompt.signature });
    const output_tokens = content.reduce((sum, block) => sum + tokensIn(block), 0);
    request.usage = { ...cache.use(prompt, startedAt), output_tokens, ...answer.usage };
    const usual = renewal ? "max_tokens" : content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn";
    const message = {
      id: `msg_${++serial}`,
      type: "message",
      role: "assistant",
      model: body.model,
      content,
      stop_reason: answer.stopReason ?? usual,
      usage: request.usage,
      context_management: answer.appliedEdits && { applied_edits: answer.appliedEdits },
    };
    if (body.stream) await stream(response, message, answer, live);
    else sendJson(response, 200, message, answer.headers);
  }

  const server = await serve((request, response, bytes) => {
    const { url: path = "", headers } = request;
    const credential = `${headers.authorization ?? ""} ${headers["x-api-key"] ?? ""}`.trim();
    const isCall = /(\/v1\/messages|[rR]awPredict|\/invoke[\w-]*)(\?|$)/.test(path);
    if (!isCall && options.otherwise) return options.otherwise(request, response, bytes);
    if (credential === "" || !credential.includes(options.key ?? "")) {
      return refuse(response, { status: 401, message: "invalid bearer token" });
    }
    if (/count.tokens/.test(path)) {
      return sendJson(response, 200, { input_tokens: readPrompt(JSON.parse(bytes.toString())).tokens });
    }
    if (isCall) return converse(response, bytes.toString(), path, headers);
    if (/\/v1\/models(\?|$)/.test(path)) {
      return sendJson(response, 200, { data: (options.models ?? []).map((id) => ({ id })), has_more: false });
    }
    const id = /\/v1\/models\/([^?]+)/.exec(path)?.[1];
    if (!id) return refuse(response, { status: 404, message: "Not found" });
    return sendJson(response, 200, {
      type: "model",
      id,
      max_input_tokens: window,
      max_tokens: 64_000,
      capabilities: null,
    });
  });
  return Object.assign(fake, server);
}

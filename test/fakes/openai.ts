// A Chat Completions API on loopback. It takes the answers that the Messages fake takes, so one script drives both.
import type { ServerResponse } from "node:http";
import { isRecord, parseJson } from "../../common/json.js";
import type { FakeAnswer, FakeRequest } from "./anthropic.js";
import { blocksIn, type Json } from "./anthropic-rules.js";
import { countTokens, type Handler, hasLoneSurrogate, noteAbort, sendJson, serve, startEvents } from "./http.js";

export type OpenAiAnswer = FakeAnswer & {
  /** Deltas to send as they are, for the habits of one server. */
  rawDeltas?: Json[];
  /** An error's whole body. */
  errorBody?: Json;
  /** Which of a stream's usual last chunks are left out. */
  omits?: ("finish_reason" | "usage" | "done")[];
  /** A body to answer with, in place of a stream. */
  whole?: Json;
};

const FINISH_REASONS: Record<string, string> = {
  end_turn: "stop",
  tool_use: "tool_calls",
  max_tokens: "length",
  refusal: "content_filter",
};

function sizeOf({ messages, tools }: Json): number {
  const parts = messages.flatMap(({ content, tool_calls }: Json) => [...blocksIn(content), ...(tool_calls ?? [])]);
  const sizes = [...parts, ...(tools ?? [])].map((part) =>
    part.image_url || part.file ? 800 : countTokens(part.text ?? JSON.stringify(part)),
  );
  return sizes.reduce((sum, size) => sum + size, 0);
}

function faultIn({ messages, tools }: Json): string | undefined {
  if (tools?.length === 0) return "tools: the list is too short";
  const seen = new Set<string>();
  const waiting = new Set<string>();
  for (const { role, content, tool_calls, tool_call_id } of messages) {
    if (role === "tool" && !waiting.delete(tool_call_id)) return "A tool message must answer a preceding tool call";
    if (role !== "tool" && waiting.size > 0) break;
    if (role !== "user" && blocksIn(content).some(({ type }) => type !== "text")) return "Only users may send media";
    if (!content?.length && !tool_calls?.length) return "A message must have content";
    for (const { id, function: call } of tool_calls ?? []) {
      if (!id || id.length > 40 || seen.has(id)) return "Tool call ids must be unique and at most 40 characters long";
      if (!/^[\w-]{1,64}$/.test(call.name)) return "A function's name does not match the pattern";
      if (!isRecord(parseJson(call.arguments))) return "A function's arguments must be a JSON object";
      seen.add(id);
      waiting.add(id);
    }
  }
  if (waiting.size > 0) return "Each tool call must be followed by a tool message";
  return messages.at(-1).role === "assistant" ? "The last message must not be the assistant's" : undefined;
}

function refuse(response: ServerResponse, { status = 500, message, errorCode, errorBody, headers }: OpenAiAnswer) {
  const error = { message: message ?? "Scripted failure", type: "invalid_request_error", code: errorCode ?? null };
  sendJson(response, status, errorBody ?? { error }, headers);
}

let serial = 0;

function deltasOf(content: Json[]): Json[] {
  let index = -1;
  return content.flatMap((block): Json[] => {
    if (block.type === "text") return [{ content: block.text }];
    const json = JSON.stringify(block.input);
    const opening = {
      id: block.id ?? `call_${++serial}`,
      type: "function",
      function: { name: block.name, arguments: "" },
    };
    const halves = [json.slice(0, json.length >> 1), json.slice(json.length >> 1)];
    index++;
    const pieces = [opening, ...halves.map((half) => ({ function: { arguments: half } }))];
    return pieces.map((piece) => ({ tool_calls: [{ index, ...piece }] }));
  });
}

async function stream(response: ServerResponse, request: FakeRequest, answer: OpenAiAnswer) {
  const send = startEvents(response, answer.headers);
  const emit = (delta: Json, finish_reason: string | null = null) =>
    send({ choices: [{ index: 0, delta, finish_reason }] });
  emit({ role: "assistant", content: "" });
  for await (const content of answer.deltas ?? []) {
    if (response.destroyed) return;
    emit({ content });
  }
  const deltas = answer.rawDeltas ?? deltasOf(answer.content ?? (answer.deltas ? [] : [{ type: "text", text: "OK." }]));
  for (const delta of deltas) emit(delta);
  if (answer.streamError) {
    send({
      error: typeof answer.streamError === "object" ? answer.streamError : { type: "server_error", message: "Busy" },
    });
  } else if (!answer.cut) {
    const reason = answer.stopReason ?? (deltas.some((delta) => delta.tool_calls) ? "tool_use" : "end_turn");
    if (!answer.omits?.includes("finish_reason")) emit({}, FINISH_REASONS[reason] ?? reason);
    request.usage = {
      prompt_tokens: request.tokens,
      completion_tokens: countTokens(JSON.stringify(deltas)),
      ...answer.usage,
    };
    const counts = request.body.stream_options?.include_usage && !answer.omits?.includes("usage");
    if (counts) send({ choices: [], usage: request.usage });
    if (!answer.omits?.includes("done")) response.write("data: [DONE]\n\n");
  }
  response.end();
}

export type FakeApi = {
  path: string;
  sizeOf(body: Json): number;
  faultIn(body: Json): string | undefined;
  stream(response: ServerResponse, request: FakeRequest, answer: OpenAiAnswer): Promise<void>;
  /** Where it differs from OpenAI: its words for a request that is too long, and the shape of its errors. */
  overflow?(request: FakeRequest): string | false;
  errorBody?(message: string): Json;
};

export type FakeOptions = {
  window?: number;
  key?: string;
  /** A server's own rules, beyond OpenAI's. */
  rules?: (body: Json) => string | false | undefined;
  /** The entries of its list of models. */
  models?: Json[];
  /** Answers every other path, in place of that list. */
  otherwise?: Handler;
  isUp?: () => boolean;
};

/** What the fakes of both of OpenAI's APIs do alike. */
export async function startApi(api: FakeApi, options: FakeOptions) {
  const { window = 1_000_000, key = "", rules, models = [], otherwise, isUp = () => true } = options;
  const fake = {
    requests: [] as FakeRequest[],
    respond: (() => "OK.") as (request: FakeRequest) => string | OpenAiAnswer | Promise<string | OpenAiAnswer>,
  };
  const server = await serve(async (incoming, response, bytes) => {
    const { url: path = "", headers } = incoming;
    if (!isUp()) return response.destroy();
    if (!`${headers.authorization}`.includes(key)) {
      return refuse(response, { status: 401, message: `Incorrect API key provided: ${headers.authorization}` });
    }
    if (!path.endsWith(api.path) && otherwise) return otherwise(incoming, response, bytes);
    if (!path.endsWith(api.path)) return sendJson(response, 200, { data: models });
    const raw = bytes.toString();
    const body = JSON.parse(raw);
    const invalid = hasLoneSurrogate(raw)
      ? "The body is not valid JSON"
      : api.faultIn(body) || rules?.(body) || undefined;
    const request: FakeRequest = { body, raw, path, headers, tokens: api.sizeOf(body), invalid, aborted: false };
    noteAbort(response, request);
    fake.requests.push(request);

    const wanted = request.tokens + (body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens);
    const overflow = wanted > window && `This model's maximum context length is ${window} tokens.`;
    const fault = invalid || (api.overflow ? api.overflow(request) : overflow);
    const scripted = fault ? { status: 400, message: fault } : await fake.respond(request);
    const answer: OpenAiAnswer =
      typeof scripted === "string" ? { content: [{ type: "text", text: scripted }] } : scripted;
    request.status = answer.status ?? 200;
    if (answer.whole) return sendJson(response, request.status, answer.whole);
    if (request.status === 200) return api.stream(response, request, answer);
    return refuse(response, { errorBody: api.errorBody?.(answer.message ?? answer.errorCode ?? ""), ...answer });
  });
  return Object.assign(fake, server);
}

export const COMPLETIONS: FakeApi = { path: "/chat/completions", sizeOf, faultIn, stream };

export const startOpenAi = (options: FakeOptions = {}) => startApi(COMPLETIONS, options);

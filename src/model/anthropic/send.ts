// Sends one request to the Messages API, and reads its reply or its error.
import { APIConnectionError, APIConnectionTimeoutError, APIError } from "@anthropic-ai/sdk/core/error";
import type {
  BetaContentBlock,
  BetaMessage,
  BetaRawContentBlockDelta,
  BetaRawMessageStreamEvent,
  BetaTextBlock,
  BetaUsage,
} from "@anthropic-ai/sdk/resources/beta/messages/messages";
import { isRecord } from "../../../common/json.js";
import type { AssistantBlock } from "../../context/messages.js";
import { type ModelRequest, promptSize, type Usage } from "../../context/request.js";
import { textTokens } from "../../context/tokens.js";
import { RejectedError } from "../errors.js";
import { callAbortably, causesOf, classify, type Failure } from "../failure.js";
import { isBlank } from "../history.js";
import type { CallOptions, ModelReply } from "../port.js";
import { correctShortCount, finishReply, hiddenTokens, readArguments, type StopReason, tokenCount } from "../reply.js";
import type { Client } from "./client.js";
import { type OptionalFeature, type Prepared, refusedFeature } from "./request.js";
import { sourcesList } from "./search.js";
import { updateIn, updateText } from "./updates.js";

const OFFLINE = /ENOTFOUND|EAI_AGAIN|ECONN|ETIMEDOUT|ENETUNREACH/;
const isOffline = (error: unknown): boolean =>
  causesOf(error).some((each) => OFFLINE.test(`${"code" in each && each.code} ${each.message}`));

export function toFailure(error: unknown, files: Prepared["files"] = new Map()): Failure {
  if (error instanceof APIConnectionTimeoutError) return "silent";
  if (error instanceof APIConnectionError) {
    // The clouds' SDKs report a credential that they cannot find as a failure to connect.
    return /^Failed to .* credentials/.test(error.message) && !isOffline(error.cause) ? "unsigned" : "unreachable";
  }
  if (!(error instanceof APIError)) return "broken";

  // The clouds' own gateways answer in shapes of their own: a bare message, or Google's list of errors.
  const body: unknown = Array.isArray(error.error) ? error.error[0] : error.error;
  const inner = isRecord(body) ? (body.error ?? body) : body;
  const said = isRecord(inner) ? inner.message : (inner ?? error.message.replace(/^\d+ | \([^)]*\)$/g, ""));
  const message = typeof said === "string" ? said : "";
  const named: string[] =
    error.details && "paths" in error.details
      ? error.details.paths
      : (message.match(/messages\.\d+(\.(tool_result\.)?content\.\d+)+/g) ?? []);
  return {
    status: error.status,
    code: [error.type, error.errorCode].filter(Boolean).join(" "),
    message,
    headers: error.headers,
    files: [...new Set(named.flatMap((path) => files.get(path.replace(".tool_result", "")) ?? []))],
  };
}

function writtenIn(delta: BetaRawContentBlockDelta): string {
  if ("text" in delta) return delta.text;
  if ("thinking" in delta) return delta.thinking;
  return "partial_json" in delta ? delta.partial_json : "";
}

async function receive({ beta: { messages } }: Client, prepared: Prepared, { signal, onText, onUsage }: CallOptions) {
  const { request, body, showsUpdates } = prepared;
  if (body.max_tokens === 0) return messages.create(body, { signal });
  const { data: events, response } = await messages.create({ ...body, stream: true }, { signal }).withResponse();
  if (response.headers.get("content-type")?.startsWith("application/json")) {
    // Some gateways do not stream, and some send their errors as a 200.
    const whole: unknown = await response.json();
    if (isRecord(whole) && Array.isArray(whole.content)) return whole as unknown as BetaMessage;
    throw APIError.generate(400, whole as object, undefined, response.headers);
  }
  // The API reports output tokens only at the end, so they are estimated until then.
  let uncounted = 0;
  return assemble(events, (event, message) => {
    if (event.type === "content_block_delta") {
      uncounted += textTokens(writtenIn(event.delta));
      if (event.delta.type === "text_delta") onText?.(event.delta.text);
    }
    const update = showsUpdates && event.type === "content_block_stop" && updateIn(message.content.at(-1));
    if (update) onText?.(`${update}\n\n`);
    if (event.type === "message_delta") uncounted = 0;
    const usage = readUsage(message.usage, request);
    onUsage?.({ ...usage, output: usage.output + uncounted });
  });
}

type RefusedFeature = { feature: OptionalFeature; reason: string };

export function send(client: Client, prepared: Prepared, options: CallOptions) {
  const { target, files, optional } = prepared;
  return callAbortably<ModelReply | RefusedFeature>(
    options.signal,
    async (signal) => {
      const message = await receive(client, prepared, { ...options, signal });
      if (!message) throw classify(target, "broken");
      return readReply(message, prepared);
    },
    (error) => {
      const failure = toFailure(error, files);
      const classified = classify(target, failure, [...files.values()]);
      const feature = classified instanceof RejectedError && refusedFeature(failure, optional);
      if (!feature) throw classified;
      return { feature, reason: classified.message };
    },
  );
}

/** A tool's `input` is left as the text that the model wrote. */
function extend(block: BetaContentBlock, delta: BetaRawContentBlockDelta): void {
  if (delta.type === "input_json_delta" && "input" in block) {
    block.input = (typeof block.input === "string" ? block.input : "") + delta.partial_json || block.input;
  } else if (block.type === "text") {
    if (delta.type === "text_delta") block.text = (block.text ?? "") + delta.text;
    if (delta.type === "citations_delta") block.citations = [...(block.citations ?? []), delta.citation];
  } else if (block.type === "thinking") {
    if (delta.type === "thinking_delta") block.thinking = (block.thinking ?? "") + delta.thinking;
    if (delta.type === "signature_delta") block.signature = delta.signature;
  }
}

const given = <Fields extends object>(fields: Fields | undefined) =>
  Object.fromEntries(Object.entries(fields ?? {}).filter(([, value]) => value !== null));

/**
 * Puts a streamed message together. Undefined if the stream ends early. The SDK's own helper fails on a gateway's
 * second `message_start` and on some invalid tool input, and completes other invalid input by guessing.
 */
async function assemble(
  events: AsyncIterable<BetaRawMessageStreamEvent>,
  onEvent: (event: BetaRawMessageStreamEvent, message: BetaMessage) => void,
): Promise<BetaMessage | undefined> {
  let message: BetaMessage | undefined;
  let hasEnded = false;
  const open = new Map<number, BetaContentBlock>();
  for await (const event of events) {
    if (event.type === "message_start") message = { ...event.message, content: message?.content ?? [] };
    if (!message) continue;
    const block = "index" in event ? open.get(event.index) : undefined;
    switch (event.type) {
      case "content_block_start":
        open.set(event.index, event.content_block);
        message.content.push(event.content_block);
        break;
      case "content_block_delta":
        if (block) extend(block, event.delta);
        break;
      case "content_block_stop":
        if (event.incomplete) message.content = message.content.filter((each) => each !== block);
        break;
      case "message_delta":
        Object.assign(message, given(event.delta), given({ context_management: event.context_management }));
        message.usage = { ...message.usage, ...given(event.usage) };
        break;
      case "message_stop":
        hasEnded = true;
    }
    onEvent(event, message);
  }
  return hasEnded ? message : undefined;
}

/** Any other reason, known or new, is an ordinary end. */
const STOP_REASONS = new Map<string | null, StopReason | "again">([
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "window"],
  ["pause_turn", "pause"],
  ["refusal", "refusal"],
  ["schema_enforcement_failed", "again"],
  ["server_timeout", "again"],
]);

/** A refusal that comes before any output is billed only in these categories. */
const BILLED_REFUSALS = ["bio", "frontier_llm", "reasoning_extraction"];

const isThinking = ({ type }: BetaContentBlock) => type === "thinking" || type === "redacted_thinking";

function readUsage(usage: Partial<BetaUsage> | undefined, request: ModelRequest): Usage {
  const written = tokenCount(usage?.cache_creation_input_tokens);
  const asked1h = request.cache?.ttl === "1h" ? written : 0;
  const cacheWrite1h = Math.min(written, usage?.cache_creation?.ephemeral_1h_input_tokens ?? asked1h);
  const webSearches = tokenCount(usage?.server_tool_use?.web_search_requests);
  return {
    input: tokenCount(usage?.input_tokens),
    cacheRead: tokenCount(usage?.cache_read_input_tokens),
    cacheWrite5m: written - cacheWrite1h,
    cacheWrite1h,
    output: tokenCount(usage?.output_tokens),
    ...(webSearches > 0 && { webSearches }),
  };
}

function tokensPerThought({ content, usage }: BetaMessage): number {
  const visible = content.map((block) =>
    "text" in block ? block.text : "input" in block ? JSON.stringify(argumentsOf(block).input) : "",
  );
  const total =
    usage?.output_tokens_details?.thinking_tokens ??
    hiddenTokens(tokenCount(usage?.output_tokens), visible.join("").length);
  return Math.ceil(total / content.filter(isThinking).length);
}

/** The API breaks prose at every citation. It becomes one text, and the pieces are kept for the model that wrote them. */
function joinText(run: BetaTextBlock[], after: string, model: string): AssistantBlock {
  const text = run.map((block) => block.text).join("") + after;
  if (run.length === 1 && !run[0]?.citations?.length && !after) return { type: "text", text };
  const data = run
    .filter((block) => !isBlank(block.text))
    .map(({ text, citations }) => ({ type: "text", text, ...(citations?.length && { citations }) }));
  return data.length > 0 ? { type: "text", text, native: { model, data } } : { type: "text", text };
}

/** A streamed tool input is still JSON text. One that was not streamed is already an object. */
const argumentsOf = ({ input }: { input: unknown }) =>
  readArguments(typeof input === "string" ? input : JSON.stringify(input ?? {}));

function readContent(message: BetaMessage, model: string, showsUpdates: boolean): AssistantBlock[] {
  const texts = message.content.filter((block) => block.type === "text");
  const content: AssistantBlock[] = [];
  let run: BetaTextBlock[] = [];
  for (const [index, block] of message.content.entries()) {
    if (block.type === "text") {
      run.push(block);
      if (message.content[index + 1]?.type === "text") continue;
      content.push(joinText(run, block === texts.at(-1) ? sourcesList(texts) : "", model));
      run = [];
    } else if (block.type === "tool_use") {
      content.push({ type: "call", id: block.id ?? "", name: block.name, ...argumentsOf(block) });
    } else if (isThinking(block)) {
      content.push({ type: "thinking", native: { model, data: block }, tokens: tokensPerThought(message) });
      const update = showsUpdates && updateIn(block);
      if (update) content.push(updateText(update, model));
    } else {
      const data = "input" in block ? { ...block, input: argumentsOf(block).input } : block;
      content.push({ type: "native", native: { model, data } });
    }
  }
  return content;
}

function readReply(message: BetaMessage, { request, target, showsUpdates }: Prepared): ModelReply {
  const ending = STOP_REASONS.get(message.stop_reason) ?? "end";
  if (ending === "again") throw classify(target, "broken");

  // A search that was cut short is no more fit to run than a tool call that was.
  const unfinished = (ending === "length" || ending === "window") && message.content.at(-1)?.type === "server_tool_use";
  const whole = unfinished ? { ...message, content: message.content.slice(0, -1) } : message;
  const written = readContent(whole, target.ref, showsUpdates);
  const usage = readUsage(message.usage, request);
  const isShort = !target.provider.official && correctShortCount(usage, request, "by-estimate");
  const category = message.stop_details?.type === "refusal" && message.stop_details.category;
  const isUnbilled = ending === "refusal" && written.length === 0 && !BILLED_REFUSALS.includes(category || "");
  const searched = usage.webSearches !== undefined || written.some(({ type }) => type === "native");

  const cleared = { toolUses: 0, tokens: 0 };
  for (const edit of message.context_management?.applied_edits ?? []) {
    if (edit.type !== "clear_tool_uses_20250919") continue;
    cleared.toolUses += edit.cleared_tool_uses;
    cleared.tokens += edit.cleared_input_tokens;
  }
  return {
    ...finishReply(written, ending, request),
    usage,
    measured: promptSize(usage) > 0 && !searched && !isShort,
    ...(isUnbilled && { dollars: 0 }),
    ...(cleared.toolUses > 0 && { cleared }),
  };
}

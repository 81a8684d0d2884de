import { APIConnectionError, APIConnectionTimeoutError, APIError } from "@anthropic-ai/sdk/core/error";
import type {
  BetaContentBlock,
  BetaMessage,
  BetaRawContentBlockDelta,
  BetaRawMessageStreamEvent,
} from "@anthropic-ai/sdk/resources/beta/messages/messages";
import { isRecord } from "../../../common/json.js";
import type { ModelRequest } from "../../context/request.js";
import { textTokens } from "../../context/tokens.js";
import { RejectedError } from "../errors.js";
import { callAbortably, classify, type Failure } from "../failure.js";
import type { CallOptions, ModelReply } from "../port.js";
import type { Target } from "../route.js";
import type { Client } from "./client.js";
import { readReply, readUsage } from "./reply.js";
import { type Prepared, RefusedFeatureError, refusedFeature } from "./request.js";
import { updateIn } from "./updates.js";

const isOffline = (error: unknown): boolean =>
  error instanceof Error &&
  (/ENOTFOUND|EAI_AGAIN|ECONN|ETIMEDOUT|ENETUNREACH/.test(`${"code" in error && error.code} ${error.message}`) ||
    isOffline(error.cause));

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

const writtenIn = (delta: BetaRawContentBlockDelta): string =>
  "text" in delta
    ? delta.text
    : "thinking" in delta
      ? delta.thinking
      : "partial_json" in delta
        ? delta.partial_json
        : "";

async function receive(
  { beta: { messages } }: Client,
  request: ModelRequest,
  { body, showsUpdates }: Prepared,
  { signal, onText, onUsage }: CallOptions,
): Promise<BetaMessage | undefined> {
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

export function send(
  client: Client,
  target: Target,
  request: ModelRequest,
  prepared: Prepared,
  options: CallOptions,
): Promise<ModelReply> {
  const { files, optional, showsUpdates } = prepared;
  return callAbortably(
    options.signal,
    async (signal) => {
      const message = await receive(client, request, prepared, { ...options, signal });
      if (!message) throw classify(target, "broken");
      return readReply(message, request, target, showsUpdates);
    },
    (error) => {
      const failure = toFailure(error, files);
      const classified = classify(target, failure, [...files.values()]);
      const part = classified instanceof RejectedError && refusedFeature(failure, optional);
      throw part ? new RefusedFeatureError(part, classified) : classified;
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

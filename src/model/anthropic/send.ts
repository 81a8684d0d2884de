import { APIConnectionError, APIConnectionTimeoutError, APIError } from "@anthropic-ai/sdk/core/error";
import type { BetaRawContentBlockDelta } from "@anthropic-ai/sdk/resources/beta/messages/messages";
import { isRecord } from "../../common/json.js";
import { textTokens } from "../../context/tokens.js";
import { attempt, classify, type Failure } from "../failure.js";
import type { CallOptions, ModelReply, ModelRequest } from "../port.js";
import type { Target } from "../route.js";
import type { Client } from "./client.js";
import { readReply, readUsage } from "./reply.js";
import type { Prepared } from "./request.js";

const isOffline = (error: unknown): boolean =>
  error instanceof Error &&
  (/ENOTFOUND|EAI_AGAIN|ECONN|ETIMEDOUT|ENETUNREACH/.test(`${"code" in error && error.code} ${error.message}`) ||
    isOffline(error.cause));

export function describe(error: unknown, files: Prepared["files"] = new Map()): Failure {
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

export function send(
  client: Client,
  target: Target,
  request: ModelRequest,
  { body, files }: Prepared,
  { signal, onText, onUsage }: CallOptions,
): Promise<ModelReply> {
  const { messages } = client.beta;
  return attempt(
    signal,
    async (own) => {
      if (body.max_tokens === 0) return readReply(await messages.create(body, { signal: own }), request, target);
      const stream = messages.stream(body, { signal: own });
      if (onText) stream.on("text", (delta) => onText(delta));
      // The output is counted only at the end.
      let uncounted = 0;
      stream.on("streamEvent", (event, message) => {
        if (event.type === "content_block_delta") uncounted += textTokens(writtenIn(event.delta));
        if (event.type === "message_delta") uncounted = 0;
        const usage = readUsage(message.usage, request);
        onUsage?.({ ...usage, output: usage.output + uncounted });
      });
      return readReply(await stream.finalMessage(), request, target);
    },
    (error) => {
      throw classify(target, describe(error, files), [...files.values()]);
    },
  );
}

import { createHash } from "node:crypto";
import { APIError } from "openai";
import type {
  Response,
  ResponseCreateParamsStreaming,
  ResponseInputContent,
  ResponseInputItem,
  ResponseOutputItem,
  ResponseOutputMessage,
  ResponseReasoningItem,
  ResponseStreamEvent,
} from "openai/resources/responses/responses";
import type { AssistantBlock } from "../../context/messages.js";
import { textTokens } from "../../context/tokens.js";
import { classify } from "../failure.js";
import { type FittedBlock, type FittedPart, fitHistory, isBlank } from "../history.js";
import { withoutReasoning } from "../reasoning-tags.js";
import { finishReply, readArguments, type StopReason, tokenCount } from "../reply.js";
import type { Target } from "../route.js";
import { accepted } from "./dialect.js";
import {
  asksForLongTtl,
  dataUrl,
  finalUsage,
  idChooser,
  readUsage,
  reasoningTokens,
  resultText,
  type WireFormat,
} from "./wire.js";

/** The API refuses a lower limit. */
const FEWEST_OUTPUT_TOKENS = 16;

function toContent(part: FittedPart): ResponseInputContent {
  if (part.type === "text") return { type: "input_text", text: part.text };
  if (part.type === "image") return { type: "input_image", image_url: dataUrl(part), detail: "auto" };
  return { type: "input_file", filename: part.name, file_data: dataUrl(part) };
}

function fromUser(blocks: FittedBlock[]): ResponseInputItem[] {
  const results = blocks
    .filter((block) => block.type === "result")
    .map((result): ResponseInputItem => {
      const text = resultText(result);
      const media = result.parts.filter(({ type }) => type !== "text").map(toContent);
      const output = media.length > 0 ? [{ type: "input_text" as const, text }, ...media] : text;
      return { type: "function_call_output", call_id: result.callId, output };
    });
  const parts = blocks.filter((block) => block.type === "text" || block.type === "image" || block.type === "document");
  return parts.length > 0 ? [...results, { type: "message", role: "user", content: parts.map(toContent) }] : results;
}

function fromAssistant(blocks: FittedBlock[]): ResponseInputItem[] {
  // The API pairs reasoning with the items after it by their ids, and refuses an id whose reasoning is missing.
  let followsReasoning = false;
  return blocks.flatMap((block): ResponseInputItem[] => {
    if (block.type === "thinking") {
      followsReasoning = true;
      return [block.native as ResponseReasoningItem];
    }
    if (block.type !== "text" && block.type !== "call") return [];
    const { id: ownId, phase } = (block.native ?? {}) as ItemFacts;
    const id = followsReasoning ? ownId : undefined;
    if (block.type === "call") {
      const { id: call_id, name, input } = block;
      return [{ type: "function_call", id, call_id, name, arguments: JSON.stringify(input) }];
    }
    if (!id) return [{ type: "message", role: "assistant", content: block.text, phase }];
    const content = [{ type: "output_text" as const, text: block.text, annotations: [] }];
    return [{ type: "message", role: "assistant", id, status: "completed", content, phase }];
  });
}

const prepare: WireFormat["prepare"] = async (attempt) => {
  const { request, target, traits, dialect, maxTokens, effort } = attempt;
  const fitted = await fitHistory(request, { ref: nativeOwner(target), traits, chooseId: idChooser(attempt) });
  const tools = fitted.tools.map(({ name, description, inputSchema }) => ({
    type: "function" as const,
    name,
    description,
    parameters: inputSchema,
    // Left unset, the API makes every optional parameter a required one.
    strict: false,
  }));
  const body = {
    model: target.id,
    stream: true,
    store: false,
    ...accepted(dialect, {
      max_output_tokens: Math.max(FEWEST_OUTPUT_TOKENS, maxTokens),
      include: ["reasoning.encrypted_content" as const],
      // The key routes a chat's requests to the machine that has its cache. The media folder identifies the chat.
      prompt_cache_key: createHash("sha256").update(request.mediaFolder).digest("hex").slice(0, 32),
    }),
    ...(effort && { reasoning: { effort } }),
    ...(tools.length > 0 && { tools }),
    ...(!isBlank(request.system) && { instructions: request.system.toWellFormed() }),
    input: fitted.messages.flatMap(({ role, content }) =>
      role === "user" ? fromUser(content) : fromAssistant(content),
    ),
  } satisfies ResponseCreateParamsStreaming;
  // The SDK's types have the long lifetime only from version 7 on, which needs Node 22.
  const lifetime = asksForLongTtl(attempt) && { prompt_cache_options: { ttl: request.cache?.ttl } };
  return { path: "/responses", body: { ...body, ...lifetime }, files: fitted.files };
};

/** What is kept of a message or a call, to send back with it. */
type ItemFacts = Partial<Pick<ResponseOutputMessage, "id" | "phase">>;

/** Tags native data with this API, so that it is not replayed if the settings move the model to another. */
const nativeOwner = ({ ref }: Target): string => `${ref} (responses)`;

/** An error in mid-stream has no status. These codes stand for a request that would fail again. */
const REJECTED = /^invalid_(?!api_key)|policy|image|mismatch/;

function failure(error: { code?: string | null } | null): APIError {
  return new APIError(REJECTED.test(error?.code ?? "") ? 400 : undefined, error ?? {}, undefined, undefined);
}

function toBlocks(items: ResponseOutputItem[], target: Target, thinkingTokens: number): AssistantBlock[] {
  const native = (data: unknown) => ({ model: nativeOwner(target), data });
  const thoughts = items.filter(({ type }) => type === "reasoning").length;
  return items.flatMap((item): AssistantBlock[] => {
    switch (item.type) {
      case "reasoning": {
        const { type, id, summary = [], encrypted_content } = item;
        // With `store: false`, reasoning can be sent back only with its encrypted content.
        if (!encrypted_content) return [];
        const tokens = Math.ceil(thinkingTokens / thoughts);
        return [{ type: "thinking", native: native({ type, id, summary, encrypted_content }), tokens }];
      }
      case "message": {
        const text = withoutReasoning(item.content.map((part) => ("text" in part ? part.text : "")).join(""));
        return [{ type: "text", text, native: native({ id: item.id, phase: item.phase ?? undefined }) }];
      }
      case "function_call": {
        const { id, call_id, name } = item;
        const input = readArguments(item.arguments);
        return [{ type: "call", id: call_id, name, writtenBy: target.ref, ...input, native: native({ id }) }];
      }
      default:
        return [];
    }
  });
}

function endingOf({ status, incomplete_details }: Response, items: ResponseOutputItem[]): StopReason {
  const refuses = items.some((item) => item.type === "message" && item.content.some(({ type }) => type === "refusal"));
  if (refuses || incomplete_details?.reason === "content_filter") return "refusal";
  return status === "incomplete" ? "length" : "end";
}

const readReply: WireFormat["readReply"] = async (events, attempt, { text, onUsage }) => {
  const finished: ResponseOutputItem[] = [];
  let response: Response | undefined;
  let estimated = 0;
  let speakingIn: number | undefined;
  for await (const next of events) {
    if (next.kind === "whole") response = next.data as unknown as Response;
    if (next.kind !== "event") continue;
    const event = next.data as unknown as ResponseStreamEvent;
    switch (event.type) {
      case "error":
        throw failure(event);
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        response = event.response;
        break;
      case "response.output_item.done":
        finished.push(event.item);
        break;
      case "response.output_text.delta":
        if ((speakingIn ?? event.output_index) !== event.output_index) text.push("\n\n");
        speakingIn = event.output_index;
        text.push(event.delta);
        break;
    }
    if ("delta" in event && typeof event.delta === "string") estimated += textTokens(event.delta);
    // A request that is refused also opens with `response.created`, and is not billed.
    if (response?.usage || "output_index" in event) onUsage(readUsage(response?.usage, attempt, estimated));
  }

  const { request, target } = attempt;
  if (response?.status === "failed") throw failure(response.error);
  if (!response?.output || response.status === "cancelled") throw classify(target, "broken");
  text.end();
  // Some gateways leave the output out of the last event.
  const items = response.output.length > 0 ? response.output : finished;
  const written = toBlocks(items, target, tokenCount(reasoningTokens(response.usage)));
  return {
    ...finishReply(written, endingOf(response, items), request),
    ...finalUsage(response.usage, attempt, estimated),
  };
};

export const responses: WireFormat = { prepare, readReply };

// What the Chat Completions and Responses code have in common.

import { createHash } from "node:crypto";
import { APIError } from "openai";
import { _iterSSEMessages } from "openai/core/streaming";
import { isRecord } from "../../../common/json.js";
import type { ToolCall } from "../../context/messages.js";
import type { ModelRequest } from "../../context/request.js";
import type { ErrorResponse } from "../failure.js";
import { type FittedBlock, type FittedMedia, type IdChooser, joinedText } from "../history.js";
import type { CallOptions, ModelReply } from "../port.js";
import type { ReasoningFilter } from "../reasoning-tags.js";
import type { Attempt } from "./dialect.js";

export type Prepared = { path: string; body: Record<string, unknown>; files: string[] };

/** All text goes through `text`, which passes the answer on to the caller. */
export type Listeners = { text: ReasoningFilter; onUsage: NonNullable<CallOptions["onUsage"]> };

export type WireFormat = {
  prepare(attempt: Attempt): Promise<Prepared>;
  readReply(events: AsyncIterable<ServerEvent>, attempt: Attempt, listeners: Listeners): Promise<ModelReply>;
};

/** "whole" is the answer of a server that does not stream. */
export type ServerEvent = { kind: "event" | "whole"; data: Record<string, unknown> } | { kind: "done" };

function parse(json: string, { headers }: Response): Record<string, unknown> {
  const data: unknown = JSON.parse(json);
  if (!isRecord(data)) return {};
  const error = data.error || (data.object === "error" && data);
  if (error) throw new APIError(undefined, error, undefined, headers);
  return data;
}

/** Replaces the SDK's reader, which hides the final `[DONE]` and finds nothing in an answer that was not streamed. */
export async function* eventsOf(response: Response): AsyncGenerator<ServerEvent> {
  let stream = response;
  if (response.headers.get("content-type")?.includes("application/json")) {
    const text = await response.text();
    if (text.trimStart().startsWith("{")) return yield { kind: "whole", data: parse(text, response) };
    stream = new Response(text);
  }
  let isDone = false;
  try {
    // Reading on past the end lets the connection be used again.
    for await (const { data } of _iterSSEMessages(stream, new AbortController())) {
      if (isDone || !data.trim()) continue;
      isDone = data.startsWith("[DONE]");
      yield isDone ? { kind: "done" } : { kind: "event", data: parse(data, response) };
    }
  } catch (error) {
    if (!isDone) throw error;
  }
}

export const dataUrl = (media: FittedMedia): string =>
  `data:${media.type === "image" ? media.mediaType : "application/pdf"};base64,${media.data}`;

/** Neither API has a flag for a result that is an error. */
export function resultText({ parts, isError }: Extract<FittedBlock, { type: "result" }>): string {
  const text = joinedText(parts) || "(The result is attached below.)";
  return isError ? `Error: ${text}` : text;
}

/** Mistral takes nine letters or digits, and nothing else. */
const portableId = (seed: string): string => createHash("sha256").update(seed).digest("hex").slice(0, 9);

/**
 * A model gets back the call ids that it wrote: Kimi reads the tool's name from them, and LiteLLM keeps signatures
 * there. Any other id is replaced by one that every server accepts.
 */
export function idChooser({ target, dialect }: Attempt): IdChooser {
  // Kimi K2 stops calling tools once its history holds ids of another form.
  const wantsKimiIds = /kimi-?k2/i.test(target.id) && !dialect.refusesOwnIds;
  return ({ id, name, writtenBy }, taken) => {
    if (writtenBy === target.ref && !dialect.refusesOwnIds && !taken.has(id)) return id;
    for (let serial = taken.size; ; serial++) {
      const fresh = wantsKimiIds ? `functions.${name}:${serial}` : portableId(`${serial} ${id}`);
      if (!taken.has(fresh)) return fresh;
    }
  };
}

const UNREADABLE_CALL = "unreadable_call";

export const blamesModelsCall = ({ code, message }: ErrorResponse): boolean =>
  /tool_use_failed|(error parsing|failed to parse) tool call/i.test(`${code} ${message}`);

/**
 * Some servers parse tool calls themselves and drop a broken one. A retry would fail the same way, so this stand-in
 * call tells the model of its mistake. Undefined if the model was told so in the last step.
 */
export function unreadableCall({ messages }: ModelRequest): ToolCall | undefined {
  const last = messages.findLast(({ role }) => role === "assistant");
  if (last?.content.some((block) => block.type === "call" && block.name === UNREADABLE_CALL)) return undefined;
  return {
    type: "call",
    id: "",
    name: UNREADABLE_CALL,
    input: {},
    inputError: "The server could not parse the tool call.",
  };
}

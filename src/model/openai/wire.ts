// What OpenAI's two APIs each give to the route that they share.

import { createHash } from "node:crypto";
import { APIError } from "openai";
import { _iterSSEMessages } from "openai/core/streaming";
import { isRecord } from "../../../common/json.js";
import type { ToolCall } from "../../context/messages.js";
import type { ModelRequest } from "../../context/request.js";
import type { Refusal } from "../failure.js";
import type { FittedBlock, FittedMedia, IdChooser } from "../history.js";
import type { CallOptions, ModelReply } from "../port.js";
import type { ReasoningFilter } from "../reasoning-tags.js";
import type { Exchange } from "./dialect.js";

export type Prepared = { path: string; body: Record<string, unknown>; files: string[] };

/** All text goes through `text`, which passes the answer on to the caller. */
export type Listeners = { text: ReasoningFilter; onUsage: NonNullable<CallOptions["onUsage"]> };

export type Protocol = {
  prepare(exchange: Exchange): Promise<Prepared>;
  readReply(events: AsyncIterable<ServerEvent>, exchange: Exchange, listeners: Listeners): Promise<ModelReply>;
};

// The SDK's own reader hides the `[DONE]` that ends a stream, and finds nothing in an answer that was not streamed.

/** "whole" is the answer of a server that does not stream. */
export type ServerEvent = { kind: "event" | "whole"; data: Record<string, unknown> } | { kind: "done" };

function parse(json: string, { headers }: Response): Record<string, unknown> {
  const data: unknown = JSON.parse(json);
  if (!isRecord(data)) return {};
  const error = data.error || (data.object === "error" && data);
  if (error) throw new APIError(undefined, error, undefined, headers);
  return data;
}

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

// How both APIs are given text and media.

export const textOf = (blocks: FittedBlock[]): string =>
  blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n");

export const dataUrl = (media: FittedMedia): string =>
  `data:${media.type === "image" ? media.mediaType : "application/pdf"};base64,${media.data}`;

/** Neither API has a flag for a result that is an error. */
export function resultText({ parts, isError }: Extract<FittedBlock, { type: "result" }>): string {
  const text = textOf(parts) || "(The result is attached below.)";
  return isError ? `Error: ${text}` : text;
}

// A model gets back the ids that it wrote: Kimi reads the tool's name from them, and LiteLLM keeps signatures there.
// Any other id is replaced by one that every server takes.

/** Mistral takes nine letters or digits, and nothing else. */
const portableId = (seed: string): string => createHash("sha256").update(seed).digest("hex").slice(0, 9);

export function idChooser({ target, dialect }: Exchange): IdChooser {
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

// Some servers parse a call themselves, and pass on nothing of one that is broken. The same request would get the
// same slip, so the model is told through a call that stands for the lost one.

const NAME = "unreadable_call";

export const blamesModelsCall = ({ code, message }: Refusal): boolean =>
  /tool_use_failed|(error parsing|failed to parse) tool call/i.test(`${code} ${message}`);

/** Undefined if the model has just been told, to no effect. */
export function unreadableCall({ messages }: ModelRequest): ToolCall | undefined {
  const last = messages.findLast(({ role }) => role === "assistant");
  if (last?.content.some((block) => block.type === "call" && block.name === NAME)) return undefined;
  return { type: "call", id: "", name: NAME, input: {}, inputError: "The server could not parse the tool call." };
}

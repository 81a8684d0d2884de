// The SDK's own reader hides the `[DONE]` that ends a stream, and finds nothing in an answer that was not streamed.
import { APIError } from "openai";
import { _iterSSEMessages } from "openai/core/streaming";
import { isRecord } from "../../../common/json.js";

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

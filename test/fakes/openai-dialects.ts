// The rules that some Chat Completions servers add to OpenAI's. Each gives its server's objection to a request.
import type { Json } from "./anthropic-rules.js";

const callsIn = ({ messages }: Json): Json[] => messages.flatMap(({ tool_calls = [] }: Json) => tool_calls);

export function mistral(body: Json): string | undefined {
  const { messages } = body;
  const odd = callsIn(body).find(({ id }) => !/^[a-zA-Z0-9]{9}$/.test(id));
  if (odd) return `Tool call id was ${odd.id} but must be a-z, A-Z, 0-9, with a length of 9.`;
  if (messages.some(({ reasoning_content }: Json) => reasoning_content)) {
    return "body.messages.assistant.reasoning_content: Extra inputs are not permitted";
  }
  const roles = messages.map(({ role }: Json) => role).join(" ");
  return /tool user/.test(roles) ? "Unexpected role 'user' after role 'tool'" : undefined;
}

export const deepSeek = ({ messages }: Json) =>
  messages.some(({ role, reasoning_content }: Json) => role === "assistant" && !reasoning_content) &&
  "The `reasoning_content` in the thinking mode must be passed back to the API.";

/** A chat template that knows the user and the assistant, in turn, and no other role. */
export function gemma({ messages }: Json): string | undefined {
  if (messages[0].role === "system") return "System role not supported";
  const alternates = messages.every(({ role }: Json, index: number) => role === (index % 2 ? "assistant" : "user"));
  return alternates ? undefined : "Conversation roles must alternate user/assistant/user/assistant/...";
}

export const withoutTools = (body: Json) =>
  (body.tools || callsIn(body).length > 0) && `registry.ollama.ai/library/${body.model} does not support tools`;

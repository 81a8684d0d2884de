import type {
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import { type FittedBlock, type FittedPart, fitHistory, isBlank, NOTHING } from "../history.js";
import type { ModelRequest, ModelTraits } from "../port.js";
import type { Target } from "../route.js";

/** Gemini wants a signature on the first call of each step, and documents this one for calls that it did not make. */
const UNSIGNED_CALL = { google: { thought_signature: "skip_thought_signature_validator" } };

const textOf = (blocks: FittedBlock[]): string =>
  blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n");

function toPart(part: FittedPart): ChatCompletionContentPart {
  switch (part.type) {
    case "text":
      return { type: "text", text: part.text };
    case "image":
      return { type: "image_url", image_url: { url: `data:${part.mediaType};base64,${part.data}` } };
    case "document":
      return { type: "file", file: { filename: part.name, file_data: `data:application/pdf;base64,${part.data}` } };
  }
}

function fromUser(blocks: FittedBlock[]): ChatCompletionMessageParam[] {
  const messages: ChatCompletionMessageParam[] = [];
  const parts: FittedPart[] = [];
  for (const block of blocks) {
    if (block.type === "text" || block.type === "image" || block.type === "document") parts.push(block);
    if (block.type !== "result") continue;
    // A tool's message holds only text, so its media follow in a message of the user's.
    const media = block.parts.filter(({ type }) => type !== "text");
    const text = textOf(block.parts) || "(The result is attached below.)";
    messages.push({ role: "tool", tool_call_id: block.callId, content: block.isError ? `Error: ${text}` : text });
    if (media.length > 0) parts.push({ type: "text", text: `Attached to the result of ${block.callId}:` }, ...media);
  }
  if (parts.length === 0) return messages;
  // Some chat templates take nothing but a string.
  const content = parts.every(({ type }) => type === "text") ? textOf(parts) : parts.map(toPart);
  return [...messages, { role: "user", content }];
}

function fromAssistant(blocks: FittedBlock[], signsCalls: boolean): ChatCompletionMessageParam {
  const calls = blocks
    .filter((block) => block.type === "call")
    .map(({ id, name, input, native }, index) => ({
      id,
      type: "function" as const,
      function: { name, arguments: JSON.stringify(input) },
      extra_content: native ?? (signsCalls && index === 0 ? UNSIGNED_CALL : undefined),
    }));
  return {
    ...(blocks.find((block) => block.type === "thinking")?.native as object | undefined),
    role: "assistant",
    content: textOf(blocks) || (calls.length > 0 ? null : NOTHING),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

export async function prepare(
  request: ModelRequest,
  { ref, id, provider }: Target,
  traits: ModelTraits,
  maxTokens: number,
): Promise<{ body: ChatCompletionCreateParamsStreaming; files: string[] }> {
  const fitted = await fitHistory(request, { ref, traits, takesStaleThinking: false, longestId: 40 });
  const host = new URL(provider.baseUrl ?? "").hostname;
  const signsCalls = provider.name === "google" || host.endsWith(".googleapis.com");
  // OpenAI's reasoning models refuse the older name, and many other servers know no other.
  const isOpenAi = provider.name === "openai" || /\.(openai|azure)\.com$/.test(host);
  const messages = fitted.messages.flatMap(({ role, content }) =>
    role === "user" ? fromUser(content) : fromAssistant(content, signsCalls),
  );
  if (!isBlank(request.system)) messages.unshift({ role: "system", content: request.system.toWellFormed() });
  const tools = fitted.tools.map(({ name, description, inputSchema }) => ({
    type: "function" as const,
    function: { name, description, parameters: inputSchema },
  }));
  return {
    files: fitted.media.map(({ file }) => file),
    body: {
      model: id,
      [isOpenAi ? "max_completion_tokens" : "max_tokens"]: maxTokens,
      stream: true,
      stream_options: { include_usage: true },
      ...(tools.length > 0 && { tools }),
      messages,
      ...request.extraBody,
    },
  };
}

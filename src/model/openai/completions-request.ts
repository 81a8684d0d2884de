import type {
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam as Message,
} from "openai/resources/chat/completions";
import { isRecord } from "../../../common/json.js";
import {
  EMPTY_TEXT,
  type FittedBlock,
  type FittedMessage,
  type FittedPart,
  fitHistory,
  isBlank,
  joinedText,
} from "../history.js";
import { knownHost } from "./client.js";
import { type Attempt, accepted } from "./dialect.js";
import { dataUrl, idChooser, type Prepared, resultText } from "./wire.js";

/** Gemini wants a signature on the first call of each step, and documents this one for calls that it did not make. */
const UNSIGNED_CALL = { google: { thought_signature: "skip_thought_signature_validator" } };
const REASONING_FIELDS = ["reasoning_details", "reasoning_content", "reasoning"];
/** Inserted between a tool's message and a user's, for servers that require an assistant message there. */
const RESULTS_RECEIVED: FittedBlock = { type: "text", text: "[Received the tool results.]" };

function toPart(part: FittedPart): ChatCompletionContentPart {
  switch (part.type) {
    case "text":
      return { type: "text", text: part.text };
    case "image":
      return { type: "image_url", image_url: { url: dataUrl(part) } };
    case "document":
      return { type: "file", file: { filename: part.name, file_data: dataUrl(part) } };
  }
}

/** Turns a history into this API's messages, one message after another. */
class MessageList {
  readonly messages: Message[] = [];
  /** The newest text part. Cache markers go there, since OpenRouter reads them on text parts only. */
  #markable: object | undefined;

  constructor(private readonly attempt: Attempt) {}

  addSystem(text: string): void {
    this.messages.push({ role: "system", content: this.#textContent({ type: "text", text, marked: true }) });
  }

  addUser(blocks: FittedBlock[]): void {
    const parts: (FittedPart & FittedBlock)[] = [];
    for (const block of blocks) {
      if (block.type === "text" || block.type === "image" || block.type === "document") parts.push(block);
      if (block.type !== "result") continue;
      const content = this.#textContent({ type: "text", text: resultText(block), marked: block.marked });
      this.messages.push({ role: "tool", tool_call_id: block.callId, content });
      // A tool's message holds only text, so its media follow in a message of the user's.
      const media = block.parts.filter(({ type }) => type !== "text");
      if (media.length > 0) parts.push({ type: "text", text: `Attached to the result of ${block.callId}:` }, ...media);
    }
    if (parts.length === 0) return;
    if (this.attempt.dialect.strictOrder && this.messages.at(-1)?.role === "tool")
      this.addAssistant([RESULTS_RECEIVED]);
    this.messages.push({ role: "user", content: this.#content(parts) });
  }

  addAssistant(blocks: FittedBlock[]): void {
    const signsCalls = knownHost(this.attempt.target.provider) === "google";
    const calls = blocks
      .filter((block) => block.type === "call")
      .map(({ id, name, input, native }, index) => ({
        id,
        type: "function" as const,
        function: { name, arguments: JSON.stringify(input) },
        extra_content: native ?? (signsCalls && index === 0 ? UNSIGNED_CALL : undefined),
      }));
    const text = joinedText(blocks) || (calls.length > 0 ? undefined : EMPTY_TEXT);
    const content = text ? this.#textContent({ type: "text", text }) : null;
    if (blocks.some(({ marked }) => marked)) this.#mark();
    const reasoning = this.#reasoning(blocks.find((block) => block.type === "thinking")?.native);
    this.messages.push({ ...reasoning, role: "assistant", content, ...(calls.length > 0 && { tool_calls: calls }) });
  }

  #reasoning(native: unknown): object {
    const { reasoning } = this.attempt.dialect;
    if (reasoning === "refused") return {};
    const own = Object.entries(isRecord(native) ? native : {}).filter(([field]) => REASONING_FIELDS.includes(field));
    // Kimi takes an empty string for a missing one.
    return { ...(reasoning === "required" && { reasoning_content: " " }), ...Object.fromEntries(own) };
  }

  #textContent(block: Extract<FittedBlock, { type: "text" }>) {
    return this.#content([block]) as string | { type: "text"; text: string }[];
  }

  #content(parts: (FittedPart & FittedBlock)[]): string | ChatCompletionContentPart[] {
    // Some chat templates take only a string. With cache markers, always send parts, so the prefix never changes form.
    if (this.attempt.traits.cache !== "marked" && parts.every(({ type }) => type === "text")) return joinedText(parts);
    return parts.map((part) => {
      const sent = toPart(part);
      if (sent.type === "text") this.#markable = sent;
      if (part.marked) this.#mark();
      return sent;
    });
  }

  #mark(): void {
    const { traits, request } = this.attempt;
    if (traits.cache !== "marked" || !request.cache || !this.#markable) return;
    const cache_control = { type: "ephemeral", ...(request.cache.ttl === "1h" && { ttl: "1h" }) };
    Object.assign(this.#markable, { cache_control });
  }
}

function toMessages(history: FittedMessage[], attempt: Attempt): Message[] {
  const { dialect, request } = attempt;
  const list = new MessageList(attempt);
  const system = isBlank(request.system) ? undefined : request.system.toWellFormed();
  if (system && !dialect.refusesSystemRole) list.addSystem(system);
  const opening: FittedBlock[] = system && dialect.refusesSystemRole ? [{ type: "text", text: system }] : [];
  for (const [index, { role, content }] of history.entries()) {
    if (role === "user") {
      list.addUser(index === 0 ? [...opening, ...content] : content);
      continue;
    }
    if (index === 0)
      list.addUser(opening.length === 0 && dialect.strictOrder ? [{ type: "text", text: EMPTY_TEXT }] : opening);
    list.addAssistant(content);
  }
  return list.messages;
}

export async function prepare(attempt: Attempt): Promise<Prepared> {
  const { request, target, traits, dialect, maxTokens, effort } = attempt;
  const reader = { ref: target.ref, traits, takesStaleThinking: false, chooseId: idChooser(attempt) };
  const fitted = await fitHistory(request, reader);
  const tools = fitted.tools.map(({ name, description, inputSchema }) => ({
    type: "function" as const,
    function: { name, description, parameters: inputSchema },
  }));
  const limit = dialect.refusedFields.includes("max_tokens") ? "max_completion_tokens" : "max_tokens";
  const body = {
    model: target.id,
    stream: true,
    ...accepted(dialect, { [limit]: maxTokens, stream_options: { include_usage: true } }),
    ...(effort &&
      (knownHost(target.provider) === "openrouter" ? { reasoning: { effort } } : { reasoning_effort: effort })),
    ...(tools.length > 0 && { tools }),
    messages: toMessages(fitted.messages, attempt),
  } satisfies ChatCompletionCreateParamsStreaming;
  return { path: "/chat/completions", body, files: fitted.media.map(({ file }) => file) };
}

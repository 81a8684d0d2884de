import type {
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam as Message,
} from "openai/resources/chat/completions";
import { sum } from "../../../common/compute.js";
import { isRecord } from "../../../common/json.js";
import { type AssistantBlock, type TextPart, type ToolCall, textPart } from "../../context/messages.js";
import { textTokens } from "../../context/tokens.js";
import { classify } from "../failure.js";
import {
  asFunctionTool,
  cacheControl,
  EMPTY_TEXT,
  type FittedBlock,
  type FittedMessage,
  type FittedPart,
  fitHistory,
  isBlank,
  joinedText,
} from "../history.js";
import type { ReasoningFilter } from "../reasoning-tags.js";
import { finishReply, hiddenTokens, readArguments, type StopReason } from "../reply.js";
import { knownHost } from "./client.js";
import { type Attempt, accepted, type Dialect } from "./dialect.js";
import {
  type Counts,
  dataUrl,
  finalUsage,
  idChooser,
  readUsage,
  reasoningTokens,
  resultText,
  unreadableCall,
  type WireFormat,
} from "./wire.js";

/** Gemini wants a signature on the first call of each step, and documents this one for calls that it did not make. */
const UNSIGNED_CALL = { google: { thought_signature: "skip_thought_signature_validator" } };
const REASONING_FIELDS = ["reasoning_details", "reasoning_content", "reasoning"];
/** Inserted between a tool's message and a user's, for servers that require an assistant message there. */
const RESULTS_RECEIVED: FittedBlock = { type: "text", text: "[Received the tool results.]" };

/**
 * Each of OpenRouter's providers has its own cache, and without an order a chat stays with one only until it has been
 * quiet for ten minutes. The account's own restrictions still hold, and so do fallbacks.
 */
const CLAUDE_PROVIDERS = ["anthropic", "amazon-bedrock", "google-vertex"];

function toPart(part: FittedPart): ChatCompletionContentPart {
  if (part.type === "text") return { type: "text", text: part.text };
  if (part.type === "image") return { type: "image_url", image_url: { url: dataUrl(part) } };
  return { type: "file", file: { filename: part.name, file_data: dataUrl(part) } };
}

function replayedReasoning(native: unknown, { reasoning }: Dialect): object {
  if (reasoning === "refused") return {};
  const own = Object.entries(isRecord(native) ? native : {}).filter(([field]) => REASONING_FIELDS.includes(field));
  // Kimi takes an empty string for a missing one.
  return { ...(reasoning === "required" && { reasoning_content: " " }), ...Object.fromEntries(own) };
}

function toMessages(history: FittedMessage[], { dialect, request, target, traits }: Attempt): Message[] {
  const messages: Message[] = [];
  /** The newest text part. Cache markers go there, since OpenRouter reads them on text parts only. */
  let markable: object | undefined;

  function mark(): void {
    if (traits.cache !== "marked" || !request.cache || !markable) return;
    Object.assign(markable, { cache_control: cacheControl(request.cache.ttl) });
  }

  function contentOf(parts: (FittedPart & FittedBlock)[]): string | ChatCompletionContentPart[] {
    // Some chat templates take only a string. With cache markers, always send parts, so the prefix never changes form.
    if (traits.cache !== "marked" && parts.every(({ type }) => type === "text")) return joinedText(parts);
    return parts.map((part) => {
      const sent = toPart(part);
      if (sent.type === "text") markable = sent;
      if (part.marked) mark();
      return sent;
    });
  }

  const textContent = (text: string, marked?: boolean) =>
    contentOf([{ type: "text", text, marked }]) as string | TextPart[];

  function addUser(blocks: FittedBlock[]): void {
    const parts: (FittedPart & FittedBlock)[] = [];
    for (const block of blocks) {
      if (block.type === "text" || block.type === "image" || block.type === "document") parts.push(block);
      if (block.type !== "result") continue;
      const content = textContent(resultText(block), block.marked);
      messages.push({ role: "tool", tool_call_id: block.callId, content });
      // A tool's message holds only text, so its media follow in a message of the user's.
      const media = block.parts.filter(({ type }) => type !== "text");
      if (media.length > 0) parts.push(textPart(`Attached to the result of ${block.callId}:`), ...media);
    }
    if (parts.length === 0) return;
    if (dialect.strictOrder && messages.at(-1)?.role === "tool") addAssistant([RESULTS_RECEIVED]);
    messages.push({ role: "user", content: contentOf(parts) });
  }

  function addAssistant(blocks: FittedBlock[]): void {
    const signsCalls = knownHost(target.provider) === "google";
    const calls = blocks
      .filter((block) => block.type === "call")
      .map(({ id, name, input, native }, index) => ({
        id,
        type: "function" as const,
        function: { name, arguments: JSON.stringify(input) },
        extra_content: native ?? (signsCalls && index === 0 ? UNSIGNED_CALL : undefined),
      }));
    const text = joinedText(blocks) || (calls.length > 0 ? undefined : EMPTY_TEXT);
    const content = text ? textContent(text) : null;
    if (blocks.some(({ marked }) => marked)) mark();
    const reasoning = replayedReasoning(blocks.find((block) => block.type === "thinking")?.native, dialect);
    messages.push({ ...reasoning, role: "assistant", content, ...(calls.length > 0 && { tool_calls: calls }) });
  }

  const system = isBlank(request.system) ? undefined : request.system.toWellFormed();
  if (system && !dialect.refusesSystemRole) messages.push({ role: "system", content: textContent(system, true) });
  const opening = system && dialect.refusesSystemRole ? [textPart(system)] : [];
  for (const [index, { role, content }] of history.entries()) {
    if (role === "user") {
      addUser(index === 0 ? [...opening, ...content] : content);
      continue;
    }
    if (index === 0) addUser(opening.length === 0 && dialect.strictOrder ? [textPart(EMPTY_TEXT)] : opening);
    addAssistant(content);
  }
  return messages;
}

const prepare: WireFormat["prepare"] = async (attempt) => {
  const { request, target, traits, dialect, maxTokens, effort } = attempt;
  const fitted = await fitHistory(request, { ref: target.ref, traits, chooseId: idChooser(attempt) });
  const tools = fitted.tools.map(asFunctionTool);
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
  // A suffix such as ":nitro" is the owner's own choice of provider.
  const routing = traits.cache === "marked" && !/[:@]/.test(target.id) && { provider: { order: CLAUDE_PROVIDERS } };
  return { path: "/chat/completions", body: { ...body, ...routing }, files: fitted.files };
};

type CallDelta = {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown } | null;
  extra_content?: unknown;
};
type ReasoningDetail = { type?: string; index?: number; text?: string; summary?: string };
type ContentPart = { type?: string; text?: unknown };

/** A piece of a streamed message, or the whole of one that was not streamed. */
type Delta = {
  /** Mistral's reasoning models send parts. */
  content?: string | ContentPart[] | null;
  refusal?: string | null;
  tool_calls?: CallDelta[] | null;
  /** DeepSeek's and llama.cpp's. */
  reasoning_content?: unknown;
  /** vLLM's, Groq's and Ollama's. */
  reasoning?: unknown;
  /** OpenRouter's, which carries Gemini's and Claude's signatures. */
  reasoning_details?: ReasoningDetail[] | null;
};

type Call = { index: number | undefined; id: string; name: string; json: string; extra?: unknown };

const stringIn = (value: unknown): string => (typeof value === "string" ? value : "");

/** Gathers a reply's deltas. The SDK's own helper requires fields that Gemini and local servers leave out. */
class StreamedMessage {
  readonly calls: Call[] = [];
  isRefusal = false;
  /** An estimate of all that was written. */
  tokens = 0;
  readonly #details: ReasoningDetail[] = [];
  readonly #reasoning = { reasoning_content: "", reasoning: "" };

  constructor(private readonly text: ReasoningFilter) {}

  add(delta: Delta): void {
    this.isRefusal ||= Boolean(delta.refusal);
    const [named, plain] = [stringIn(delta.reasoning_content), stringIn(delta.reasoning)];
    this.#reasoning.reasoning_content += named;
    this.#reasoning.reasoning += plain;
    if (named || plain) this.#noteReasoning(named || plain);
    for (const piece of delta.reasoning_details ?? []) this.#addDetail(piece);
    for (const piece of delta.tool_calls ?? []) this.#addCall(piece);
    const parts = Array.isArray(delta.content) ? delta.content : [{ text: delta.content }];
    for (const part of parts) {
      if (/think|reason/.test(part.type ?? "")) {
        this.#noteReasoning(JSON.stringify(part));
      } else {
        this.tokens += textTokens(stringIn(part.text));
        this.text.push(stringIn(part.text));
      }
    }
  }

  /** The reasoning to send back, under the name that the server gave it. */
  get reasoning(): object | undefined {
    if (this.#details.length > 0) return { reasoning_details: this.#details };
    const written = Object.entries(this.#reasoning).find(([, text]) => text);
    return written && Object.fromEntries([written]);
  }

  #noteReasoning(written: string): void {
    this.tokens += textTokens(written);
    this.text.noteSeparateReasoning();
  }

  #addCall({ index, id, function: part, extra_content }: CallDelta): void {
    let call = this.calls.findLast((known) => known.index === index);
    // Gemini sends each call whole, with no index or the same one, and at times with no id.
    if (!call || (part?.name && call.name && (id ? id !== call.id : call.json !== ""))) {
      call = { index, id: "", name: "", json: "" };
      this.calls.push(call);
    }
    const given = part?.arguments;
    const json = isRecord(given) || Array.isArray(given) ? JSON.stringify(given) : stringIn(given);
    call.id ||= String(id ?? "");
    call.name ||= part?.name ?? "";
    // Some servers open a call with an empty object, and then stream the real one.
    call.json = call.json === "{}" && json.startsWith("{") ? json : call.json + json;
    call.extra ??= extra_content;
    this.tokens += textTokens(json);
  }

  #addDetail(piece: ReasoningDetail): void {
    const last = this.#details.at(-1);
    const field = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : undefined;
    if (field && last && last.type === piece.type && last.index === piece.index) {
      Object.assign(last, piece, { [field]: (last[field] ?? "") + (piece[field] ?? "") });
    } else {
      this.#details.push({ ...piece });
    }
  }
}

type Choice = { delta?: Delta | null; message?: Delta | null; finish_reason?: string | null; usage?: Counts | null };
type Chunk = { choices?: Choice[] | null; usage?: Counts | null; x_groq?: { usage?: Counts } };

/** Servers spell their reasons in many ways. One that is not here, such as `eos`, is an ordinary end. */
const STOP_REASONS: [RegExp, StopReason | "broken" | "unreadable call"][] = [
  [/malformed/i, "unreadable call"],
  [/content.?filter|refus|safety|prohibited|blocklist|recitation|sensitive|guardrail/i, "refusal"],
  [/length|max.?(\w+.)?tokens|token.?limit|context.?window/i, "length"],
  [/error|abort|cancel|insufficient|timeout/i, "broken"],
];

const readReply: WireFormat["readReply"] = async (events, attempt, { text, onUsage }) => {
  const message = new StreamedMessage(text);
  let reason: string | undefined;
  let counts: Counts | undefined;
  let isClosed = false;
  for await (const event of events) {
    if (event.kind === "done") {
      isClosed = true;
      continue;
    }
    const chunk: Chunk = event.data;
    const choice = chunk.choices?.[0];
    const before = message.tokens;
    message.add((event.kind === "whole" ? choice?.message : choice?.delta) ?? {});
    reason = choice?.finish_reason || reason;
    const counted = chunk.usage ?? choice?.usage ?? chunk.x_groq?.usage;
    counts = counted ?? counts;
    // Some servers send usage in every chunk, so usage marks the end only if it comes after the last text.
    const closesStream = Boolean(counted) && before > 0 && message.tokens === before;
    isClosed = event.kind === "whole" ? Boolean(choice) : closesStream;
    onUsage(readUsage(counts, attempt, message.tokens));
  }

  const { request, target, maxTokens } = attempt;
  const said = STOP_REASONS.find(([pattern]) => pattern.test(reason ?? ""))?.[1] ?? "end";
  if (said === "broken" || (!reason && !isClosed)) throw classify(target, "broken");

  const model = target.ref;
  const figures = finalUsage(counts, attempt, message.tokens);
  const calls = message.calls.map(
    ({ id, name, json, extra }): ToolCall => ({
      type: "call",
      id,
      name,
      writtenBy: model,
      ...readArguments(json),
      ...(extra ? { native: { model, data: extra } } : {}),
    }),
  );
  if (said === "unreadable call" && calls.length === 0) {
    const call = unreadableCall(request);
    if (!call) throw classify(target, "broken");
    calls.push(call);
  }

  // A server may give no reason, or "tool_calls", for a reply that it cut at the limit.
  const ranOut = figures.usage.output >= maxTokens && (!reason || calls.some(({ inputError }) => inputError));
  const stated = said === "unreadable call" ? "end" : said;
  const ending = message.isRefusal ? "refusal" : stated === "end" && ranOut ? "length" : stated;

  const answer = text.end();
  const written: AssistantBlock[] = [{ type: "text", text: answer }, ...calls];
  const { reasoning } = message;
  // Reasoning is kept only beside tool calls, since servers need it back nowhere else.
  if (reasoning && ending === "end" && calls.length > 0) {
    const visible = answer.length + sum(message.calls, ({ json }) => json.length);
    const tokens = reasoningTokens(counts) ?? hiddenTokens(figures.usage.output, visible);
    written.unshift({ type: "thinking", native: { model, data: reasoning }, tokens });
  }
  return { ...finishReply(written, ending, request), ...figures };
};

export const completions: WireFormat = { prepare, readReply };

// Reads a Chat Completions stream. The SDK's own helper requires fields that Gemini and local servers leave out.
import { sum } from "../../../common/compute.js";
import { isRecord } from "../../../common/json.js";
import type { AssistantBlock, ToolCall } from "../../context/messages.js";
import { textTokens } from "../../context/tokens.js";
import { classify } from "../failure.js";
import type { ModelReply } from "../port.js";
import type { ReasoningFilter } from "../reasoning-tags.js";
import { finishReply, hiddenTokens, readArguments, type StopReason } from "../reply.js";
import type { Attempt } from "./dialect.js";
import { type Counts, finalUsage, readUsage, reasoningTokens } from "./usage.js";
import { type Listeners, type ServerEvent, unreadableCall } from "./wire.js";

type CallDelta = {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown } | null;
  extra_content?: unknown;
};
type ReasoningDetail = { type?: string; index?: number; text?: string; summary?: string };
type ContentPart = { type?: string; text?: unknown };

/** A piece of a streamed message, or the whole of one that was not streamed. */
export type Delta = {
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

export class StreamedMessage {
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

export async function readReply(
  events: AsyncIterable<ServerEvent>,
  attempt: Attempt,
  { text, onUsage }: Listeners,
): Promise<ModelReply> {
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
}

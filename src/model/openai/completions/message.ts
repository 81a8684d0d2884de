// The SDK's own stream helper insists on fields that Gemini and local servers leave out, so deltas are gathered here.
import { isRecord } from "../../../../common/json.js";
import { textTokens } from "../../../context/tokens.js";
import type { ReasoningFilter } from "../../reasoning-tags.js";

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

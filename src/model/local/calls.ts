import { memoized } from "../../../common/compute.js";
import { type Message, type Part, textOf, textPart } from "../../context/messages.js";
import { type CachedUpTo, type ModelRequest, type ModelTraits, promptSize, type Usage } from "../../context/request.js";
import { textTokens } from "../../context/tokens.js";
import { RejectedError } from "../errors.js";
import { classify } from "../failure.js";
import type { CallOptions, ModelReply } from "../port.js";
import type { Route, Target } from "../route.js";
import { readInSlices } from "./slices.js";

/** A server may keep a few tokens of its window to itself. */
const WINDOW_SLACK_TOKENS = 8;

/** Chat templates separate turns with these tokens. A local server obeys them even inside a user's text. */
const CONTROL_TOKEN = /[<[](?=[|｜][\w▁]{1,30}[|｜]?>|\w{1,30}\|>|(?:start|end)_of_turn>|\/?(?:INST|SYSTEM_PROMPT)\])/g;

const asText = memoized((part: Part) =>
  part.type === "text" ? textPart(part.text.replace(CONTROL_TOKEN, "$&\u200b")) : part,
);

function withoutControlTokens(message: Message): Message {
  if (message.role === "assistant") return message;
  const content = message.content.map((block) =>
    block.type === "result" ? { ...block, parts: block.parts.map(asText) } : asText(block),
  );
  return { role: "user", content };
}

/** Some builds repeat the prefill before they go on, and others do not. */
function withPrefill(reply: ModelReply, prefill: string | undefined): ModelReply {
  const first = reply.content.find((block) => block.type === "text");
  if (!prefill || first?.text.startsWith(prefill.trim())) return reply;
  const rest = reply.content.filter((block) => block !== first);
  return { ...reply, content: [{ type: "text", text: prefill + (first?.text ?? "") }, ...rest] };
}

/** Wraps `sendOnce` with timeouts that follow the server's speed, prompt loading in slices, and prefill. */
export function localCalls(
  target: Target,
  traits: () => ModelTraits,
  sendOnce: Route["complete"],
  afterAbort?: Route["aborted"],
): Route["complete"] {
  const speed = new Speed();
  const { timeoutSeconds } = target.provider.settings;

  async function send(request: ModelRequest, options: CallOptions): Promise<ModelReply> {
    const silence = new AbortController();
    const silenceMs = timeoutSeconds ? timeoutSeconds * 1000 : speed.silenceMs(request);
    const timer = setTimeout(() => {
      speed.noteTimeout(request);
      silence.abort(classify(target, "silent"));
    }, silenceMs);
    const chunkTimes: number[] = [];
    try {
      return await sendOnce(request, {
        signal: AbortSignal.any([options.signal, silence.signal]),
        onText: options.onText,
        onUsage(usage) {
          timer.refresh();
          chunkTimes.push(performance.now());
          options.onUsage?.(usage);
        },
      });
    } finally {
      clearTimeout(timer);
      speed.noteStream(chunkTimes.length, (chunkTimes.at(-1) ?? 0) - (chunkTimes[0] ?? 0));
    }
  }

  /** Stops at `maxTextTokens`, since a small model can go on writing for a quarter of an hour on a CPU. */
  async function sendBounded(request: ModelRequest, options: CallOptions): Promise<ModelReply> {
    const { maxTextTokens = Number.POSITIVE_INFINITY, prefill = "" } = request;
    const tooLong = new AbortController();
    let text = "";
    let usage: Usage | undefined;
    try {
      return await send(request, {
        signal: AbortSignal.any([options.signal, tooLong.signal]),
        onText(delta) {
          text += delta;
          options.onText?.(delta);
        },
        onUsage(used) {
          usage = used;
          options.onUsage?.(used);
          if (request.maxTextTokens && textTokens(prefill + text) > maxTextTokens) tooLong.abort();
        },
      });
    } catch (error) {
      if (!tooLong.signal.aborted || options.signal.aborted || !usage) throw error;
      await afterAbort?.();
      return { content: [{ type: "text", text: text.toWellFormed() }], stop: "length", usage, measured: false };
    }
  }

  /** Loads the prompt, and then the prefill, into the server's KV cache in short steps. */
  async function preload(request: ModelRequest, from: CachedUpTo, { signal }: CallOptions): Promise<void> {
    const { prefill } = request;
    const read = (part: Partial<ModelRequest>) => send({ ...request, ...part, maxTokens: 1 }, { signal });
    await readInSlices(request.messages, from, (messages) => read({ messages, prefill: undefined }));
    if (!prefill) return;
    const written: Message = { role: "user", content: [{ type: "text", text: prefill }] };
    await readInSlices([written], { message: 0, block: 0, tokens: 0 }, ([start]) =>
      read({ prefill: textOf(start?.content ?? []) }),
    );
  }

  return async function complete({ sliceFrom, prefill: given, ...asked }, options): Promise<ModelReply> {
    const prefill = traits().takesPrefill ? given : undefined;
    const request = { ...asked, messages: asked.messages.map(withoutControlTokens), prefill };
    let reply: ModelReply;
    try {
      if (sliceFrom) await preload(request, sliceFrom, options);
      reply = withPrefill(await sendBounded(request, options), prefill);
    } catch (error) {
      if (!prefill || !(error instanceof RejectedError)) throw error;
      reply = await sendBounded({ ...request, prefill: undefined }, options);
    }
    if (reply.stop !== "length" && reply.stop !== "window") return reply;
    const isFull = promptSize(reply.usage) + reply.usage.output >= traits().window - WINDOW_SLACK_TOKENS;
    // If the model's own long answer filled the window, shrinking the prompt would not help.
    const hasRambled = textTokens(textOf(reply.content)) > (request.maxTextTokens ?? Number.POSITIVE_INFINITY) / 2;
    return { ...reply, stop: (isFull || reply.stop === "window") && !hasRambled ? "window" : "length" };
  };
}

/** Used until a reply has been timed. */
const ASSUMED_TOKENS_PER_SECOND = 10;
/** Includes the time to load the model. */
const SHORTEST_SILENCE_MS = 120_000;
const LONGEST_SILENCE_MS = 6 * 3_600_000;
/** A shorter reply says little about the speed. */
const LEAST_CHUNKS = 8;

/** Works out how long a local server may be silent. A CPU can need minutes for what a GPU does in a second. */
export class Speed {
  #tokensPerSecond = ASSUMED_TOKENS_PER_SECOND;

  /** A chunk holds one token or more. `ms` runs from the first to the last. */
  noteStream(chunks: number, ms: number): void {
    if (chunks >= LEAST_CHUNKS && ms > 0) this.#tokensPerSecond = ((chunks - 1) * 1000) / ms;
  }

  /** The server may only have been slower than measured, so the next attempt gets twice as long. */
  noteTimeout(request: ModelRequest): void {
    this.#tokensPerSecond = ((request.promptTokens + request.maxTokens) * 1000) / (2 * this.silenceMs(request));
  }

  /**
   * A model reads at least as fast as it writes. The whole prompt is counted, since the server may have lost its
   * cache, and so is the longest reply, since some servers hold a tool call back until it is complete.
   */
  silenceMs({ promptTokens, maxTokens }: Pick<ModelRequest, "promptTokens" | "maxTokens">): number {
    const needed = ((promptTokens + maxTokens) * 1000) / this.#tokensPerSecond;
    return Math.ceil(Math.min(LONGEST_SILENCE_MS, Math.max(SHORTEST_SILENCE_MS, needed)));
  }
}

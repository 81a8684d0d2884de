// A rule-based stand-in, so that the queue, Redis, the flush and compaction can be tried without a key.

import { type AssistantBlock, type Part, type ToolResult, textOf } from "../../context/messages.js";
import { OverflowError } from "../errors.js";
import type { Model, Models } from "../port.js";
import { uncachedUsage } from "../reply.js";
import { DEFAULT_TRAITS } from "../route.js";
import { replyTo } from "./reply.js";

export { sampleConversation } from "./sample.js";

const OFFLINE_MODEL = "offline/stand-in";
const WINDOW = 16_000;

export const OFFLINE_GREETING = `besom is in offline mode. Replies come from a few fixed rules, not from a language model.
The queue, Redis, the memory flush and compaction are real.
To connect a model, set ANTHROPIC_API_KEY or run \`besom init\`.

Try these, in order:
  /sample    load a long sample conversation
  /status    see how full the context is
  /compact   save notes, then summarise the older part
  /summary   read the summary
  /memory    read the notes
  recall door code    find something that was said at the start`;

/** Having no tokenizer, it takes four bytes for a token. */
const tokensIn = (text: string): number => Math.ceil(Buffer.byteLength(text) / 4);

function written(block: Part | ToolResult | AssistantBlock): string {
  if (block.type === "result") return textOf(block.parts);
  if (block.type === "call") return block.name + JSON.stringify(block.input);
  return block.type === "text" ? block.text : "";
}

const model: Model = {
  ref: OFFLINE_MODEL,
  traits: { ...DEFAULT_TRAITS, window: WINDOW, maxOutput: 2000 },
  prices: () => undefined,
  check: async () => {},
  providerModels: async () => [],
  async complete(request, { signal, onText }) {
    signal.throwIfAborted();
    const conversation = request.messages.flatMap(({ content }) => content.map(written)).join("");
    const input = tokensIn(request.system + JSON.stringify(request.tools) + conversation);
    if (input > WINDOW) throw new OverflowError(`The request has ${input} tokens, and the window is ${WINDOW}.`);
    const content = request.maxTokens > 0 ? replyTo(request) : [];
    if (textOf(content)) onText?.(textOf(content));
    const output = tokensIn(content.map(written).join(""));
    const stop = content.some(({ type }) => type === "call") ? "tools" : "end";
    return { content, stop, usage: uncachedUsage(input, output), measured: true };
  },
};

/** Answers to every name, since the settings name a real model by default. */
export const offlineModels = (): Models => ({ get: async () => model, list: () => [{ ref: OFFLINE_MODEL }] });

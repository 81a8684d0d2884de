import type {
  BetaContentBlock,
  BetaMessage,
  BetaTextBlock,
  BetaUsage,
} from "@anthropic-ai/sdk/resources/beta/messages/messages";
import type { AssistantBlock } from "../../context/messages.js";
import { type ModelRequest, promptSize, type Usage } from "../../context/request.js";
import { classify } from "../failure.js";
import { isBlank } from "../history.js";
import type { ModelReply } from "../port.js";
import { correctShortCount, finishReply, hiddenTokens, readArguments, type StopReason, tokenCount } from "../reply.js";
import type { Target } from "../route.js";
import { sourcesList } from "./search.js";
import { updateIn, updateText } from "./updates.js";

/** Any other reason, known or new, is an ordinary end. */
const STOP_REASONS = new Map<string | null, StopReason | "again">([
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "window"],
  ["pause_turn", "pause"],
  ["refusal", "refusal"],
  ["schema_enforcement_failed", "again"],
  ["server_timeout", "again"],
]);

/** A refusal that comes before any output is billed only in these categories. */
const BILLED_REFUSALS = ["bio", "frontier_llm", "reasoning_extraction"];

const isThinking = ({ type }: BetaContentBlock) => type === "thinking" || type === "redacted_thinking";

export function readUsage(usage: Partial<BetaUsage> | undefined, request: ModelRequest): Usage {
  const written = tokenCount(usage?.cache_creation_input_tokens);
  const asked1h = request.cache?.ttl === "1h" ? written : 0;
  const cacheWrite1h = Math.min(written, usage?.cache_creation?.ephemeral_1h_input_tokens ?? asked1h);
  const webSearches = tokenCount(usage?.server_tool_use?.web_search_requests);
  return {
    input: tokenCount(usage?.input_tokens),
    cacheRead: tokenCount(usage?.cache_read_input_tokens),
    cacheWrite5m: written - cacheWrite1h,
    cacheWrite1h,
    output: tokenCount(usage?.output_tokens),
    ...(webSearches > 0 && { webSearches }),
  };
}

function tokensPerThought({ content, usage }: BetaMessage): number {
  const visible = content.map((block) =>
    "text" in block ? block.text : "input" in block ? JSON.stringify(argumentsOf(block).input) : "",
  );
  const total =
    usage?.output_tokens_details?.thinking_tokens ??
    hiddenTokens(tokenCount(usage?.output_tokens), visible.join("").length);
  return Math.ceil(total / content.filter(isThinking).length);
}

/** The API breaks prose at every citation. It becomes one text, and the pieces are kept for the model that wrote them. */
function joinText(run: BetaTextBlock[], after: string, model: string): AssistantBlock {
  const text = run.map((block) => block.text).join("") + after;
  if (run.length === 1 && !run[0]?.citations?.length && !after) return { type: "text", text };
  const data = run
    .filter((block) => !isBlank(block.text))
    .map(({ text, citations }) => ({ type: "text", text, ...(citations?.length && { citations }) }));
  return data.length > 0 ? { type: "text", text, native: { model, data } } : { type: "text", text };
}

/** A streamed tool input is still JSON text. One that was not streamed is already an object. */
const argumentsOf = ({ input }: { input: unknown }) =>
  readArguments(typeof input === "string" ? input : JSON.stringify(input ?? {}));

function readContent(message: BetaMessage, model: string, showsUpdates: boolean): AssistantBlock[] {
  const texts = message.content.filter((block) => block.type === "text");
  const content: AssistantBlock[] = [];
  let run: BetaTextBlock[] = [];
  for (const [index, block] of message.content.entries()) {
    if (block.type === "text") {
      run.push(block);
      if (message.content[index + 1]?.type === "text") continue;
      content.push(joinText(run, block === texts.at(-1) ? sourcesList(texts) : "", model));
      run = [];
    } else if (block.type === "tool_use") {
      content.push({ type: "call", id: block.id ?? "", name: block.name, ...argumentsOf(block) });
    } else if (isThinking(block)) {
      content.push({ type: "thinking", native: { model, data: block }, tokens: tokensPerThought(message) });
      const update = showsUpdates && updateIn(block);
      if (update) content.push(updateText(update, model));
    } else {
      const data = "input" in block ? { ...block, input: argumentsOf(block).input } : block;
      content.push({ type: "native", native: { model, data } });
    }
  }
  return content;
}

export function readReply(
  message: BetaMessage,
  request: ModelRequest,
  target: Target,
  showsUpdates: boolean,
): ModelReply {
  const ending = STOP_REASONS.get(message.stop_reason) ?? "end";
  if (ending === "again") throw classify(target, "broken");

  // A search that was cut short is no more fit to run than a tool call that was.
  const unfinished = (ending === "length" || ending === "window") && message.content.at(-1)?.type === "server_tool_use";
  const whole = unfinished ? { ...message, content: message.content.slice(0, -1) } : message;
  const written = readContent(whole, target.ref, showsUpdates);
  const usage = readUsage(message.usage, request);
  const isShort = !target.provider.official && correctShortCount(usage, request, "by-estimate");
  const category = message.stop_details?.type === "refusal" && message.stop_details.category;
  const isUnbilled = ending === "refusal" && written.length === 0 && !BILLED_REFUSALS.includes(category || "");
  const searched = usage.webSearches !== undefined || written.some(({ type }) => type === "native");

  const cleared = { toolUses: 0, tokens: 0 };
  for (const edit of message.context_management?.applied_edits ?? []) {
    if (edit.type !== "clear_tool_uses_20250919") continue;
    cleared.toolUses += edit.cleared_tool_uses;
    cleared.tokens += edit.cleared_input_tokens;
  }
  return {
    ...finishReply(written, ending, request),
    usage,
    measured: promptSize(usage) > 0 && !searched && !isShort,
    ...(isUnbilled && { dollars: 0 }),
    ...(cleared.toolUses > 0 && { cleared }),
  };
}

import { sum } from "../../../../common/compute.js";
import type { AssistantBlock, ToolCall } from "../../../context/messages.js";
import { classify } from "../../failure.js";
import type { ModelReply } from "../../port.js";
import { type Ending, hiddenTokens, readArguments, settle } from "../../reply.js";
import type { ServerEvent } from "../events.js";
import type { Exchange, Listeners } from "../protocol.js";
import { unreadableCall } from "../unreadable-call.js";
import { type Counts, finalUsage, readUsage, reasoningTokens } from "../usage.js";
import { type Delta, StreamedMessage } from "./message.js";

type Choice = { delta?: Delta | null; message?: Delta | null; finish_reason?: string | null; usage?: Counts | null };
type Chunk = { choices?: Choice[] | null; usage?: Counts | null; x_groq?: { usage?: Counts } };

/** Servers spell their reasons in many ways. One that is not here, such as `eos`, is an ordinary end. */
const ENDINGS: [RegExp, Ending | "broken" | "unreadable call"][] = [
  [/malformed/i, "unreadable call"],
  [/content.?filter|refus|safety|prohibited|blocklist|recitation|sensitive|guardrail/i, "refusal"],
  [/length|max.?(\w+.)?tokens|token.?limit|context.?window/i, "length"],
  [/error|abort|cancel|insufficient|timeout/i, "broken"],
];

export async function readReply(
  events: AsyncIterable<ServerEvent>,
  exchange: Exchange,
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
    // Some servers count in every chunk, so only counts that follow the last of the text show that it is whole.
    const closesStream = Boolean(counted) && before > 0 && message.tokens === before;
    isClosed = event.kind === "whole" ? Boolean(choice) : closesStream;
    onUsage(readUsage(counts, exchange, message.tokens));
  }

  const { request, target, maxTokens } = exchange;
  const said = ENDINGS.find(([pattern]) => pattern.test(reason ?? ""))?.[1] ?? "end";
  if (said === "broken" || (!reason && !isClosed)) throw classify(target, "broken");

  const model = target.ref;
  const figures = finalUsage(counts, exchange, message.tokens);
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
  // Servers want their reasoning back only beside the calls that it led to.
  if (reasoning && ending === "end" && calls.length > 0) {
    const visible = answer.length + sum(message.calls, ({ json }) => json.length);
    const tokens = reasoningTokens(counts) ?? hiddenTokens(figures.usage.output, visible);
    written.unshift({ type: "thinking", native: { model, data: reasoning }, tokens });
  }
  return { ...settle(written, ending, request), ...figures };
}

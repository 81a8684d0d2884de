// Calls Ollama's own chat API: the only one that can set the window and refuse a prompt that is too long.

import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { isRecord } from "../../../common/json.js";
import { within } from "../../../common/wait.js";
import type { AssistantBlock } from "../../context/messages.js";
import type { ModelRequest, ModelTraits } from "../../context/request.js";
import { textTokens } from "../../context/tokens.js";
import { callAbortably, classify, type Failure } from "../failure.js";
import { asFunctionTool, type FittedBlock, type FittedMessage, fitHistory, isBlank, joinedText } from "../history.js";
import { localCalls } from "../local/calls.js";
import { callServer, serverAddress } from "../local/server.js";
import type { CallOptions, ModelReply } from "../port.js";
import { type ReasoningFilter, reasoningFilters } from "../reasoning-tags.js";
import { finishReply, tokenCount, uncachedUsage } from "../reply.js";
import { DEFAULT_TRAITS, type Route, type Target, withSettings } from "../route.js";
import { fetchModelInfo, load, type ModelInfo, pulledModels, toErrorResponse } from "./model-info.js";

type Call = { id?: string; function: { name: string; arguments: unknown } };
type ChatMessage = {
  role: string;
  content: string;
  thinking?: unknown;
  images?: string[];
  tool_calls?: Call[];
  tool_name?: string;
  tool_call_id?: string;
};
type Chunk = {
  error?: string;
  message?: { content?: string; thinking?: string; tool_calls?: Call[] };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
};

function contentOf(blocks: FittedBlock[]): Pick<ChatMessage, "content" | "images"> {
  const images = blocks.flatMap((block) => (block.type === "image" ? block.data : []));
  return { content: joinedText(blocks), ...(images.length > 0 && { images }) };
}

function toMessages(fitted: FittedMessage[]): ChatMessage[] {
  const toolNames = new Map<string, string>();
  return fitted.flatMap(({ role, content: blocks }): ChatMessage[] => {
    if (role === "assistant") {
      const calls = blocks.filter((block) => block.type === "call");
      for (const { id, name } of calls) toolNames.set(id, name);
      const thought = blocks.find((block) => block.type === "thinking")?.native;
      const tool_calls = calls.map(({ id, name, input }) => ({ id, function: { name, arguments: input } }));
      const thinking = isRecord(thought) ? thought.thinking : undefined;
      return [{ role, ...contentOf(blocks), thinking, ...(calls.length > 0 && { tool_calls }) }];
    }
    const results = blocks
      .filter((block) => block.type === "result")
      .map(({ callId, parts, isError }) => {
        const { content, images } = contentOf(parts);
        const said = isError ? `Error: ${content}` : content;
        return { role: "tool", tool_call_id: callId, tool_name: toolNames.get(callId), content: said, images };
      });
    return results.length < blocks.length ? [...results, { role, ...contentOf(blocks) }] : results;
  });
}

function thinkOption({ effort }: ModelRequest, { thinking }: ModelInfo): boolean | string | undefined {
  if (!effort || thinking === "none") return undefined;
  if (thinking === "switch") return effort !== "off";
  return effort === "off" ? "low" : effort;
}

async function prepare(request: ModelRequest, { id, ref }: Target, traits: ModelTraits, info: ModelInfo) {
  const fitted = await fitHistory(request, { ref, traits });
  const system = isBlank(request.system) ? [] : [{ role: "system", content: request.system.toWellFormed() }];
  const tools = fitted.tools.map(asFunctionTool);
  const body = {
    model: id,
    messages: [...system, ...toMessages(fitted.messages)],
    ...(tools.length > 0 && { tools }),
    think: thinkOption(request, info),
    stream: true,
    truncate: false,
    shift: false,
    options: { num_ctx: traits.window, num_predict: Math.min(request.maxTokens, traits.maxOutput) },
  };
  return { body, files: fitted.files };
}

async function readReply(
  body: ReadableStream<Uint8Array>,
  request: ModelRequest,
  target: Target,
  filter: ReasoningFilter,
  onUsage: CallOptions["onUsage"],
): Promise<ModelReply> {
  const calls: AssistantBlock[] = [];
  let thinking = "";
  let output = 0;
  let last: Chunk | undefined;
  for await (const line of createInterface({ input: Readable.fromWeb(body) })) {
    last = JSON.parse(line) as Chunk;
    if (last.error) throw classify(target, toErrorResponse(undefined, last));
    const { content = "", thinking: thought, tool_calls = [] } = last.message ?? {};
    if (thought) filter.noteSeparateReasoning();
    thinking += thought ?? "";
    filter.push(content);
    for (const { id = "", function: call } of tool_calls) {
      calls.push({ type: "call", id, name: call.name, input: isRecord(call.arguments) ? call.arguments : {} });
    }
    output += textTokens(content + (thought ?? ""));
    onUsage?.(uncachedUsage(request.promptTokens, output));
  }
  if (!last?.done) throw classify(target, "broken");

  const written: AssistantBlock[] = [{ type: "text", text: filter.end() }, ...calls];
  // Templates show earlier reasoning only beside the calls that it led to.
  if (thinking && calls.length > 0) {
    const native = { model: target.ref, data: { thinking } };
    written.unshift({ type: "thinking", native, tokens: textTokens(thinking) });
  }
  // Ollama counts the whole prompt, and does not say how much of it came from its cache.
  const counted = tokenCount(last.prompt_eval_count);
  return {
    ...finishReply(written, last.done_reason === "length" ? "length" : "end", request),
    usage: uncachedUsage(counted || request.promptTokens, tokenCount(last.eval_count) || output),
    measured: counted > 0,
  };
}

/** Opening waits this long for the model to load. After that, the first message waits for it. */
const OPEN_WAIT_MS = 5000;

function traitsOf(target: Target, info: ModelInfo | undefined): ModelTraits {
  const { window = DEFAULT_TRAITS.window, tools = true, images = false, takesPrefill, isRemote } = info ?? {};
  return {
    ...withSettings(target, { ...DEFAULT_TRAITS, window, tools, images }),
    ...(info && { window }),
    documents: false,
    ...(!isRemote && { cache: "automatic", localServer: serverAddress(target), takesPrefill }),
  };
}

export async function openOllama(target: Target): Promise<Route> {
  const newFilter = reasoningFilters(target.id);
  let info: ModelInfo | undefined;
  let learning: Promise<ModelInfo> | undefined;
  const traits = () => traitsOf(target, info);

  /** Any error with no known cause is reported as `failure`. */
  const failingAs = <Result>(failure: Failure, signal: AbortSignal, work: (own: AbortSignal) => Promise<Result>) =>
    callAbortably(signal, work, () => {
      throw classify(target, failure);
    });

  /** The server is asked once, and again after a failure: the model may have been pulled or replaced since. */
  function learn(): Promise<ModelInfo> {
    learning ??= fetchModelInfo(target).then(
      (learnt) => (info = learnt),
      (error: unknown) => {
        learning = undefined;
        throw error;
      },
    );
    return learning;
  }

  const send: Route["complete"] = async (request, { signal, onText, onUsage }) => {
    const known = await failingAs("unreachable", signal, learn);
    const { body, files } = await prepare(request, target, traits(), known);
    try {
      return await failingAs("unreachable", signal, async (own) => {
        const response = await callServer(target, "/api/chat", { body, signal: own });
        if (!response.ok || !response.body) {
          const refusal = toErrorResponse(response.status, await response.json().catch(() => undefined));
          throw classify(target, { ...refusal, headers: response.headers }, files);
        }
        const stream = response.body;
        return failingAs("broken", own, () => readReply(stream, request, target, newFilter(onText), onUsage));
      });
    } catch (error) {
      if (!signal.aborted) learning = undefined;
      throw error;
    }
  };

  await within(OPEN_WAIT_MS, learn()).catch(() => {});
  return {
    get traits() {
      return traits();
    },
    complete: localCalls(target, traits, send),
    async refresh(signal) {
      await failingAs("unreachable", signal, learn);
    },
    // Loading is what shows whether the model fits the machine's memory.
    check: (signal) =>
      failingAs("unreachable", signal, async () => {
        const { window, isRemote } = await learn();
        if (!isRemote) await load(target, window);
      }),
    providerModels: (signal) => failingAs("unreachable", signal, () => pulledModels(target)),
  };
}

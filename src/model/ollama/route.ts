import { within } from "../../../common/wait.js";
import type { ModelTraits } from "../../context/request.js";
import { callAbortably, classify, type Failure } from "../failure.js";
import { localCalls } from "../local/calls.js";
import { callServer, serverAddress } from "../local/server.js";
import { reasoningFilters } from "../reasoning-tags.js";
import { DEFAULT_TRAITS, type Route, type Target, withSettings } from "../route.js";
import { prepare, readReply } from "./chat.js";
import { fetchModelInfo, load, type ModelInfo, pulledModels, toErrorResponse } from "./model-info.js";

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

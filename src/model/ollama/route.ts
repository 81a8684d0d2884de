import { within } from "../../../common/wait.js";
import type { ModelTraits } from "../../context/request.js";
import { attempt, classify } from "../failure.js";
import { localCalls } from "../local/calls.js";
import { callServer, serverAddress } from "../local/http.js";
import { reasoningFilters } from "../reasoning-tags.js";
import { MODEST, type Route, type Target, withSettings } from "../route.js";
import { prepare, readReply } from "./chat.js";
import { type Facts, learnFacts, load, pulledModels, refusalOf } from "./model-info.js";

/** A model that takes longer to load is waited for at the first message. */
const OPENING_PATIENCE_MS = 5000;

function traitsOf(target: Target, facts: Facts | undefined): ModelTraits {
  const { window = MODEST.window, tools = true, images = false, takesPrefill, isRemote } = facts ?? {};
  return {
    ...withSettings(target, { ...MODEST, window, tools, images }),
    ...(facts && { window }),
    documents: false,
    ...(!isRemote && { cache: "automatic", localServer: serverAddress(target), takesPrefill }),
  };
}

export async function openOllama(target: Target): Promise<Route> {
  const newFilter = reasoningFilters(target.id);
  let facts: Facts | undefined;
  let learning: Promise<Facts> | undefined;
  const traits = () => traitsOf(target, facts);

  const reaching = <Result>(signal: AbortSignal, work: (own: AbortSignal) => Promise<Result>) =>
    attempt(signal, work, () => {
      throw classify(target, "unreachable");
    });

  /** The server is asked once, and again after a failure: the model may have been pulled or replaced since. */
  function learn(): Promise<Facts> {
    learning ??= learnFacts(target).then(
      (learnt) => (facts = learnt),
      (error: unknown) => {
        learning = undefined;
        throw error;
      },
    );
    return learning;
  }

  const send: Route["complete"] = async (request, { signal, onText, onUsage }) => {
    const known = await reaching(signal, learn);
    const { body, files } = await prepare(request, target, traits(), known);
    try {
      return await reaching(signal, async (own) => {
        const response = await callServer(target, "/api/chat", { body, signal: own });
        if (!response.ok || !response.body) {
          const refusal = refusalOf(response.status, await response.json().catch(() => undefined));
          throw classify(target, { ...refusal, headers: response.headers }, files);
        }
        const stream = response.body;
        return attempt(
          own,
          () => readReply(stream, request, target, newFilter(onText), onUsage),
          () => {
            throw classify(target, "broken");
          },
        );
      });
    } catch (error) {
      if (!signal.aborted) learning = undefined;
      throw error;
    }
  };

  await within(OPENING_PATIENCE_MS, learn()).catch(() => {});
  return {
    get traits() {
      return traits();
    },
    complete: localCalls(target, traits, send),
    async refresh(signal) {
      await reaching(signal, learn);
    },
    // Loading is what shows whether the model fits the machine's memory.
    check: (signal) =>
      reaching(signal, async () => {
        const { window, isRemote } = await learn();
        if (!isRemote) await load(target, window);
      }),
    providerModels: (signal) => reaching(signal, () => pulledModels(target)),
  };
}

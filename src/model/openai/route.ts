// OpenAI, Gemini, OpenRouter, llama.cpp and any other server that speaks Chat Completions.
import { attempt, classify, isConclusive } from "../failure.js";
import type { ModelTraits } from "../port.js";
import {
  blameWindow,
  CHECK_TIMEOUT_MS,
  MODEST,
  padded,
  type Route,
  replyRoom,
  type Target,
  warnOfAssumedWindow,
  withSettings,
} from "../route.js";
import { connect, describe } from "./client.js";
import { readReply } from "./reply.js";
import { prepare } from "./request.js";

/** What is assumed of a chat model at one of the large hosts. */
const HOSTED: ModelTraits = { ...MODEST, window: 128_000, maxOutput: 16_384, images: true, cache: "automatic" };

const ASSUMED = new Map<string, ModelTraits>([
  ["openai", { ...HOSTED, documents: true }],
  ["google", HOSTED],
  ["openrouter", HOSTED],
]);

export async function openCompletions(target: Target): Promise<Route> {
  const { name, official } = target.provider;
  const client = connect(target);
  const assumed = ASSUMED.get(name) ?? MODEST;
  // Claude caches only at markers, which this API has no place for.
  const traits = withSettings(target, target.id.includes("claude") ? { ...assumed, cache: "none" } : assumed);
  if (!target.described?.contextWindow) warnOfAssumedWindow(target, traits.window);
  const knowsItsModels = official && ["openai", "google"].includes(name);

  return {
    traits,

    async complete(request, options) {
      const room = replyRoom(request.maxTokens, padded(request.promptTokens), traits);
      const { body, files } = await prepare(request, target, traits, room.tokens);
      const reply = await attempt(
        options.signal,
        async (own) => readReply(await client.chat.completions.create(body, { signal: own }), request, target, options),
        (error) => {
          throw classify(target, describe(error), files);
        },
      );
      return blameWindow(reply, room.tight);
    },

    async providerModels(signal) {
      const page = await client.models.list({ signal, timeout: CHECK_TIMEOUT_MS });
      return page.data.map(({ id }) => id);
    },

    check(signal) {
      // OpenRouter lists its models to anyone, so only its page about the key tests the key.
      const path = knowsItsModels
        ? `/models/${encodeURIComponent(target.id)}`
        : official && name === "openrouter"
          ? "/key"
          : "/models";
      return attempt(
        signal,
        async (own) => {
          await client.get(path, { signal: own, timeout: CHECK_TIMEOUT_MS });
        },
        (error) => {
          const failure = describe(error);
          if (isConclusive(failure, knowsItsModels)) throw classify(target, failure);
        },
      );
    },
  };
}

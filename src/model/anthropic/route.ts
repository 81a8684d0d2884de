// Anthropic, the three clouds, and any other server that speaks the Messages API.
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
import { type Client, connect } from "./client.js";
import { prepare } from "./request.js";
import { describe, send } from "./send.js";

/** What is assumed of a Claude model that is not in the table. */
const SMALLEST_CLAUDE = { window: 200_000, maxOutput: 32_000 };

const isClaude = ({ provider, id }: Target): boolean => provider.kind !== "messages" || id.includes("claude");

async function sizeOf(client: Client, target: Target): Promise<Pick<ModelTraits, "window" | "maxOutput">> {
  const assumed = target.claude ?? (isClaude(target) ? SMALLEST_CLAUDE : MODEST);
  if (target.claude || target.described?.contextWindow) return assumed;
  const told = await client.models?.retrieve(target.id, {}, { timeout: CHECK_TIMEOUT_MS }).catch(() => undefined);
  if (!told?.max_input_tokens) warnOfAssumedWindow(target, assumed.window);
  return { window: told?.max_input_tokens || assumed.window, maxOutput: told?.max_tokens || assumed.maxOutput };
}

export async function openMessages(target: Target): Promise<Route> {
  const { kind, official, credential, settings } = target.provider;
  const firstParty = kind === "anthropic" && official;
  const claude = isClaude(target);
  const client = await connect(target);
  const { window, maxOutput } = await sizeOf(client, target);
  const traits = withSettings(target, {
    window,
    maxOutput,
    tools: true,
    images: claude,
    documents: claude,
    webSearch: settings.webSearch ?? (firstParty || kind === "vertex" || kind === "foundry"),
    cache: claude ? "marked" : "none",
    serverClearing: firstParty && credential?.kind === "api-key",
    ...(kind === "anthropic" && { anthropicCredential: credential?.kind }),
  });

  return {
    traits,

    async complete(request, options) {
      const prepared = await prepare(request, target, traits);
      if (claude) return send(client, target, request, prepared, options);
      const room = replyRoom(request.maxTokens, padded(request.promptTokens), traits);
      prepared.body.max_tokens = room.tokens;
      return blameWindow(await send(client, target, request, prepared, options), room.tight);
    },

    async providerModels(signal) {
      const page = await client.models?.list({ limit: 100 }, { signal, timeout: CHECK_TIMEOUT_MS });
      return page?.data.map(({ id }) => id) ?? [];
    },

    check(signal) {
      return attempt(
        signal,
        async (own) => {
          const options = { signal: own, timeout: CHECK_TIMEOUT_MS };
          // The clouds have no Models API, but they count tokens for nothing.
          await (client.models?.retrieve(target.id, {}, options) ??
            client.beta.messages.countTokens(
              { model: target.id, messages: [{ role: "user", content: "Hello" }] },
              options,
            ));
        },
        (error) => {
          const failure = describe(error);
          if (isConclusive(failure, firstParty)) throw classify(target, failure);
        },
      );
    },
  };
}

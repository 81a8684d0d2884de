// Anthropic, the three clouds, and any other server that speaks the Messages API.

import { CLAUDE_TTLS, type ModelRequest, type ModelTraits } from "../../context/request.js";
import { writesUpdates } from "../claude.js";
import { AccountError } from "../errors.js";
import { probe } from "../failure.js";
import type { CallOptions, ModelReply } from "../port.js";
import {
  CHECK_TIMEOUT_MS,
  DEFAULT_TRAITS,
  type Route,
  replyRoom,
  type Target,
  warnOfAssumedWindow,
  withSettings,
  withWindowStop,
} from "../route.js";
import { type Client, connect } from "./client.js";
import { isClaude, type OptionalFeature, prepare } from "./request.js";
import { send, toFailure } from "./send.js";
import { retryingLostUpdates } from "./updates.js";

/** What is assumed of a Claude model that is not in the table. */
const SMALLEST_CLAUDE = { window: 200_000, maxOutput: 32_000 };

async function sizeOf(client: Client, target: Target): Promise<Pick<ModelTraits, "window" | "maxOutput">> {
  const assumed = target.claude ?? (isClaude(target) ? SMALLEST_CLAUDE : DEFAULT_TRAITS);
  if (target.claude || target.described?.contextWindow) return assumed;
  const told = await client.models?.retrieve(target.id, {}, { timeout: CHECK_TIMEOUT_MS }).catch(() => undefined);
  if (!told?.max_input_tokens) warnOfAssumedWindow(target, assumed.window);
  return { window: told?.max_input_tokens || assumed.window, maxOutput: told?.max_tokens || assumed.maxOutput };
}

export async function openMessages(target: Target): Promise<Route> {
  const { vendor, official, credential, settings } = target.provider;
  const firstParty = vendor === "anthropic" && official;
  const claude = isClaude(target);
  const client = await connect(target);
  const { window, maxOutput } = await sizeOf(client, target);
  const traits = withSettings(target, {
    window,
    maxOutput,
    tools: true,
    images: claude,
    documents: claude,
    webSearch: settings.webSearch ?? (firstParty || vendor === "vertex" || vendor === "foundry"),
    cache: claude ? "marked" : "none",
    ...(claude && { cacheTtls: CLAUDE_TTLS }),
    serverClearing: firstParty && credential?.kind === "api-key",
    ...(vendor === "anthropic" && { anthropicCredential: credential?.kind }),
  });

  const refused = new Set<OptionalFeature>();

  async function complete(request: ModelRequest, options: CallOptions, without = refused): Promise<ModelReply> {
    const room = claude ? undefined : replyRoom(request.maxTokens, request.promptTokens, traits);
    const maxTokens = room?.tokens ?? request.maxTokens;
    const prepared = await prepare({ ...request, maxTokens }, target, traits, without);
    const outcome = await send(client, prepared, options);
    if (!("feature" in outcome)) return withWindowStop(outcome, room?.tight ?? false);
    const { feature, reason } = outcome;
    const reply = await complete(request, options, new Set([...without, feature]));
    // Remember it only now: the retry's success proves that this feature was the cause.
    refused.add(feature);
    target.log.warn({ model: target.ref, without: feature, reason }, "going on without an option");
    return reply;
  }

  return {
    traits,

    complete: claude && writesUpdates(target.id) ? retryingLostUpdates(complete) : complete,

    async providerModels(signal) {
      const page = await client.models?.list({ limit: 1000 }, { signal, timeout: CHECK_TIMEOUT_MS });
      return page?.data.flatMap(({ id, lifecycle }) => (lifecycle === "retired" ? [] : id)) ?? [];
    },

    async check(signal) {
      const { models, beta } = client;
      const how = { signal, toFailure, mustExist: firstParty };
      const hello = { model: target.id, messages: [{ role: "user" as const, content: "Hello" }] };
      await Promise.all([
        probe(target, how, async (options) => {
          if ((await models?.retrieve(target.id, {}, options))?.lifecycle !== "retired") return;
          throw new AccountError(`${target.provider.label} has retired ${target.id}. Choose another model.`);
        }),
        // The clouds have no Models API, and Anthropic's answers even to a key that lacks a workspace.
        (!models || firstParty) && probe(target, how, (options) => beta.messages.countTokens(hello, options)),
      ]);
    },
  };
}

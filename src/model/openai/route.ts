// OpenAI, Gemini, OpenRouter, llama.cpp and any other server that speaks Chat Completions or the Responses API.

import { type CacheTtls, CLAUDE_TTLS, type ModelTraits } from "../../context/request.js";
import { DEFAULT_TRAITS, type Route, type Target, warnOfAssumedWindow, withSettings } from "../route.js";
import { connect, type Host, knownHost, usesResponses } from "./client.js";
import { checkModel, findModel, isChatModel, listedTraits, listModels } from "./model-list.js";
import { adaptiveSender } from "./send.js";

/** What is assumed of a chat model at one of the large hosts. */
const HOSTED_TRAITS: ModelTraits = {
  ...DEFAULT_TRAITS,
  window: 128_000,
  maxOutput: 16_384,
  images: true,
  cache: "automatic",
};

const ASSUMED: Record<Host, ModelTraits> = {
  openai: { ...HOSTED_TRAITS, documents: true },
  google: HOSTED_TRAITS,
  openrouter: HOSTED_TRAITS,
  azure: DEFAULT_TRAITS,
  other: DEFAULT_TRAITS,
};

/** Before GPT-5.5, the lifetime depends on the model and on the organisation's data retention, so none is assumed. */
function gptTtls({ id, provider }: Target): CacheTtls | undefined {
  const [, major = 0, minor = 0] = /^gpt-(\d+)(?:\.(\d+))?/.exec(id) ?? [];
  const isFrom = (release: number): boolean => Number(major) > 5 || (Number(major) === 5 && Number(minor) >= release);
  if (knownHost(provider) !== "openai" || !provider.official || !isFrom(5)) return undefined;
  return isFrom(6) && usesResponses(provider) ? ["30m", "12h"] : ["30m"];
}

function traitsOf(target: Target, listed: Partial<ModelTraits> | undefined): ModelTraits {
  const host = knownHost(target.provider);
  const traits = { ...ASSUMED[host], ...listed };
  // Claude caches only at markers. OpenRouter passes them on, and other gateways may drop them without a word.
  const takesMarkers = host === "openrouter" && !usesResponses(target.provider);
  if (target.id.includes("claude")) traits.cache = takesMarkers ? "marked" : "none";
  traits.cacheTtls = traits.cache === "marked" ? CLAUDE_TTLS : gptTtls(target);
  // `described` may hold the price catalogue's window. The provider's own figure is fresher, so it wins over that.
  const isSet = target.provider.settings.models.some(({ id, contextWindow }) => id === target.id && contextWindow);
  if (isSet || !listed?.window) return withSettings(target, traits);
  const described = { ...target.described, id: target.id, contextWindow: undefined };
  return withSettings({ ...target, described }, traits);
}

export async function openCompletions(target: Target): Promise<Route> {
  const client = connect(target);
  const sender = adaptiveSender(client, target);

  /** Undefined while the list cannot be had. */
  async function lookUp(): Promise<Partial<ModelTraits> | undefined> {
    // OpenAI's and Google's lists say nothing but the ids.
    if (target.provider.official && ["openai", "google"].includes(knownHost(target.provider))) return {};
    const list = await listModels(client, target).catch(() => undefined);
    const model = list && findModel(list, target.id);
    return model ? listedTraits(model) : list && {};
  }

  let listed = await lookUp();
  let traits = traitsOf(target, listed);
  if (!target.described?.contextWindow && !listed?.window) warnOfAssumedWindow(target, traits.window);

  /** Fetches the list once more, if the server was down when the route was opened. */
  async function lookUpAgain(): Promise<void> {
    if (listed) return;
    listed = {};
    listed = (await lookUp()) ?? {};
    traits = traitsOf(target, listed);
  }

  return {
    get traits() {
      return sender.narrow(traits);
    },

    async complete(request, options) {
      const reply = await sender.send(request, traits, options);
      void lookUpAgain();
      return reply;
    },

    async providerModels(signal) {
      const list = await listModels(client, target, signal);
      return list.filter((model) => isChatModel(model) && !model.id.endsWith("*")).map(({ id }) => id);
    },

    async check(signal) {
      await checkModel(client, target, signal);
      await lookUpAgain();
    },
  };
}

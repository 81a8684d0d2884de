// What every route is given, and what they all do in the same way.
import type { Logger } from "pino";
import type { ProviderSettings } from "../config/models.js";
import type { Environment } from "../config/schema.js";
import type { ModelTraits } from "../context/request.js";
import type { ClaudeFacts } from "./claude.js";
import type { Model, ModelReply } from "./port.js";
import type { Provider } from "./providers.js";

export type Target = {
  ref: string;
  id: string;
  provider: Provider;
  /** What the settings say of this model. */
  described: ProviderSettings["models"][number] | undefined;
  claude: ClaudeFacts | undefined;
  env: Environment;
  log: Logger;
  fetch: typeof fetch;
};

export type Route = Pick<Model, "traits" | "complete" | "check" | "providerModels" | "refresh" | "aborted">;

export const CHECK_TIMEOUT_MS = 10_000;

/** What is assumed of a model that nothing describes. */
export const MODEST: ModelTraits = {
  window: 32_768,
  maxOutput: 8192,
  tools: true,
  images: false,
  documents: false,
  webSearch: false,
  cache: "none",
  serverClearing: false,
};

/** The settings' word wins over what was assumed. */
export function withSettings({ described }: Target, assumed: ModelTraits): ModelTraits {
  const window = described?.contextWindow ?? assumed.window;
  return {
    ...assumed,
    window,
    maxOutput: Math.min(described?.maxTokens ?? assumed.maxOutput, window),
    tools: described?.tools ?? assumed.tools,
    images: described?.input?.includes("image") ?? assumed.images,
    documents: described?.input?.includes("document") ?? assumed.documents,
  };
}

export function warnOfAssumedWindow({ ref, provider, log }: Target, window: number): void {
  log.warn({ model: ref, window }, `window assumed; set contextWindow under models.providers.${provider.name}.models`);
}

/** Less room than this is no room for a reply. */
export const SMALLEST_REPLY_TOKENS = 256;

/** Most servers but Claude's refuse a request whose prompt and longest reply do not fit the window together. */
export function replyRoom(
  wanted: number,
  promptTokens: number,
  traits: ModelTraits,
): { tokens: number; tight: boolean } {
  const room = Math.max(SMALLEST_REPLY_TOKENS, traits.window - promptTokens);
  const allowed = Math.min(wanted, traits.maxOutput);
  return { tokens: Math.min(allowed, room), tight: room < allowed };
}

/** An estimate, with room for its error. */
export const padded = (estimate: number): number => Math.ceil(estimate * 1.05);

/** Running out of tokens that the window had rationed means that the window is full. */
export const blameWindow = (reply: ModelReply, tight: boolean): ModelReply =>
  tight && reply.stop === "length" ? { ...reply, stop: "window" } : reply;

/**
 * Builds an SDK's client where it cannot see its maker's variables. Left alone, it would add headers, an organisation
 * or an address from `process.env` to what besom gave it, even for another maker's endpoint, and no option stops that.
 */
export function withoutAmbientSettings<Client>(build: () => Client): Client {
  const real = process.env;
  process.env = Object.fromEntries(Object.entries(real).filter(([name]) => !/^(ANTHROPIC|OPENAI)_/.test(name)));
  try {
    return build();
  } finally {
    process.env = real;
  }
}

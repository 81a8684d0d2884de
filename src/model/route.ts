// What a provider implements, and the helpers that all providers share.
import type { Logger } from "pino";
import type { ProviderSettings } from "../config/models.js";
import type { Environment } from "../config/schema.js";
import type { ModelTraits } from "../context/request.js";
import type { ClaudeLimits } from "./claude.js";
import type { Model, ModelReply } from "./port.js";

/** An API that providers speak, and the code that calls it. */
export type Protocol = {
  /** Its names in the setting `api`, by which the owner points any address at it. */
  apis: string[];
  /** The end of a call's address. It is taken off a `baseUrl`, because people paste the whole address. */
  callPath?: RegExp;
  /** llama.cpp and its like speak it, so an unknown address is probed for one of them. */
  hasLocalServers?: boolean;
  /** Imports its SDK lazily, to keep the start fast. */
  open(target: Target): Promise<Route>;
};

/** The few providers for which shared code has special cases. A new provider needs none. */
export type Vendor = "anthropic" | "bedrock" | "vertex" | "foundry" | "ollama";

/** All that besom knows of a provider before it reads the settings. It must import no SDK, as every start loads it. */
export type ProviderDescriptor = {
  /** The part of a model's name before the slash, in lower case. */
  name: string;
  /** What error messages call it. */
  label: string;
  protocol: Protocol;
  vendor?: Vendor;
  /** "cloud": never probed for a local server, whatever its address. "local": runs on the owner's machine. */
  location?: "cloud" | "local";
  baseUrl?: string;
  /** The environment variable that replaces `baseUrl`. */
  urlVariable?: string;
  /** The first of these that is set holds the API key. */
  keyVariables?: string[];
  tokenVariable?: string;
  /** Every variable that it reads, with its description for docs/settings.md. */
  variables?: Record<string, string>;
  /** Set if its SDK finds credentials without a key. Error messages name them in these words. */
  credentialChain?: string;
  keyless?: boolean;
  /** The settings may name any `api` for it without also giving a `baseUrl`. */
  speaksEveryApi?: boolean;
  /** Its id in the price catalogue, if that is not `name`. */
  catalogueId?: string;
  /** Set if it sells Claude: how its ids start, and the variables that show that the owner has set it up. */
  claude?: { idPrefix: string; usesDots?: boolean; variables: string[] };
};

/** A provider's descriptor, resolved against the settings and the environment. */
export type Provider = Pick<ProviderDescriptor, "name" | "label" | "protocol" | "vendor" | "catalogueId"> & {
  /** Unset where a cloud's SDK derives it. */
  baseUrl: string | undefined;
  /** It is a built-in provider at its default address. */
  official: boolean;
  /** The address must be probed to learn whether a local server is behind it. */
  mayBeLocal: boolean;
  credential: { kind: "api-key" | "token"; value: string } | undefined;
  /** The variable or setting that holds the credential, or should. For error messages. */
  credentialSource: string;
  settings: ProviderSettings;
};

/** One model at one provider, with all that is needed to call it. */
export type Target = {
  ref: string;
  id: string;
  provider: Provider;
  /** What the settings say of this model. */
  described: ProviderSettings["models"][number] | undefined;
  claude: ClaudeLimits | undefined;
  env: Environment;
  log: Logger;
  fetch: typeof fetch;
};

/** A protocol's client for one model. The registry adds the name and the prices, which makes it a `Model`. */
export type Route = Pick<Model, "traits" | "complete" | "check" | "providerModels" | "refresh" | "aborted">;

export const CHECK_TIMEOUT_MS = 10_000;

/** What is assumed of a model that nothing describes. */
export const DEFAULT_TRAITS: ModelTraits = {
  window: 32_768,
  maxOutput: 8192,
  tools: true,
  images: false,
  documents: false,
  webSearch: false,
  cache: "none",
  serverClearing: false,
};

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

/** A reply is always allowed at least this many tokens. */
const SMALLEST_REPLY_TOKENS = 256;
const ESTIMATE_MARGIN = 1.05;

/** Most servers but Claude's refuse a request whose prompt and longest reply do not fit the window together. */
export function replyRoom(wanted: number, promptTokens: number, traits: ModelTraits) {
  const room = Math.max(SMALLEST_REPLY_TOKENS, traits.window - Math.ceil(promptTokens * ESTIMATE_MARGIN));
  const allowed = Math.min(wanted, traits.maxOutput);
  return { tokens: Math.min(allowed, room), tight: room < allowed };
}

/** If the reply's limit was lowered to fit the window (`tight`), reaching it means that the window is full. */
export const withWindowStop = (reply: ModelReply, tight: boolean): ModelReply =>
  tight && reply.stop === "length" ? { ...reply, stop: "window" } : reply;

/**
 * Builds an SDK client with the ANTHROPIC_ and OPENAI_ variables hidden. Otherwise the SDK would take headers, an
 * organisation or an address from them, even for another vendor's endpoint. No option turns that off.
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

// A request to a model, what it costs, and what a model can do, in a form that belongs to no provider.

import type { Effort } from "../config/agent.js";
import type { Message, ToolDefinition } from "./messages.js";

/** Anthropic's two cache lifetimes, and OpenAI's. */
export const CACHE_TTLS = ["5m", "1h", "30m", "12h"] as const;
export type CacheTtl = (typeof CACHE_TTLS)[number];

/** The lifetime that a provider gives unasked, and the longer one that it sells, if any. */
export type CacheTtls = readonly [short: CacheTtl, long?: CacheTtl];
export const CLAUDE_TTLS: CacheTtls = ["5m", "1h"];

export const shortTtl = (ttls: CacheTtls | undefined): CacheTtl => ttls?.[0] ?? "5m";
export const isLongTtl = (ttl: CacheTtl): boolean => ttl === "1h" || ttl === "12h";

/** The block `content[block]` of `messages[message]`. */
export type BlockPlace = { message: number; block: number };

/** Everything before this block is cached, and so are about `tokens` of the block itself. */
export type CachedUpTo = BlockPlace & { tokens: number };

export type Clearing = {
  triggerTokens: number;
  clearAtLeastTokens: number;
  keepToolUses: number;
  excludeTools: string[];
};

export type ModelRequest = {
  system: string;
  tools: ToolDefinition[];
  /** Offers the provider's own web search, where `traits.webSearch` says that it has one. */
  webSearch?: boolean;
  messages: Message[];
  /** 0 only renews the cache. */
  maxTokens: number;
  /** besom's estimate of the prompt's size, for routes that must never be sent more than their window. */
  promptTokens: number;
  /** Up to three blocks to mark, oldest first. The route marks the end of `system` too. Unset, nothing is cached. */
  cache?: { ttl: CacheTtl; marks: BlockPlace[] };
  /** Asks the server to clear old tool results. Set only where `traits.serverClearing` holds. */
  clearing?: Clearing;
  /** Unset, the model's own default holds. A route sends the nearest level that the model takes, or none. */
  effort?: Effort;
  /** Text that the model wrote before it was interrupted, and goes on from. It is ignored unless `traits.takesPrefill` holds. */
  prefill?: string;
  /** Has a local server read the prompt from here on in short steps, so that an abort takes effect at once. */
  sliceFrom?: CachedUpTo;
  /** Has a local server stop once the text is this long, by estimate. Unlike `maxTokens`, it leaves room to think. */
  maxTextTokens?: number;
  /** Fields that only this server knows. They are added to the request's body as they are. */
  extraBody?: Record<string, unknown>;
  mediaFolder: string;
};

/**
 * The four input figures do not overlap: their sum is the size of the prompt. Writes for OpenAI's short and long
 * lifetimes count as those for 5 minutes and 1 hour.
 */
export type Usage = {
  input: number;
  cacheRead: number;
  cacheWrite5m: number;
  cacheWrite1h: number;
  output: number;
  webSearches?: number;
};

export const promptSize = (usage: Usage): number =>
  usage.input + usage.cacheRead + usage.cacheWrite5m + usage.cacheWrite1h;

/** US dollars for a million tokens. */
export type Prices = {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite5m: number;
  cacheWrite1h: number;
  /** Nobody lists the model, so these are a cautious guess. */
  assumed?: true;
};

export type ModelTraits = {
  /** The model's own window, before `contextTokens` narrows it. */
  window: number;
  maxOutput: number;
  /** False for a model that cannot call tools. It is offered none, and earlier calls are shown to it as text. */
  tools: boolean;
  images: boolean;
  documents: boolean;
  webSearch: boolean;
  /** "marked": where the request has markers. "automatic": where the provider sees fit. */
  cache: "marked" | "automatic" | "none";
  /** Unset if the provider states no lifetime. Its cache is then taken to last five minutes, and is never renewed. */
  cacheTtls?: CacheTtls;
  /** Provider `anthropic`, an API key, and Anthropic's own endpoint. */
  serverClearing: boolean;
  /** The address of the local server that runs the model. Such a model is free, and its calls are queued. */
  localServer?: string;
  /** The most tokens that concurrent calls to that server may hold together, if there is a limit. */
  sharedTokens?: number;
  takesPrefill?: boolean;
  /** How provider `anthropic` is signed in to. Unset for every other provider. */
  anthropicCredential?: "api-key" | "token";
};

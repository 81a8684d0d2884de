// The one shape in which besom talks to every provider.

export type TextPart = { type: "text"; text: string };
/** `file` is a name inside the chat's media folder. */
export type ImagePart = { type: "image"; file: string; mediaType: ImageType; width: number; height: number };
export type DocumentPart = { type: "document"; file: string; name: string; pages: number };
export type ImageType = "image/jpeg" | "image/png" | "image/gif" | "image/webp";
export type Part = TextPart | ImagePart | DocumentPart;

/** A provider's own data, replayed untouched to the model that wrote it (`provider/model-id`) and to no other. */
export type Native = { model: string; data: unknown };

export type ToolCall = {
  type: "call";
  id: string;
  name: string;
  input: Record<string, unknown>;
  /** Why the arguments could not be read. `input` is then empty, and the tool must not run. */
  inputError?: string;
  /** The model (`provider/model-id`) that is to get `id` back as it is. */
  writtenBy?: string;
  native?: Native;
};
export type ThinkingBlock = {
  type: "thinking";
  native: Native;
  /** What replaying it is expected to add to the prompt. */
  tokens: number;
  /** The prefix was edited after it, inside its tool loop. A route sends it with `drop_block`, or leaves it out. */
  stale?: boolean;
};
export type AssistantBlock =
  | (TextPart & { native?: Native })
  | ToolCall
  | ThinkingBlock
  /** A server tool's call or result. */
  | { type: "native"; native: Native };

export type ToolResult = { type: "result"; callId: string; parts: Part[]; isError: boolean };

/** Roles alternate, starting and ending with the user. Results come first in their message. */
export type Message =
  { role: "user"; content: (Part | ToolResult)[] } | { role: "assistant"; content: AssistantBlock[] };

export type ToolDefinition = { name: string; description: string; inputSchema: Record<string, unknown> };

export const EFFORTS = ["off", "low", "medium", "high"] as const;
/** How much the model thinks before it answers. */
export type Effort = (typeof EFFORTS)[number];

export type CacheTtl = "5m" | "1h";

/** The block `content[block]` of `messages[message]`. */
export type BlockPlace = { message: number; block: number };

/** All before the block is cached, and so are that block's first `tokens`, by estimate. */
export type CachedUpTo = BlockPlace & { tokens: number };

export type ModelRequest = {
  system: string;
  tools: ToolDefinition[];
  /** Offers the provider's own web search, where `traits.webSearch` says that it has one. */
  webSearch?: boolean;
  messages: Message[];
  /** 0 only renews the cache. */
  maxTokens: number;
  /** besom's reckoning of the prompt, for routes that must never be sent more than their window. */
  promptTokens: number;
  /** Up to three blocks to mark, oldest first. The route marks the end of `system` too. Unset, nothing is cached. */
  cache?: { ttl: CacheTtl; marks: BlockPlace[] };
  /** Asks the server to clear old tool results. Set only where `traits.serverClearing` holds. */
  clearing?: { triggerTokens: number; clearAtLeastTokens: number; keepToolUses: number; excludeTools: string[] };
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
  /** Where the files of images and documents lie. */
  mediaFolder: string;
};

/** The four input figures do not overlap: their sum is the size of the prompt. */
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

export type ModelReply = {
  /** Well-formed, with no blank text, no call that was cut short, and nothing at all after a refusal. */
  content: AssistantBlock[];
  /** "length": `maxTokens` ran out. "window": the window filled. "pause": call again with this content appended. */
  stop: "end" | "tools" | "length" | "window" | "pause" | "refusal";
  usage: Usage;
  /** False where `usage` does not give the prompt's size: it is missing, or adds up a server tool's inner calls. */
  measured: boolean;
  /** What the call cost, where that does not follow from `usage`: a gateway's own figure, or 0 if it was not billed. */
  dollars?: number;
  /** What the server cleared from this request. */
  cleared?: { toolUses: number; tokens: number };
};

/** The usage of one prompt. Figures that add up a server tool's inner calls are scaled down to besom's own reckoning. */
export function promptUsage({ usage, measured }: Pick<ModelReply, "usage" | "measured">, promptTokens: number): Usage {
  if (measured || promptSize(usage) <= promptTokens) return usage;
  const scaled = (tokens: number) => Math.floor((tokens * promptTokens) / promptSize(usage));
  return {
    ...usage,
    input: scaled(usage.input),
    cacheRead: scaled(usage.cacheRead),
    cacheWrite5m: scaled(usage.cacheWrite5m),
    cacheWrite1h: scaled(usage.cacheWrite1h),
  };
}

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
  /** "marked": by markers, with a choice of lifetime. "automatic": by the provider, for about five minutes. */
  cache: "marked" | "automatic" | "none";
  /** Provider `anthropic`, an API key, and Anthropic's own endpoint. */
  serverClearing: boolean;
  /** The address of the local server that runs the model itself. Such a model is free, and its calls take turns. */
  localServer?: string;
  /** What the calls that such a server runs at one time may hold together, if that is bounded. */
  sharedTokens?: number;
  takesPrefill?: boolean;
  /** How provider `anthropic` is signed in to. Unset for every other provider. */
  anthropicCredential?: "api-key" | "token";
};

export type CallOptions = {
  signal: AbortSignal;
  onText?: (delta: string) => void;
  /** What the call has used so far, in case it never ends well. Figures that the provider has yet to give are estimates. */
  onUsage?: (usage: Usage) => void;
};

export interface Model {
  /** `provider/model-id`. */
  readonly ref: string;
  readonly traits: ModelTraits;
  /** The prices for a prompt of this size. Undefined only for a model that is free. */
  prices(promptTokens: number): Prices | undefined;
  /** One attempt. It throws an error of `./errors.ts`, or the signal's reason once that is aborted. */
  complete(request: ModelRequest, options: CallOptions): Promise<ModelReply>;
  /**
   * A free call. It throws an `AccountError` only if the credential or the model is definitely refused, and a
   * `RetryLaterError` if the endpoint is unreachable. It passes where the endpoint has no way to tell.
   */
  check(signal: AbortSignal): Promise<void>;
  /** Brings `traits` up to date with a server that may have started since. Throws if they are still only assumed. */
  refresh?(signal: AbortSignal): Promise<void>;
  /** Call after an abort. Resolves once a local server has stopped working on that call. */
  aborted?(): Promise<void>;
  /** The ids of the chat models that its provider offers. Empty where the provider has no such list. */
  providerModels(signal: AbortSignal): Promise<string[]>;
}

export interface Models {
  /** Takes `provider/model-id` or an alias, the owner's or a built-in one. Throws a `SetupError` if it is unknown or has no credential. */
  get(name: string): Promise<Model>;
  /** The models that the settings name. */
  list(): { ref: string; alias?: string }[];
}

// The interface through which besom calls every provider.
import type { AssistantBlock } from "../context/messages.js";
import { type ModelRequest, type ModelTraits, type Prices, promptSize, type Usage } from "../context/request.js";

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

/** The usage of one prompt. Figures that add up a server tool's inner calls are scaled down to besom's estimate. */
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

export type CallOptions = {
  signal: AbortSignal;
  onText?: (delta: string) => void;
  /** Reports usage so far, so that a failed call is still billed. Figures that are not yet known are estimates. */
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

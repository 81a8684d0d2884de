// A chat's model with the limits that follow from it, and the request that is built from a view.

import { MINUTE_MS } from "../../common/dates.js";
import { SetupError } from "../../common/errors.js";
import { activeTurn, type ChatState, retrySuspended } from "../chat/state.js";
import { type AgentSettings, type Effort, SMALLEST_WINDOW } from "../config/agent.js";
import type { Settings } from "../config/schema.js";
import { clearingMarks, serverClearing } from "../context/clearing.js";
import { type Limits, limitsOf, windowOf } from "../context/limits.js";
import type { Prompt } from "../context/prompt.js";
import { type PruningRoute, pruningRoute } from "../context/prune.js";
import type { CacheTtl, Clearing, ModelRequest } from "../context/request.js";
import { contextTokens } from "../context/size.js";
import type { View } from "../context/view.js";
import type { Model, Models } from "../model/port.js";

export type ModelServices = { settings: Settings; models: Models };

export type ModelProfile = {
  settings: AgentSettings;
  model: Model;
  limits: Limits;
  pruning: PruningRoute;
  heartbeatMs: number;
};

export async function profileFor(services: ModelServices, modelName: string): Promise<ModelProfile> {
  const settings = services.settings.agents.defaults;
  const model = await services.models.get(modelName);
  const { traits } = model;
  return {
    settings,
    model,
    limits: limitsOf(windowOf(traits.window, settings.contextTokens), settings.compaction),
    pruning: pruningRoute(settings.contextPruning, traits),
    heartbeatMs: settings.heartbeat.every ?? (traits.anthropicCredential === "token" ? 60 : 30) * MINUTE_MS,
  };
}

/** Throws the model's error if its window is unknown and it is down, and a `SetupError` if the window is too small. */
export async function chatProfileFor(
  services: ModelServices,
  modelName: string,
  signal: AbortSignal,
): Promise<ModelProfile> {
  const model = await services.models.get(modelName);
  await model.refresh?.(signal);
  if (model.traits.window >= SMALLEST_WINDOW) return profileFor(services, modelName);
  throw new SetupError(
    `${model.ref} has a window of ${model.traits.window} tokens, and a chat needs ${SMALLEST_WINDOW}. ` +
      "Give it a larger one (for llama-server, with -c), check its contextWindow under models.providers, or use another model.",
  );
}

export const chatModel = ({ settings }: Pick<ModelServices, "settings">, state: ChatState): string =>
  state.model ?? settings.agents.defaults.model.primary;

export const chatEffort = ({ settings }: Pick<ModelServices, "settings">, state: ChatState): Effort | undefined =>
  state.effort ?? settings.agents.defaults.thinkingDefault;

/** On the model that the open turn is using, or else the chat's. */
export const profileOf = (services: ModelServices, state: ChatState): Promise<ModelProfile> =>
  profileFor(services, activeTurn(state)?.model ?? chatModel(services, state));

export const clearingFor = ({ pruning, limits, settings }: ModelProfile, view: View): Clearing | undefined =>
  pruning.side === "server" ? serverClearing(view, limits.window, settings.contextPruning) : undefined;

/** Replies, upkeep and renewals all build their requests here, and so share one cached prefix. */
export function requestFor(
  profile: ModelProfile,
  view: View,
  { messages, marks }: Prompt,
  { ttl, effort, mediaFolder }: { ttl: CacheTtl; effort: Effort | undefined; mediaFolder: string },
): ModelRequest {
  const { system, tools, webSearch } = view.prefix;
  const { model, limits } = profile;
  const clearing = clearingFor(profile, view);
  return {
    system,
    tools,
    webSearch: webSearch && model.traits.webSearch,
    messages,
    maxTokens: Math.min(limits.reply, model.traits.maxOutput),
    promptTokens: contextTokens(view),
    cache: { ttl, marks: clearing ? clearingMarks({ messages, marks }, view, clearing) : marks },
    clearing,
    effort,
    mediaFolder,
  };
}

/** A chat on the default model follows the settings when they change. */
export async function chooseModel(services: ModelServices, state: ChatState, ref: string): Promise<void> {
  const byDefault = await services.models.get(services.settings.agents.defaults.model.primary);
  state.model = ref === byDefault.ref ? undefined : ref;
  retrySuspended(state);
}

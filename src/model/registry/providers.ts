import type { Environment } from "../../config/schema.js";
import { anthropic, claudeClouds } from "../anthropic/provider.js";
import { ollama } from "../ollama/provider.js";
import { google, llamaCpp, openAi, openRouter } from "../openai/provider.js";
import type { ProviderDescriptor } from "../route.js";

/** Every built-in provider. Of those that sell Claude, the built-in aliases prefer the earlier ones. */
export const PROVIDERS: ProviderDescriptor[] = [
  anthropic,
  ...claudeClouds,
  ollama,
  llamaCpp,
  openAi,
  google,
  openRouter,
];

export const providerNamed = (name: string) => PROVIDERS.find((provider) => provider.name === name);

/** The values that `models.providers.<name>.api` may have. */
export const API_NAMES = [...new Set(PROVIDERS.flatMap(({ protocol }) => protocol.apis))];

/** Whether the environment holds a hosted provider's key, or another address for the default provider. */
export const hasProviderVariable = (env: Environment): boolean =>
  PROVIDERS.filter(({ location }) => !location)
    .flatMap(({ keyVariables = [], tokenVariable }) => [...keyVariables, tokenVariable])
    .concat(anthropic.urlVariable)
    .some((name) => name && name in env);

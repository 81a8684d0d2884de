// Chooses the route for a model. Each route's SDK is loaded only when it is needed.
import { openDetected } from "./local/route.js";
import type { Route, Target } from "./route.js";

const CLOUDS = ["bedrock", "vertex", "foundry"];

async function openApi(target: Target): Promise<Route> {
  if (target.provider.kind === "completions") return (await import("./openai/route.js")).openCompletions(target);
  return (await import("./anthropic/route.js")).openMessages(target);
}

export async function openRoute(target: Target): Promise<Route> {
  const { kind, name, official } = target.provider;
  if (kind === "ollama") return (await import("./ollama/route.js")).openOllama(target);
  const isHosted = CLOUDS.includes(kind) || (official && name !== "llamacpp");
  return isHosted ? openApi(target) : openDetected(target, openApi);
}

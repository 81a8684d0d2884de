// Opens a model's route. An address that may be a local server is probed first, and again after it was down.

import { unlessAborted } from "../../../common/wait.js";
import type { ModelTraits } from "../../context/request.js";
import { localCalls } from "../local/calls.js";
import { detectServer, forLlama, type Served, type Server, serverAddress, slotFreed } from "../local/server.js";
import { ollama } from "../ollama/provider.js";
import type { Route, Target } from "../route.js";

/** `localCalls` has its own timeout, and the SDK's must never fire before it. */
const NO_TIMEOUT_SECONDS = 86_400;

/** The settings can narrow the server's window, but not widen it. */
function describedAs({ described, id, provider, ...target }: Target, served: Served): Target {
  const contextWindow = Math.min(served.window, described?.contextWindow ?? served.window);
  const input = served.images ? ["text" as const, "image" as const] : ["text" as const];
  const settings = { ...provider.settings, timeoutSeconds: NO_TIMEOUT_SECONDS };
  return {
    ...target,
    id,
    // Local models are often given Claude's names, to please programs that insist on them.
    claude: undefined,
    provider: { ...provider, vendor: undefined, settings },
    described: { id, input, tools: served.tools, ...described, contextWindow },
  };
}

async function openServed(target: Target, server: Extract<Server, Served>): Promise<Route> {
  const api = await target.provider.protocol.open(describedAs(target, server));
  const isLlama = server.kind === "llama.cpp";
  const traits = (): ModelTraits => ({
    ...api.traits,
    cache: "automatic",
    cacheTtls: undefined,
    localServer: serverAddress(target),
    ...(isLlama && { takesPrefill: true, sharedTokens: server.window }),
  });
  const aborted = isLlama ? () => slotFreed(target) : undefined;
  const send: Route["complete"] = (request, options) => api.complete(isLlama ? forLlama(request) : request, options);
  return {
    ...api,
    get traits() {
      return traits();
    },
    complete: localCalls(target, traits, send, aborted),
    aborted,
  };
}

async function routeTo(target: Target, server: Server): Promise<Route> {
  if ("window" in server) return openServed(target, server);
  if (server.kind !== "ollama") return target.provider.protocol.open(target);
  // Ollama's compatible APIs silently truncate a long prompt, so its own API is used whatever the settings say.
  return ollama.protocol.open({ ...target, claude: undefined, provider: { ...target.provider, vendor: "ollama" } });
}

async function openDetected(target: Target): Promise<Route> {
  let server = await detectServer(target);
  let route = await routeTo(target, server);

  /** A local server may have been started again, with another model or window. */
  async function detectAgain(): Promise<void> {
    if (server.kind === "other" || server.kind === "ollama") return;
    const found = await detectServer(target);
    if (found.kind === "unknown" || JSON.stringify(found) === JSON.stringify(server)) return;
    route = await routeTo(target, found);
    server = found;
  }

  return {
    get traits() {
      return route.traits;
    },

    async refresh(signal) {
      await unlessAborted(detectAgain(), signal);
      // If the server is down, `check` throws an error that names the cause.
      await (server.kind === "unknown" ? route.check(signal) : route.refresh?.(signal));
    },

    async complete(request, options) {
      if (server.kind === "unknown") await unlessAborted(detectAgain(), options.signal);
      const reply = await route.complete(request, options);
      if (server.kind !== "unknown") return reply;
      // The server has just answered a call. If it still answers no probe, stop probing it.
      await detectAgain();
      if (server.kind === "unknown") server = { kind: "other" };
      return reply;
    },

    async check(signal) {
      await unlessAborted(detectAgain(), signal);
      return route.check(signal);
    },

    providerModels: (signal) => route.providerModels(signal),
    aborted: async () => route.aborted?.(),
  };
}

export const openRoute = (target: Target): Promise<Route> =>
  target.provider.mayBeLocal ? openDetected(target) : target.provider.protocol.open(target);

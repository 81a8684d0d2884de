// Ollama cuts a prompt that is too long and answers as if nothing were amiss, so the guard has to be on this side.
import { z } from "zod";
import { OverflowError } from "../errors.js";
import { attempt, classify } from "../failure.js";
import type { ModelTraits } from "../port.js";
import { tally } from "../reply.js";
import {
  blameWindow,
  CHECK_TIMEOUT_MS,
  MODEST,
  padded,
  type Route,
  replyRoom,
  SMALLEST_REPLY_TOKENS,
  type Target,
  warnOfAssumedWindow,
  withSettings,
} from "../route.js";
import { connect } from "./client.js";
import { type Prepared, prepare } from "./request.js";
import { describe, send } from "./send.js";

const SMALLEST_DEFAULT_WINDOW = 4096;
const FIRST_LOAD_TIMEOUT_MS = 60_000;
const LOAD_TIMEOUT_MS = 300_000;

const shownModel = z.object({
  parameters: z.string().catch(""),
  capabilities: z.array(z.string()).catch([]),
  model_info: z.record(z.string(), z.unknown()).catch({}),
  /** Set for a model that runs in Ollama's cloud, at its full length. */
  remote_host: z.string().catch(""),
});
const runningModels = z.object({
  models: z.array(z.object({ name: z.string(), context_length: z.number().catch(0) })),
});

const withTag = (name: string): string => (name.includes(":") ? name : `${name}:latest`).toLowerCase();

/** Calls Ollama's own API, which has what the Messages API lacks. */
async function ask({ provider, fetch }: Target, path: string, body?: object, timeoutMs = CHECK_TIMEOUT_MS) {
  const { credential, settings, baseUrl } = provider;
  const response = await fetch(`${baseUrl}/api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { ...(credential && { authorization: `Bearer ${credential.value}` }), ...settings.headers },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(timeoutMs),
  });
  return { status: response.status, data: await response.json().catch(() => undefined) };
}

async function runningWindow(target: Target): Promise<number | undefined> {
  const running = runningModels.safeParse((await ask(target, "ps")).data).data;
  return running?.models.find(({ name }) => withTag(name) === withTag(target.id))?.context_length || undefined;
}

type Facts = {
  images: boolean;
  trained: number;
  /** A window that does not depend on how the server was started: the Modelfile's, or the cloud's. */
  fixed: number;
};

async function show(target: Target): Promise<Facts> {
  const { status, data } = await ask(target, "show", { model: target.id });
  // A gateway before Ollama may have no such path; only Ollama's own refusal speaks of the model.
  const lacksModel = status === 404 && /model/.test(JSON.stringify(data ?? ""));
  if (lacksModel || status === 401 || status >= 500) throw classify(target, { status, code: "", message: "" });
  const shown = shownModel.safeParse(data).data ?? shownModel.parse({});
  const trained = tally(Object.entries(shown.model_info).find(([key]) => /^[^.]+\.context_length$/.test(key))?.[1]);
  const fixed = shown.remote_host ? trained : tally(Number(/^num_ctx\s+(\d+)/m.exec(shown.parameters)?.[1]));
  return { images: shown.capabilities.includes("vision"), trained, fixed };
}

/** The server's default depends on its machine, and shows only once the model is loaded. No prompt only loads it. */
async function loadedWindow(target: Target, timeoutMs: number): Promise<number | undefined> {
  await ask(target, "generate", { model: target.id, stream: false }, timeoutMs);
  return runningWindow(target);
}

function traitsOf(target: Target, facts: Facts | undefined, served: number | undefined): ModelTraits {
  const stated = target.described?.contextWindow;
  const window = Math.min(served || stated || SMALLEST_DEFAULT_WINDOW, stated || Infinity, facts?.trained || Infinity);
  return { ...withSettings(target, { ...MODEST, window, images: facts?.images ?? false }), window, documents: false };
}

export async function openOllama(target: Target): Promise<Route> {
  const client = await connect(target);
  let facts: Facts | undefined;
  let served: number | undefined;
  let counts = true;

  const reaching = (signal: AbortSignal, work: () => Promise<void>) =>
    attempt(signal, work, () => {
      throw classify(target, "unreachable");
    });

  async function learn(): Promise<void> {
    const shown = await show(target);
    served = shown.fixed || (await runningWindow(target));
    if (!served && !target.described?.contextWindow) {
      served = await loadedWindow(target, FIRST_LOAD_TIMEOUT_MS);
      if (!served) warnOfAssumedWindow(target, SMALLEST_DEFAULT_WINDOW);
    }
    facts = shown;
  }

  /** Since besom asked, Ollama may have come up, or have been restarted with another window. */
  async function confirm(): Promise<void> {
    if (!facts) await learn();
    if (facts?.fixed || (served && served === (await runningWindow(target)))) return;
    served = await loadedWindow(target, LOAD_TIMEOUT_MS);
  }

  /** The prompt's real size, or 0 from a build that cannot count. */
  async function count({ body: { model, system, tools, messages } }: Prepared, signal: AbortSignal): Promise<number> {
    if (!counts) return 0;
    const body = { model, system, tools, messages };
    return attempt(
      signal,
      async (own) => tally((await client.beta.messages.countTokens(body, { signal: own })).input_tokens),
      (error) => {
        const failure = describe(error);
        if (failure === "unreachable" || failure === "silent") throw classify(target, failure);
        counts = failure === "broken" || failure === "unsigned" || failure.status !== 404;
        return 0;
      },
    );
  }

  // One that is down is asked again at the first call.
  await learn().catch(() => {});
  return {
    get traits() {
      return traitsOf(target, facts, served);
    },
    check: (signal) => reaching(signal, learn),
    providerModels: async () => [],

    async complete(request, options) {
      await reaching(options.signal, confirm);
      const traits = traitsOf(target, facts, served);
      const prepared = await prepare(request, target, traits);
      const counted = await count(prepared, options.signal);
      const exact = counted > 0 && prepared.files.size === 0;
      const promptTokens = exact ? counted : Math.max(counted, padded(request.promptTokens));
      if (promptTokens + Math.min(request.maxTokens, SMALLEST_REPLY_TOKENS) > traits.window) {
        throw new OverflowError(
          `The conversation is too long for the ${traits.window} tokens that Ollama gives ${target.id}. ` +
            "Raise OLLAMA_CONTEXT_LENGTH on its server, and restart it and besom.",
        );
      }
      const room = replyRoom(request.maxTokens, promptTokens, traits);
      prepared.body.max_tokens = room.tokens;
      const reply = blameWindow(await send(client, target, request, prepared, options), room.tight);
      // The prompt size in Ollama's stream is approximate.
      const usage = exact ? { ...reply.usage, input: counted, cacheRead: 0 } : reply.usage;
      return { ...reply, usage, measured: exact };
    },
  };
}

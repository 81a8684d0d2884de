// What Ollama knows of a model, and the window to ask it for.
import { z } from "zod";
import { isRecord } from "../../../common/json.js";
import { SMALLEST_WINDOW } from "../../config/agent.js";
import { AccountError } from "../errors.js";
import { classify, type ErrorResponse } from "../failure.js";
import { askServer } from "../local/server.js";
import { tokenCount } from "../reply.js";
import type { Target } from "../route.js";

/** Replaces Ollama's default of 4,096. Its KV cache takes about 2 GB on a model of 8 billion parameters. */
const ASKED_WINDOW = 16_384;
const LOAD_TIMEOUT_MS = 300_000;
/** Older builds cannot be told to refuse a prompt that is too long. */
const TOO_OLD = /^0\.([1-9]|1[0-2])\./;

const details = z.object({ family: z.string(), parameter_size: z.string(), quantization_level: z.string() });
const shownModel = z.object({
  parameters: z.string().catch(""),
  template: z.string().catch(""),
  capabilities: z.array(z.string()).catch(["completion", "tools"]),
  details: details.optional().catch(undefined),
  model_info: z.record(z.string(), z.unknown()).catch({}),
  remote_host: z.string().catch(""),
});
const listedModels = z.object({
  models: z.array(
    z.object({ name: z.string(), context_length: z.number().catch(0), details: details.optional().catch(undefined) }),
  ),
});

type Shown = z.output<typeof shownModel>;

export type ModelInfo = Awaited<ReturnType<typeof fetchModelInfo>>;

export function toErrorResponse(status: number | undefined, data: unknown): ErrorResponse {
  const message = isRecord(data) && typeof data.error === "string" ? data.error : "";
  return { status, code: /exceeds the context length/.test(message) ? "context_length_exceeded" : "", message };
}

async function ask(target: Target, path: string, body?: object, signal?: AbortSignal): Promise<unknown> {
  const { status, data } = await askServer(target, `/api/${path}`, { body, signal });
  if (status >= 400) throw classify(target, toErrorResponse(status, data));
  return data;
}

/** A request without a prompt only loads the model: with the server's own window, unless one is given. */
export async function load(target: Target, window?: number): Promise<void> {
  const body = { model: target.id, stream: false, options: { num_ctx: window } };
  await ask(target, "generate", body, AbortSignal.timeout(LOAD_TIMEOUT_MS));
}

const listed = async (target: Target, path: "ps" | "tags") =>
  listedModels.safeParse(await ask(target, path)).data?.models ?? [];

export const pulledModels = async (target: Target): Promise<string[]> =>
  (await listed(target, "tags")).map(({ name }) => name).filter((name) => !/embed/i.test(name));

const withTag = (name: string): string => (name.includes(":") ? name : `${name}:latest`).toLowerCase();

/** Weights that several names share are listed under the name that loaded them. */
async function runningWindow(target: Target, shown: Shown): Promise<number | undefined> {
  const running = await listed(target, "ps");
  const found =
    running.find(({ name }) => withTag(name) === withTag(target.id)) ??
    running.find((each) => each.details && JSON.stringify(each.details) === JSON.stringify(shown.details));
  return found?.context_length;
}

/** The Modelfile's window, or else the server's default, which depends on its machine and shows only once loaded. */
async function ownWindow(target: Target, shown: Shown): Promise<number> {
  const known = Number(/^num_ctx\s+(\d+)/m.exec(shown.parameters)?.[1]) || (await runningWindow(target, shown));
  if (known) return known;
  await load(target);
  return (await runningWindow(target, shown)) ?? 0;
}

async function windowToAskFor(target: Target, shown: Shown, trained: number): Promise<number> {
  if (trained <= SMALLEST_WINDOW) return trained;
  const own = await ownWindow(target, shown);
  return own >= SMALLEST_WINDOW ? own : ASKED_WINDOW;
}

export async function fetchModelInfo(target: Target) {
  const { id, described, provider } = target;
  const [data, about] = await Promise.all([ask(target, "show", { model: id }), askServer(target, "/api/version")]);
  const shown = shownModel.safeParse(data).data;
  if (!shown) throw new AccountError(`What answers at ${provider.baseUrl} is not Ollama. Check the address.`);
  const version = isRecord(about.data) ? String(about.data.version) : "";
  if (TOO_OLD.test(version)) {
    throw new AccountError(`Ollama ${version} cuts a long prompt without saying so. Update it to 0.13 or later.`);
  }
  const can = (capability: string) => shown.capabilities.includes(capability);
  if (!can("completion")) throw new AccountError(`${id} is not a model that can chat. Choose another.`);

  const length = Object.entries(shown.model_info).find(([key]) => /^[^.]+\.context_length$/.test(key))?.[1];
  const trained = tokenCount(length) || Number.POSITIVE_INFINITY;
  // A remote model runs in Ollama's cloud, at its full length.
  const isRemote = Boolean(shown.remote_host) || new URL(provider.baseUrl ?? "").hostname === "ollama.com";
  const asked =
    described?.contextWindow ??
    (isRemote ? tokenCount(length) || ASKED_WINDOW : await windowToAskFor(target, shown, trained));
  return {
    window: Math.min(asked, trained),
    tools: can("tools"),
    images: can("vision"),
    // Most thinking models have only an on/off switch.
    thinking: !can("thinking") ? "none" : shown.details?.family === "gptoss" ? "levels" : "switch",
    // Other templates close the last message, and the model would then start a new one.
    takesPrefill: !can("thinking") && /not \$last/.test(shown.template),
    isRemote,
  } as const;
}

// Calls to a local server's own API: to detect which server it is, and for llama-server's special needs.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { ModelRequest } from "../../context/request.js";
import { CHECK_TIMEOUT_MS, type Target } from "../route.js";

type Options = { body?: object; signal?: AbortSignal };

/** Calls a path of a local server's own API, which lies beside `/v1`. */
export function callServer({ provider, fetch }: Target, path: string, options: Options = {}): Promise<Response> {
  const { credential, settings, baseUrl = "" } = provider;
  const { body, signal = AbortSignal.timeout(CHECK_TIMEOUT_MS) } = options;
  return fetch(baseUrl.replace(/\/v1$/, "") + path, {
    method: body ? "POST" : "GET",
    headers: {
      ...(body && { "content-type": "application/json" }),
      ...(credential && { authorization: `Bearer ${credential.value}` }),
      ...settings.headers,
    },
    body: body && JSON.stringify(body),
    signal,
  });
}

/** `data` is undefined for an answer that is not JSON. */
export async function askServer(...call: Parameters<typeof callServer>): Promise<{ status: number; data: unknown }> {
  const response = await callServer(...call);
  return { status: response.status, data: await response.json().catch(() => undefined) };
}

/** The same for every spelling of a server's address on this machine. */
export function serverAddress({ provider }: Target): string {
  const { hostname, port } = new URL(provider.baseUrl ?? "");
  return `${/^(127\.0\.0\.1|\[::1\]|0\.0\.0\.0)$/.test(hostname) ? "localhost" : hostname}:${port}`;
}

const PROBE_TIMEOUT_MS = 3000;

/** What a server says of the model. What it does not say is left unset. */
export type Served = { window: number; tools?: boolean; images?: boolean };

export type Server =
  | ({ kind: "llama.cpp" | "vllm" | "lm-studio" } & Served)
  | { kind: "ollama" }
  | { kind: "other" }
  /** It is down, or still starting. */
  | { kind: "unknown" };

const flag = z.boolean().optional().catch(undefined);
const size = z.number().int().positive();

const llamaProps = z.object({
  default_generation_settings: z.object({ n_ctx: size }),
  chat_template_caps: z.object({ supports_tools: flag, supports_tool_calls: flag }).optional(),
  modalities: z.object({ vision: flag }).optional(),
});
const ollamaVersion = z.object({ version: z.string().regex(/^\d+\.\d+\.\d+/) }).strict();
const llamaModel = z.object({ owned_by: z.literal("llamacpp"), meta: z.object({ n_ctx: size }) });
const vllmModel = z.object({ owned_by: z.literal("vllm"), max_model_len: size });
const studioModel = z.object({
  type: z.string(),
  max_context_length: size,
  loaded_context_length: size.optional(),
});
const modelList = z.object({ data: z.array(z.looseObject({ id: z.string() })) });

function fromProps(data: unknown): Server | undefined {
  const props = llamaProps.safeParse(data).data;
  if (!props) return undefined;
  const { supports_tools, supports_tool_calls } = props.chat_template_caps ?? {};
  const window = props.default_generation_settings.n_ctx;
  return { kind: "llama.cpp", window, tools: supports_tools || supports_tool_calls, images: props.modalities?.vision };
}

/** A server that runs one model takes any name for it. */
function entryIn(list: unknown, id: string): unknown {
  const entries = modelList.safeParse(list).data?.data ?? [];
  return entries.find((entry) => entry.id === id) ?? (entries.length === 1 ? entries[0] : undefined);
}

function fromList(list: unknown, { id, provider }: Target): Server | undefined {
  const entry = entryIn(list, id);
  const llama = llamaModel.safeParse(entry).data;
  if (llama) return { kind: "llama.cpp", window: llama.meta.n_ctx };
  const vllm = vllmModel.safeParse(entry).data;
  // Paid hosts run vLLM too, but always over HTTPS.
  return vllm && provider.baseUrl?.startsWith("http:") ? { kind: "vllm", window: vllm.max_model_len } : undefined;
}

function fromStudioList(list: unknown, { id }: Target): Server | undefined {
  const model = studioModel.safeParse(entryIn(list, id)).data;
  if (!model) return undefined;
  const window = model.loaded_context_length ?? model.max_context_length;
  return { kind: "lm-studio", window, images: model.type === "vlm" };
}

/** Being on this machine does not make a server local, since a gateway there may bill. It must identify itself. */
export async function detectServer(target: Target): Promise<Server> {
  const probes: [path: string, read: (data: unknown, target: Target) => Server | undefined][] = [
    [`/props?model=${encodeURIComponent(target.id)}`, fromProps],
    ["/api/version", (data) => (ollamaVersion.safeParse(data).success ? { kind: "ollama" } : undefined)],
    ["/v1/models", fromList],
    ["/api/v0/models", fromStudioList],
  ];
  const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
  const found = await Promise.all(
    probes.map(async ([path, read]): Promise<Server | undefined> => {
      const answer = await askServer(target, path, { signal }).catch(() => undefined);
      return !answer || answer.status >= 502 ? { kind: "unknown" } : read(answer.data, target);
    }),
  );
  return found.find((each) => each && each.kind !== "unknown") ?? found.find(Boolean) ?? { kind: "other" };
}

/** llama-server looks for clients that have left once a second. */
const NOTICED_WITHIN_MS = 1200;
const POLL_MS = 25;
/** The server answers only between two batches of a prompt, and a batch can take this long. */
const BATCH_TIMEOUT_MS = 120_000;

const slots = z.array(z.object({ is_processing: z.boolean() }));

/** Thinking is set through the chat template, which refuses a prefill while it is on. */
export function forLlama({ effort, ...request }: ModelRequest): ModelRequest {
  const level = request.prefill ? "off" : effort;
  if (!level) return request;
  const options = {
    enable_thinking: level !== "off",
    ...(effort && { reasoning_effort: effort === "off" ? "low" : effort }),
  };
  return { ...request, extraBody: { chat_template_kwargs: options } };
}

/** Waits until an aborted call has left its slot. A call sent earlier would get another slot, without the KV cache. */
export async function slotFreed(target: Target): Promise<void> {
  const noticedAt = performance.now() + NOTICED_WITHIN_MS;
  for (;;) {
    // A slot that is still busy after that time belongs to another client.
    const isLast = performance.now() >= noticedAt;
    const answer = await askServer(target, `/slots?model=${encodeURIComponent(target.id)}`, {
      signal: AbortSignal.timeout(BATCH_TIMEOUT_MS),
    }).catch(() => undefined);
    if (isLast || slots.safeParse(answer?.data).data?.every((slot) => !slot.is_processing)) return;
    await sleep(POLL_MS);
  }
}

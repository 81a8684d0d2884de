// Detects which server is at an address. Being on this machine is not enough to count as local: a gateway may bill.
import { z } from "zod";
import type { Target } from "../route.js";
import { askServer } from "./http.js";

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

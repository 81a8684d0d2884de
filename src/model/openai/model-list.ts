// What a provider's list of models says. Each server adds fields of its own to the id.

import type { OpenAI } from "openai";
import { z } from "zod";
import { isRecord } from "../../../common/json.js";
import type { ModelTraits } from "../../context/request.js";
import { AccountError } from "../errors.js";
import { classify, probe } from "../failure.js";
import { CHECK_TIMEOUT_MS, type Target } from "../route.js";
import { knownHost, toFailure } from "./client.js";

/** A field of another type than the one expected is as good as missing. */
const maybe = <Type extends z.ZodType>(type: Type) => type.optional().catch(undefined);
const size = maybe(z.int().positive());
const words = maybe(z.array(z.string()));
const flag = maybe(z.boolean());

const entry = z.object({
  id: z.string(),
  owned_by: maybe(z.string()),
  aliases: words,
  // OpenRouter's.
  context_length: size,
  top_provider: maybe(z.object({ context_length: size, max_completion_tokens: size })),
  architecture: maybe(z.object({ input_modalities: words, output_modalities: words })),
  supported_parameters: words,
  // Mistral's.
  max_context_length: size,
  capabilities: maybe(z.object({ completion_chat: flag, function_calling: flag, vision: flag })),
  // Groq's, vLLM's, LiteLLM's and Together's.
  context_window: size,
  max_completion_tokens: size,
  max_model_len: size,
  max_input_tokens: size,
  max_output_tokens: size,
  type: maybe(z.string()),
  mode: maybe(z.string()),
});

type ListedModel = z.output<typeof entry>;

/** Empty for an answer that is no list. Gemini's ids lose the prefix that calls do without. */
function readModelList(answer: unknown): ListedModel[] {
  const list = z.object({ data: z.array(z.unknown()) }).safeParse(answer).data?.data ?? answer;
  return (Array.isArray(list) ? list : [])
    .flatMap((each) => entry.safeParse(each).data ?? [])
    .map((model) => (model.owned_by === "google" ? { ...model, id: model.id.replace(/^models\//, "") } : model));
}

const plainId = (id: string): string => id.toLowerCase().replace(/^models\/|:latest$/g, "");

export function findModel(list: ListedModel[], id: string): ListedModel | undefined {
  const named = (name: string) =>
    list.find((model) => [model.id, ...(model.aliases ?? [])].map(plainId).includes(name));
  // Gateways take a hint for routing after the id, such as `:nitro`.
  return named(plainId(id)) ?? named(plainId(id).replace(/:[\w-]+$/, ""));
}

const NOT_FOR_CHAT =
  /embed|rerank|moderation|whisper|transcribe|dall-e|imagen|stable-diffusion|davinci|babbage|turbo-instruct|\b(tts|speech|audio|realtime|live|image|video|sora|veo|lyria|flux|aqa|ocr)\b/i;

export function isChatModel({ id, type = "", mode = "", architecture, capabilities }: ListedModel): boolean {
  const outputs = architecture?.output_modalities;
  if (outputs) return outputs.includes("text");
  return capabilities?.completion_chat ?? !NOT_FOR_CHAT.test(`${id} ${type} ${mode}`.replaceAll("_", " "));
}

/** Only the traits that the entry gives. */
export function listedTraits(model: ListedModel): Partial<ModelTraits> {
  const { top_provider: top, architecture, capabilities } = model;
  const windows = [
    ...[top?.context_length, model.context_length, model.max_context_length],
    ...[model.context_window, model.max_model_len, model.max_input_tokens],
  ];
  const traits: Partial<ModelTraits> = {
    window: windows.find(Boolean),
    maxOutput: top?.max_completion_tokens ?? model.max_completion_tokens ?? model.max_output_tokens,
    tools: model.supported_parameters?.includes("tools") ?? capabilities?.function_calling,
    images: architecture?.input_modalities?.includes("image") ?? capabilities?.vision,
    documents: architecture?.input_modalities?.includes("file"),
  };
  return Object.fromEntries(Object.entries(traits).filter(([, value]) => value !== undefined));
}

function get(client: OpenAI, target: Target, path: string, signal: AbortSignal, mustExist = false): Promise<unknown> {
  return probe(target, { signal, toFailure, mustExist }, (options) => client.get<unknown>(path, options));
}

/** Empty where the server has no list. Throws if it is unreachable, or refuses the key. */
export const listModels = async (client: OpenAI, target: Target, signal = AbortSignal.timeout(CHECK_TIMEOUT_MS)) =>
  readModelList(await get(client, target, "/models", signal));

/** Whether the server may answer to an id that its list lacks. */
function takesUnlistedId(list: ListedModel[], { id, provider }: Target): boolean {
  const host = knownHost(provider);
  // Azure lists models, and is called by the names of deployments. OpenRouter does not list an account's presets.
  if (list.length === 0 || host === "azure" || (host === "openrouter" && id.includes("@preset/"))) return true;
  if (list.some((model) => model.id.endsWith("*") && id.startsWith(model.id.slice(0, -1)))) return true;
  return list.length === 1 && /llamacpp|koboldcpp/.test(`${provider.name} ${list[0]?.owned_by}`);
}

export async function checkModel(client: OpenAI, target: Target, signal: AbortSignal): Promise<void> {
  const { id, provider } = target;
  const host = provider.official ? knownHost(provider) : "other";
  const ownPage = `/models/${encodeURIComponent(id)}`;
  const notForChat = () => new AccountError(`${id} is not a chat model. Choose another of ${provider.name}'s models.`);
  if (host === "openai" || host === "google") {
    await get(client, target, ownPage, signal, true);
    if (!id.startsWith("ft:") && !isChatModel({ id })) throw notForChat();
    return;
  }
  // OpenRouter lists its models to anyone, so only its page about the key tests the key.
  if (host === "openrouter") await get(client, target, "/key", signal);
  const list = await listModels(client, target, signal);
  const listed = findModel(list, id);
  // A server's owner can name a model anything, so judge by the listed type alone and ignore the name.
  if (listed && !isChatModel({ ...listed, id: "" })) throw notForChat();
  if (listed || takesUnlistedId(list, target)) return;
  const page = await get(client, target, ownPage, signal);
  if (!(isRecord(page) && page.id)) throw classify(target, { status: 404, code: "model_not_found", message: "" });
}

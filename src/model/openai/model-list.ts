// What a provider's list of models says. Each server adds fields of its own to the id.
import { z } from "zod";
import type { ModelTraits } from "../../context/request.js";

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

export type ListedModel = z.output<typeof entry>;

/** Empty for an answer that is no list. Gemini's ids lose the prefix that calls do without. */
export function readModelList(answer: unknown): ListedModel[] {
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

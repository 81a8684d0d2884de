import { z } from "zod";
import { count, nonBlank, section, usd } from "./values.js";

const model = z.strictObject({
  id: nonBlank.describe("The model's id at this provider."),
  name: nonBlank.optional().describe("A label for whoever reads the file."),
  contextWindow: count.min(1024).optional().describe("The model's window, in tokens."),
  maxTokens: count.min(1).optional().describe("The longest reply that it can write, in tokens."),
  input: z
    .array(z.enum(["text", "image", "document"]))
    .optional()
    .describe("What it can be shown. `document` means PDF."),
  tools: z.boolean().optional().describe("Set it to false for a model that cannot call tools."),
});

const provider = (apis: string[]) =>
  z.strictObject({
    api: z
      .enum(apis)
      .optional()
      .describe("The API that it speaks. By default a built-in provider's own, else Chat Completions."),
    baseUrl: nonBlank.optional().describe("Its address."),
    apiKey: nonBlank
      .optional()
      .describe(`Its API key, or \`\${NAME}\` for a variable. It wins over the usual variable.`),
    authToken: nonBlank.optional().describe("A bearer token, in place of a key."),
    headers: z.record(z.string(), z.string().trim()).default({}).describe("More headers for every request."),
    webSearch: z
      .boolean()
      .optional()
      .describe("Whether it runs Anthropic's web search. By default Anthropic itself, Vertex and Foundry do."),
    timeoutSeconds: z
      .number()
      .positive()
      .max(86_400)
      .optional()
      .describe(
        "Give up on a call that is silent this long. By default 120 for Claude, by measured speed for a local server, else 300.",
      ),
    models: z.array(model).default([]).describe("Facts about its models, where besom does not know them."),
  });

const prices = z.strictObject({
  input: usd.describe("US dollars for a million input tokens."),
  output: usd.describe("The same for output."),
  cacheRead: usd.optional().describe("The same for cache reads. By default the list price, else `input`."),
  cacheWrite5m: usd
    .optional()
    .describe("The same for 5-minute cache writes, or OpenAI's 30-minute ones. By default 1.25 times `input`."),
  cacheWrite1h: usd
    .optional()
    .describe("The same for 1-hour cache writes, or OpenAI's 12-hour ones. By default twice `input`, or 2.5 times."),
});

export const modelsSection = (apis: string[]) =>
  section({
    providers: z
      .record(z.string(), provider(apis))
      .default({})
      .describe("Providers by name: changes to a built-in one, or an endpoint of your own."),
    prices: z
      .record(z.string(), prices)
      .default({})
      .describe("Prices by `provider/model-id`. They win over the catalogue."),
  });

export type ModelSettings = z.output<ReturnType<typeof modelsSection>>;
export type ProviderSettings = z.output<ReturnType<typeof provider>>;
export type PriceSettings = z.output<typeof prices>;

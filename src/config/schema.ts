import { z } from "zod";
import { SetupError } from "../../common/errors.js";
import { agentDefaults } from "./agent.js";
import { channels } from "./channels.js";
import { modelsSection } from "./models.js";
import { tools } from "./tools.js";
import { byteSize, nonBlank, section, toggle } from "./values.js";

const backup = section({
  enabled: toggle(true, "Make a backup each day, in `$BESOM_HOME/backups`."),
  keepDays: z.number().int().min(1).max(3650).default(7).describe("How many daily backups are kept."),
});

const transcription = z
  .strictObject({
    baseUrl: z
      .url({ protocol: /^https?$/, error: 'must be an address, such as "http://localhost:8000/v1"' })
      .optional()
      .describe("An OpenAI-compatible endpoint, up to and with `/v1`. By default OpenAI's."),
    apiKey: nonBlank.optional().describe("Its key. For OpenAI's own, by default `OPENAI_API_KEY`."),
    model: nonBlank.default("whisper-1").describe("The model that transcribes."),
  })
  .optional()
  .describe("Where voice notes and recordings are transcribed. Unset, they are not.");

const media = section({
  maxChatBytes: byteSize
    .prefault("1gb")
    .describe(
      "Once a chat's media folder is this large, only owners' attachments are taken. Tools may store half as much.",
    ),
  transcription,
});
export type TranscriptionSettings = NonNullable<z.output<typeof transcription>>;

/** `apis` are the values of a provider's `api`. They come from the list of providers, which lies above this folder. */
export const settingsSchemaFor = (apis: string[]) =>
  z.strictObject({
    $schema: z.string().optional().describe("Where an editor finds `config.schema.json`."),
    agents: section({ defaults: agentDefaults }),
    models: modelsSection(apis),
    tools,
    // For editors. Its servers are moved to `tools.mcp.servers` before the settings are parsed.
    mcpServers: z.looseObject({}).optional().describe("MCP servers, as their READMEs give them."),
    media,
    channels,
    backup,
  });

export type Settings = z.output<ReturnType<typeof settingsSchemaFor>>;

/** The process's environment, merged over `$BESOM_HOME/.env`. */
export type Environment = Readonly<Record<string, string | undefined>>;

/** `${NAME}` in a credential or a header stands for that variable, so that secrets can stay out of the settings. */
export const VARIABLE = /\$\{(\w+)\}/g;

/** `path` names the setting that `values` are from. */
export function withVariables<Values extends Record<string, string | undefined>>(
  values: Values,
  env: Environment,
  path: string,
): Values {
  function lookUp(_whole: string, name: string): string {
    const value = env[name];
    if (!value) throw new SetupError(`${path} uses ${name}, which is not set. Set it in besom's .env.`);
    return value;
  }
  const filled = Object.entries(values).map(([key, value]) => [key, value?.replace(VARIABLE, lookUp)]);
  return Object.fromEntries(filled);
}

import { parse } from "dotenv";
import { BOT_PLATFORMS, BOTS } from "../../bots/platforms.js";
import { SetupError } from "../../common/errors.js";
import type { Environment } from "./schema.js";
import { nearest } from "./suggest.js";

/** What besom reads from the environment. The settings' reference is made from this. */
export const VARIABLES: Record<string, string> = {
  BESOM_HOME: "The folder for settings and data. By default `~/.besom`. It cannot be set in `.env`, which lies there.",
  ...Object.fromEntries(Object.values(BOTS).map(({ tokenVariable, name }) => [tokenVariable, `Turns ${name} on.`])),
  ANTHROPIC_API_KEY: "The key for provider `anthropic`.",
  ANTHROPIC_AUTH_TOKEN: "A bearer token, in place of the key.",
  ANTHROPIC_WORKSPACE_ID: "The workspace to use, for a key that is not scoped to one.",
  ANTHROPIC_BASE_URL: "Another endpoint for provider `anthropic`.",
  OPENAI_API_KEY: "The key for OpenAI's models and for its transcription.",
  OPENAI_BASE_URL: "Another endpoint for provider `openai`.",
  OPENROUTER_API_KEY: "The key for OpenRouter.",
  GEMINI_API_KEY: "The key for Google's models.",
  GOOGLE_API_KEY: "The same, if that is unset.",
  OLLAMA_API_KEY: "The key for an Ollama that wants one.",
  AWS_REGION: "Bedrock's region.",
  AWS_DEFAULT_REGION: "The same, if that is unset.",
  AWS_BEARER_TOKEN_BEDROCK: "A Bedrock API key.",
  AWS_ACCESS_KEY_ID: "An access key for Bedrock, in place of that.",
  AWS_SECRET_ACCESS_KEY: "Its secret.",
  AWS_SESSION_TOKEN: "Its session token, if it is temporary.",
  AWS_PROFILE: "An AWS profile for Bedrock, in place of any key.",
  ANTHROPIC_BEDROCK_MANTLE_BASE_URL: "Another endpoint for Bedrock.",
  ANTHROPIC_BEDROCK_BASE_URL: "The same, for the ids on its older endpoint, such as `us.anthropic.…`.",
  ANTHROPIC_VERTEX_PROJECT_ID: "Vertex's project.",
  GOOGLE_CLOUD_PROJECT: "The same, if that is unset.",
  CLOUD_ML_REGION: "Vertex's region. By default `global`.",
  GOOGLE_APPLICATION_CREDENTIALS: "The file of Google Cloud credentials, for Vertex.",
  ANTHROPIC_VERTEX_BASE_URL: "Another endpoint for Vertex.",
  ANTHROPIC_FOUNDRY_API_KEY: "The key for Microsoft Foundry.",
  ANTHROPIC_FOUNDRY_RESOURCE: "The name of the Foundry resource.",
  ANTHROPIC_FOUNDRY_BASE_URL: "Foundry's endpoint, in place of that name.",
  BRAVE_API_KEY: "The key for web search through Brave.",
  REDIS_URL: "A Redis of your own. Without it besom runs a private one.",
  HTTPS_PROXY: "The [proxy](install.md#behind-a-proxy) for HTTPS and for Discord's gateway.",
  HTTP_PROXY: "The proxy for plain HTTP, and for HTTPS if that has none.",
  NO_PROXY: "Hosts, domains and address ranges that are reached without a proxy. Loopback always is.",
  https_proxy: "The same as `HTTPS_PROXY`, over which it wins.",
  http_proxy: "The same for `HTTP_PROXY`.",
  no_proxy: "The same for `NO_PROXY`.",
  BESOM_LOG_LEVEL: "`trace`, `debug`, `info` (the default), `warn`, `error`, `fatal` or `silent`.",
  BESOM_METRICS_PORT: "Serve `/healthz` and `/metrics` on this port.",
  BESOM_METRICS_HOST: "The address to serve them on. By default loopback.",
};

/** Trimmed, and without the blank values. */
export const tidy = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])));

export function parseEnvFile(text: string): { env: Environment; warnings: string[] } {
  const env = parse(text);
  const names = Object.keys(VARIABLES);
  const warnings: string[] = [];
  const multiLineValues = Object.values(env).filter((value) => value.includes("\n"));

  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const warn = (problem: string) => warnings.push(`line ${index + 1} ${problem}`);
    const [name] = Object.keys(parse(line));
    if (/^\s*(#|$)/.test(line) || multiLineValues.some((value) => value.includes(line.replace(/["'`]\s*$/, ""))))
      continue;
    if (!name) warn("is not NAME=value, and is ignored.");
    else if (name === "BESOM_HOME") warn("sets BESOM_HOME, which counts only in the real environment.");
    else if (!names.includes(name)) {
      // Other names are welcome, for providers and MCP servers, so only a near miss is worth a word.
      const meant = nearest(
        name.replace(new RegExp(`(${BOT_PLATFORMS.join("|")})_TOKEN`, "i"), "$1_BOT_TOKEN"),
        names,
        2,
      );
      if (meant && !env[meant]) warn(`sets ${name}. Did you mean ${meant}?`);
    }
  }
  return { env: tidy(env), warnings };
}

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

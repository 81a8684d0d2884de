import { parse } from "dotenv";
import { BOT_PLATFORMS, BOTS } from "../../../bots/platforms.js";
import { nearest } from "../../../common/text.js";
import type { Environment } from "../../config/schema.js";
import { PROVIDERS } from "../../model/registry/providers.js";

/** The environment variables that besom reads. docs/settings.md is generated from this. */
export const VARIABLES: Record<string, string> = {
  BESOM_HOME: "The folder for settings and data. By default `~/.besom`. It cannot be set in `.env`, which lies there.",
  ...Object.fromEntries(Object.values(BOTS).map(({ tokenVariable, name }) => [tokenVariable, `Turns ${name} on.`])),
  ...Object.fromEntries(PROVIDERS.flatMap(({ variables = {} }) => Object.entries(variables))),
  BRAVE_API_KEY: "The key for web search through Brave.",
  REDIS_URL: "A [Redis of your own](scale.md#redis). Without it besom runs a private one.",
  HTTPS_PROXY: "The [proxy](install.md#behind-a-proxy) for HTTPS and for Discord's gateway.",
  HTTP_PROXY: "The proxy for plain HTTP, and for HTTPS if that has none.",
  NO_PROXY: "Hosts, domains and address ranges that are reached without a proxy. Loopback always is.",
  https_proxy: "The same as `HTTPS_PROXY`, over which it wins.",
  http_proxy: "The same for `HTTP_PROXY`.",
  no_proxy: "The same for `NO_PROXY`.",
  BESOM_MODELS: "The folder for the [embedding model](memory.md#the-embedding-model). By default `models` in the home.",
  HF_HUB_OFFLINE: "With `1`, the embedding model is never downloaded.",
  HF_ENDPOINT: "A mirror of huggingface.co to download it from.",
  BESOM_LOG_LEVEL: "`trace`, `debug`, `info` (the default), `warn`, `error`, `fatal` or `silent`.",
  BESOM_METRICS_PORT: "Serve `/healthz` and `/metrics` on this port.",
  BESOM_METRICS_HOST: "The address to serve them on. By default loopback.",
};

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
      // Unknown names are allowed, for providers and MCP servers, so only a likely typo gets a warning.
      const withBot = name.replace(new RegExp(`(${BOT_PLATFORMS.join("|")})_TOKEN`, "i"), "$1_BOT_TOKEN");
      const meant = nearest(withBot, names, 2);
      if (meant && !env[meant]) warn(`sets ${name}. Did you mean ${meant}?`);
    }
  }
  return { env: tidy(env), warnings };
}

// From a provider's name, the settings and the environment to an address and a credential.

import { SetupError } from "../../common/errors.js";
import { withVariables } from "../config/environment.js";
import type { ModelSettings, ProviderSettings } from "../config/models.js";
import type { Environment } from "../config/schema.js";

/** "completions" stands for both of OpenAI's APIs. */
export type ProviderKind = "anthropic" | "bedrock" | "vertex" | "foundry" | "ollama" | "messages" | "completions";

export type Credential = { kind: "api-key" | "token"; value: string };

export type Provider = {
  name: string;
  kind: ProviderKind;
  /** It is called through OpenAI's Responses API, in place of Chat Completions. */
  usesResponses: boolean;
  /** What messages call it. */
  label: string;
  /** Unset where a cloud's SDK derives it. */
  baseUrl: string | undefined;
  /** It is a built-in provider at its maker's own address. */
  official: boolean;
  credential: Credential | undefined;
  /** Where the credential is, or would be, set. */
  credentialSource: string;
  settings: ProviderSettings;
};

type BuiltIn = {
  kind: ProviderKind;
  label: string;
  baseUrl?: string;
  urlVariable?: string;
  keyVariables?: string[];
  tokenVariable?: string;
  /** What signs in when there is no key: a cloud's own chain. */
  chain?: string;
  keyless?: boolean;
  /** The settings may name any API for it. */
  speaksEveryApi?: boolean;
};

const bedrock: BuiltIn = {
  kind: "bedrock",
  label: "Amazon Bedrock",
  urlVariable: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
  keyVariables: ["AWS_BEARER_TOKEN_BEDROCK"],
  chain: "the AWS credentials (AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE)",
};
const vertex: BuiltIn = {
  kind: "vertex",
  label: "Vertex AI",
  urlVariable: "ANTHROPIC_VERTEX_BASE_URL",
  chain: "the Google Cloud credentials (GOOGLE_APPLICATION_CREDENTIALS)",
};
const foundry: BuiltIn = {
  kind: "foundry",
  label: "Microsoft Foundry",
  urlVariable: "ANTHROPIC_FOUNDRY_BASE_URL",
  keyVariables: ["ANTHROPIC_FOUNDRY_API_KEY"],
};

const BUILT_IN = new Map<string, BuiltIn>(
  Object.entries({
    anthropic: {
      kind: "anthropic",
      label: "Anthropic",
      baseUrl: "https://api.anthropic.com",
      urlVariable: "ANTHROPIC_BASE_URL",
      keyVariables: ["ANTHROPIC_API_KEY"],
      tokenVariable: "ANTHROPIC_AUTH_TOKEN",
    },
    bedrock,
    vertex,
    foundry,
    // The same three, as OpenClaw names them.
    "amazon-bedrock": bedrock,
    "anthropic-vertex": vertex,
    "microsoft-foundry": foundry,
    ollama: {
      kind: "ollama",
      label: "Ollama",
      baseUrl: "http://127.0.0.1:11434",
      keyVariables: ["OLLAMA_API_KEY"],
      keyless: true,
    },
    llamacpp: {
      kind: "completions",
      label: "llama-server",
      baseUrl: "http://127.0.0.1:8080/v1",
      keyVariables: ["LLAMA_API_KEY"],
      keyless: true,
      speaksEveryApi: true,
    },
    openai: {
      kind: "completions",
      label: "OpenAI",
      baseUrl: "https://api.openai.com/v1",
      urlVariable: "OPENAI_BASE_URL",
      keyVariables: ["OPENAI_API_KEY"],
    },
    google: {
      kind: "completions",
      label: "Google",
      baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
      keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    },
    openrouter: {
      kind: "completions",
      label: "OpenRouter",
      baseUrl: "https://openrouter.ai/api/v1",
      keyVariables: ["OPENROUTER_API_KEY"],
    },
  } satisfies Record<string, BuiltIn>),
);

const NO_SETTINGS: ProviderSettings = { headers: {}, models: [] };
const KIND_OF_API = {
  "anthropic-messages": "messages",
  "openai-completions": "completions",
  "openai-responses": "completions",
} as const;

/** `name` is in lower case. */
export function resolveProvider(name: string, models: ModelSettings, env: Environment): Provider {
  const settings = Object.entries(models.providers).find(([key]) => key.toLowerCase() === name)?.[1];
  const path = `models.providers.${name}`;
  const known = BUILT_IN.get(name) ?? custom(name, settings, models);
  const { apiKey, authToken, headers, ...rest } = settings ?? NO_SETTINGS;
  const own = {
    ...rest,
    ...withVariables({ apiKey, authToken }, env, path),
    headers: withVariables(headers, env, path),
  };
  const kind = kindOf(known, own, path);

  const address = own.baseUrl ?? env[known.urlVariable ?? ""] ?? known.baseUrl;
  const checked = address && checkedUrl(address, kind, own.baseUrl ? `${path}.baseUrl` : `${known.urlVariable}`);
  // Nearly every server has its API under /v1. Settings that name the API give the address in full.
  const lacksPath = known.speaksEveryApi && !own.api && address && new URL(address).pathname === "/";
  const baseUrl = lacksPath ? `${checked}/v1` : checked;
  const official = BUILT_IN.has(name) && originOf(baseUrl) === originOf(known.baseUrl);

  const places = [
    { kind: "api-key", source: `${path}.apiKey`, value: own.apiKey },
    { kind: "token", source: `${path}.authToken`, value: own.authToken },
    ...(known.keyVariables ?? []).map((source) => ({ kind: "api-key", source, value: env[source] }) as const),
    { kind: "token", source: `${known.tokenVariable}`, value: env[known.tokenVariable ?? ""] },
  ] as const;
  const found = places.find(({ value }) => value);
  const credentialSource = found?.source ?? known.chain ?? known.keyVariables?.[0] ?? `${path}.apiKey`;
  if (!found && !known.chain && !known.keyless) {
    throw new SetupError(
      `${known.label} needs an API key. Set ${credentialSource} in the environment or in besom's .env.`,
    );
  }
  if (found?.value && !/^[!-~]+$/.test(found.value)) {
    throw new SetupError(`${found.source} holds a space or a character that no key has. Copy the key again.`);
  }
  for (const [header, value] of Object.entries(own.headers)) {
    if (!/^[\w-]+$/.test(header) || !/^[ -~]*$/.test(value)) {
      throw new SetupError(`${path}.headers holds a header that cannot be sent. Use plain ASCII, on one line.`);
    }
  }

  return {
    name,
    kind,
    usesResponses: kind === "completions" && (own.api ? own.api === "openai-responses" : name === "openai" && official),
    label: known.label,
    baseUrl,
    official,
    credential: found?.value ? { kind: found.kind, value: found.value } : undefined,
    credentialSource,
    settings: own,
  };
}

function custom(name: string, settings: ProviderSettings | undefined, models: ModelSettings): BuiltIn {
  if (!settings) {
    const names = [...new Set([...BUILT_IN.keys(), ...Object.keys(models.providers)])].join(", ");
    throw new SetupError(`There is no provider "${name}". Use one of ${names}, or add it under models.providers.`);
  }
  if (!settings.baseUrl) throw new SetupError(`models.providers.${name} needs a baseUrl.`);
  return { kind: "completions", label: `The provider "${name}"`, keyless: true, speaksEveryApi: true };
}

function kindOf(known: BuiltIn, { api, baseUrl }: ProviderSettings, path: string): ProviderKind {
  // Ollama speaks both APIs, and must be kept within its window whichever one the settings name.
  if (!api || known.kind === "ollama") return known.kind;
  if ((KIND_OF_API[api] === "completions") === (known.kind === "completions")) return known.kind;
  if (!baseUrl && !known.speaksEveryApi)
    throw new SetupError(`${path}.api is not the API that ${known.label} speaks. Remove it, or set baseUrl too.`);
  return KIND_OF_API[api];
}

const originOf = (url: string | undefined): string | undefined => url && new URL(url).origin;

function checkedUrl(address: string, kind: ProviderKind, source: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new SetupError(`${source} must be an address that starts with http:// or https://.`);
  }
  if (url.username || url.password || url.search) {
    throw new SetupError(`${source} must hold no user name, password or query. Put a credential in apiKey or headers.`);
  }
  const base = url.origin + url.pathname.replace(/\/+$/, "");
  // People paste the address of a whole call. The SDKs add these endings themselves.
  if (kind === "completions") return base.replace(/\/(chat\/completions|responses)$/, "");
  return kind === "vertex" ? base : base.replace(/\/v1(\/messages)?$/, "");
}

import { SetupError } from "../../../common/errors.js";
import type { ModelSettings, ProviderSettings } from "../../config/models.js";
import { type Environment, withVariables } from "../../config/schema.js";
import { anthropic, claudeClouds } from "../anthropic/provider.js";
import { ollama } from "../ollama/provider.js";
import { google, llamaCpp, openAi, openAiProtocol, openRouter } from "../openai/provider.js";
import type { Protocol, Provider, ProviderDescriptor } from "../route.js";

/** Every built-in provider. Of those that sell Claude, the built-in aliases prefer the earlier ones. */
export const PROVIDERS = [anthropic, ...claudeClouds, ollama, llamaCpp, openAi, google, openRouter];

export const providerNamed = (name: string) => PROVIDERS.find((provider) => provider.name === name);

/** The values that `models.providers.<name>.api` may have. */
export const API_NAMES = [...new Set(PROVIDERS.flatMap(({ protocol }) => protocol.apis))];

/** Whether the environment holds a hosted provider's key, or another address for the default provider. */
export const hasProviderVariable = (env: Environment): boolean =>
  PROVIDERS.filter(({ location }) => !location)
    .flatMap(({ keyVariables = [], tokenVariable }) => [...keyVariables, tokenVariable])
    .concat(anthropic.urlVariable)
    .some((name) => name && name in env);

const NO_SETTINGS: ProviderSettings = { headers: {}, models: [] };

/** Finds a provider's address and credential in its descriptor, the settings and `env`. `name` is in lower case. */
export function resolveProvider(name: string, models: ModelSettings, env: Environment): Provider {
  const settings = Object.entries(models.providers).find(([key]) => key.toLowerCase() === name)?.[1];
  const path = `models.providers.${name}`;
  const known = providerNamed(name) ?? custom(name, settings, models);
  const { apiKey, authToken, headers, ...rest } = settings ?? NO_SETTINGS;
  const own = {
    ...rest,
    ...withVariables({ apiKey, authToken }, env, path),
    headers: withVariables(headers, env, path),
  };
  const protocol = protocolOf(known, own, path);
  // A provider that the settings switch to another protocol is treated as any other server of that protocol.
  const { vendor, location, catalogueId }: Partial<ProviderDescriptor> = protocol === known.protocol ? known : {};

  const address = own.baseUrl ?? env[known.urlVariable ?? ""] ?? known.baseUrl;
  const whole = address && checkedUrl(address, own.baseUrl ? `${path}.baseUrl` : `${known.urlVariable}`);
  // Vertex's SDK expects the `/v1` in its address.
  const checked = protocol.callPath && vendor !== "vertex" ? whole?.replace(protocol.callPath, "") : whole;
  // Nearly every server has its API under /v1. Settings that name the API give the address in full.
  const lacksPath = known.speaksEveryApi && !own.api && address && new URL(address).pathname === "/";
  const baseUrl = lacksPath ? `${checked}/v1` : checked;
  const official = PROVIDERS.includes(known) && originOf(baseUrl) === originOf(known.baseUrl);

  const places = [
    { kind: "api-key", source: `${path}.apiKey`, value: own.apiKey },
    { kind: "token", source: `${path}.authToken`, value: own.authToken },
    ...(known.keyVariables ?? []).map((source) => ({ kind: "api-key", source, value: env[source] }) as const),
    { kind: "token", source: `${known.tokenVariable}`, value: env[known.tokenVariable ?? ""] },
  ] as const;
  const found = places.find(({ value }) => value);
  const credentialSource = found?.source ?? known.credentialChain ?? known.keyVariables?.[0] ?? `${path}.apiKey`;
  if (!found && !known.credentialChain && !known.keyless) {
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
    protocol,
    vendor,
    catalogueId,
    label: known.label,
    baseUrl,
    official,
    mayBeLocal: Boolean(protocol.hasLocalServers) && (official ? known.location === "local" : location !== "cloud"),
    credential: found?.value ? { kind: found.kind, value: found.value } : undefined,
    credentialSource,
    settings: own,
  };
}

function custom(name: string, settings: ProviderSettings | undefined, models: ModelSettings): ProviderDescriptor {
  if (!settings) {
    const names = [...new Set([...PROVIDERS.map((each) => each.name), ...Object.keys(models.providers)])].join(", ");
    throw new SetupError(`There is no provider "${name}". Use one of ${names}, or add it under models.providers.`);
  }
  if (!settings.baseUrl) throw new SetupError(`models.providers.${name} needs a baseUrl.`);
  return { name, protocol: openAiProtocol, label: `The provider "${name}"`, keyless: true, speaksEveryApi: true };
}

function protocolOf(known: ProviderDescriptor, { api, baseUrl }: ProviderSettings, path: string): Protocol {
  const named = PROVIDERS.find(({ protocol }) => api && protocol.apis.includes(api))?.protocol;
  // Ollama also speaks the other APIs, but only its own can keep a prompt within the window.
  if (!named || named === known.protocol || known.vendor === "ollama") return known.protocol;
  if (!baseUrl && !known.speaksEveryApi)
    throw new SetupError(`${path}.api is not the API that ${known.label} speaks. Remove it, or set baseUrl too.`);
  return named;
}

const originOf = (url: string | undefined): string | undefined => url && new URL(url).origin;

function checkedUrl(address: string, source: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new SetupError(`${source} must be an address that starts with http:// or https://.`);
  }
  if (url.username || url.password || url.search) {
    throw new SetupError(`${source} must hold no user name, password or query. Put a credential in apiKey or headers.`);
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

// Builds the SDK client for each endpoint that speaks the Messages API.
import type { Anthropic } from "@anthropic-ai/sdk";
import type { AuthClient } from "google-auth-library";
import { SetupError } from "../../../common/errors.js";
import { claudeName } from "../claude.js";
import { type Target, withoutAmbientSettings } from "../route.js";

export type Client = {
  beta: { messages: Pick<Anthropic["beta"]["messages"], "create" | "countTokens"> };
  models?: Anthropic["models"] | undefined;
};

function commonOptions({ provider, fetch }: Target) {
  // Claude's servers send pings while it thinks. Other servers may send nothing until they have read the prompt.
  const usualSeconds = provider.vendor ? 120 : 300;
  const idleMs = Math.ceil((provider.settings.timeoutSeconds ?? usualSeconds) * 1000);
  return {
    baseURL: provider.baseUrl,
    defaultHeaders: provider.settings.headers,
    fetch,
    maxRetries: 0,
    timeout: idleMs,
    streamIdleTimeout: idleMs,
    logLevel: "off",
    openTelemetry: false,
  } as const;
}

function required({ env, provider }: Target, what: string, ...names: string[]): string {
  const value = names.map((name) => env[name]).find(Boolean);
  if (!value) throw new SetupError(`${provider.label} needs ${what}. Set ${names[0]}.`);
  return value;
}

/** Bedrock's older endpoint serves inference profiles, ARNs, versioned ids, and all 4.6 models. */
const isOnBedrockRuntime = (id: string): boolean =>
  /^arn:|^[a-z-]+\.anthropic\.|-v\d+(:\d+)?$/.test(id) || /-4-6$/.test(claudeName(id) ?? "");

async function bedrock(target: Target): Promise<Client> {
  const { env, provider } = target;
  const awsRegion = required(target, "a region", "AWS_REGION", "AWS_DEFAULT_REGION");
  const awsAccessKey = env.AWS_ACCESS_KEY_ID;
  const secret = awsAccessKey && required(target, "the access key's secret", "AWS_SECRET_ACCESS_KEY");
  const { AWS_SESSION_TOKEN: awsSessionToken, AWS_PROFILE: awsProfile } = env;
  const options = { ...commonOptions(target), apiKey: provider.credential?.value ?? null, awsRegion };
  const { AnthropicBedrock, AnthropicBedrockMantle } = await import("@anthropic-ai/bedrock-sdk");
  if (!isOnBedrockRuntime(target.id)) {
    const signIn = { awsAccessKey, awsSecretAccessKey: secret, awsSessionToken, awsProfile };
    return withoutAmbientSettings(() => new AnthropicBedrockMantle({ ...options, ...signIn }));
  }
  const baseURL = provider.settings.baseUrl ? provider.baseUrl : env.ANTHROPIC_BEDROCK_BASE_URL;
  // This client has no option for a profile.
  const providerChainResolver = async () =>
    (await import("@aws-sdk/credential-providers")).fromNodeProviderChain({ profile: awsProfile });
  return withoutAmbientSettings(() =>
    awsAccessKey && secret
      ? new AnthropicBedrock({ ...options, baseURL, awsAccessKey, awsSecretKey: secret, awsSessionToken })
      : new AnthropicBedrock({ ...options, baseURL, ...(awsProfile && { providerChainResolver }) }),
  );
}

async function googleSignIn({ env, provider: { credential } }: Target) {
  const { GoogleAuth, OAuth2Client } = await import("google-auth-library");
  if (credential) {
    const authClient: AuthClient = new OAuth2Client({ credentials: { access_token: credential.value } });
    return { authClient };
  }
  const keyFilename = env.GOOGLE_APPLICATION_CREDENTIALS;
  return { googleAuth: new GoogleAuth({ keyFilename, scopes: "https://www.googleapis.com/auth/cloud-platform" }) };
}

async function vertex(target: Target): Promise<Client> {
  const projectId = required(target, "a project", "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT");
  const region = target.env.CLOUD_ML_REGION ?? "global";
  const [{ AnthropicVertex }, signIn] = await Promise.all([import("@anthropic-ai/vertex-sdk"), googleSignIn(target)]);
  return withoutAmbientSettings(() => new AnthropicVertex({ ...commonOptions(target), ...signIn, projectId, region }));
}

async function foundry(target: Target): Promise<Client> {
  const { baseUrl, credential } = target.provider;
  const resource = baseUrl ? null : required(target, "the name of a resource", "ANTHROPIC_FOUNDRY_RESOURCE");
  const signIn =
    credential?.kind === "token"
      ? { azureADTokenProvider: async () => credential.value }
      : { apiKey: credential?.value };
  const { AnthropicFoundry } = await import("@anthropic-ai/foundry-sdk");
  return withoutAmbientSettings(() => new AnthropicFoundry({ ...commonOptions(target), ...signIn, resource }));
}

async function plain(target: Target): Promise<Client> {
  const { credential, vendor, settings } = target.provider;
  const workspace = target.env.ANTHROPIC_WORKSPACE_ID;
  if (vendor === "anthropic" && workspace && !/^[\w-]+$/.test(workspace)) {
    throw new SetupError("ANTHROPIC_WORKSPACE_ID must be a workspace's id, which starts with wrkspc_.");
  }
  const { Anthropic } = await import("@anthropic-ai/sdk");
  const defaultHeaders = {
    // The SDK sends a key only as a bearer token, and many compatible servers read only the older header.
    ...(!vendor && credential?.kind === "api-key" && { "x-api-key": credential.value }),
    ...(vendor === "anthropic" && workspace && { "anthropic-workspace-id": workspace }),
    ...settings.headers,
  };
  // Given no credential at all, the SDK would look for another program's on disk.
  const signIn =
    credential?.kind === "token" ? { authToken: credential.value } : { apiKey: credential?.value ?? "none" };
  return withoutAmbientSettings(() => new Anthropic({ ...commonOptions(target), ...signIn, defaultHeaders }));
}

const CLIENTS = { bedrock, vertex, foundry, anthropic: plain, ollama: plain, other: plain };

export const connect = (target: Target): Promise<Client> => CLIENTS[target.provider.vendor ?? "other"](target);

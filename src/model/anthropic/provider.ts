import type { Protocol, ProviderDescriptor, Vendor } from "../route.js";

export const messagesProtocol: Protocol = {
  apis: ["anthropic-messages"],
  callPath: /\/v1(\/messages)?$/,
  hasLocalServers: true,
  open: async (target) => (await import("./route.js")).openMessages(target),
};

export const anthropic: ProviderDescriptor = {
  name: "anthropic",
  label: "Anthropic",
  protocol: messagesProtocol,
  vendor: "anthropic",
  baseUrl: "https://api.anthropic.com",
  urlVariable: "ANTHROPIC_BASE_URL",
  keyVariables: ["ANTHROPIC_API_KEY"],
  tokenVariable: "ANTHROPIC_AUTH_TOKEN",
  claude: { idPrefix: "claude-", variables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"] },
  variables: {
    ANTHROPIC_API_KEY: "The key for provider `anthropic`.",
    ANTHROPIC_AUTH_TOKEN: "A bearer token, in place of the key.",
    ANTHROPIC_WORKSPACE_ID: "The workspace to use, for a key that is not scoped to one.",
    ANTHROPIC_BASE_URL: "Another endpoint for provider `anthropic`.",
  },
};

const cloud = (name: Vendor) => ({ name, vendor: name, protocol: messagesProtocol, location: "cloud" }) as const;

const bedrock: ProviderDescriptor = {
  ...cloud("bedrock"),
  label: "Amazon Bedrock",
  urlVariable: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
  keyVariables: ["AWS_BEARER_TOKEN_BEDROCK"],
  credentialChain: "the AWS credentials (AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE)",
  catalogueId: "aws",
  claude: { idPrefix: "anthropic.claude-", variables: ["AWS_BEARER_TOKEN_BEDROCK"] },
  variables: {
    AWS_REGION: "Bedrock's region.",
    AWS_DEFAULT_REGION: "The same, if that is unset.",
    AWS_BEARER_TOKEN_BEDROCK: "A Bedrock API key.",
    AWS_ACCESS_KEY_ID: "An access key for Bedrock, in place of that.",
    AWS_SECRET_ACCESS_KEY: "Its secret.",
    AWS_SESSION_TOKEN: "Its session token, if it is temporary.",
    AWS_PROFILE: "An AWS profile for Bedrock, in place of any key.",
    ANTHROPIC_BEDROCK_MANTLE_BASE_URL: "Another endpoint for Bedrock.",
    ANTHROPIC_BEDROCK_BASE_URL: "The same, for the ids on its older endpoint, such as `us.anthropic.…`.",
  },
};

const vertex: ProviderDescriptor = {
  ...cloud("vertex"),
  label: "Vertex AI",
  urlVariable: "ANTHROPIC_VERTEX_BASE_URL",
  credentialChain: "the Google Cloud credentials (GOOGLE_APPLICATION_CREDENTIALS)",
  catalogueId: "google",
  claude: { idPrefix: "claude-", variables: ["ANTHROPIC_VERTEX_PROJECT_ID"] },
  variables: {
    ANTHROPIC_VERTEX_PROJECT_ID: "Vertex's project.",
    GOOGLE_CLOUD_PROJECT: "The same, if that is unset.",
    CLOUD_ML_REGION: "Vertex's region. By default `global`.",
    GOOGLE_APPLICATION_CREDENTIALS: "The file of Google Cloud credentials, for Vertex.",
    ANTHROPIC_VERTEX_BASE_URL: "Another endpoint for Vertex.",
  },
};

const foundry: ProviderDescriptor = {
  ...cloud("foundry"),
  label: "Microsoft Foundry",
  urlVariable: "ANTHROPIC_FOUNDRY_BASE_URL",
  keyVariables: ["ANTHROPIC_FOUNDRY_API_KEY"],
  catalogueId: "azure",
  claude: { idPrefix: "claude-", variables: ["ANTHROPIC_FOUNDRY_API_KEY"] },
  variables: {
    ANTHROPIC_FOUNDRY_API_KEY: "The key for Microsoft Foundry.",
    ANTHROPIC_FOUNDRY_RESOURCE: "The name of the Foundry resource.",
    ANTHROPIC_FOUNDRY_BASE_URL: "Foundry's endpoint, in place of that name.",
  },
};

export const claudeClouds: ProviderDescriptor[] = [
  bedrock,
  vertex,
  foundry,
  // The same three under OpenClaw's names. The built-in aliases never pick these by themselves.
  { ...bedrock, name: "amazon-bedrock", claude: undefined },
  { ...vertex, name: "anthropic-vertex", claude: undefined },
  { ...foundry, name: "microsoft-foundry", claude: undefined },
];

// `opus`, `sonnet` and `haiku`: the current models, at the provider through which the owner reaches Claude.
import type { ModelSettings } from "../config/models.js";
import type { Environment } from "../config/schema.js";
import { CURRENT_CLAUDE, claudeName } from "./claude.js";

type Named = { provider: string; id: string };

/** In order of preference: how each spells a model's id, and the variables that show that it is set up. */
const SELLERS = [
  { provider: "anthropic", id: "claude-", variables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"] },
  { provider: "bedrock", id: "anthropic.claude-", variables: ["AWS_BEARER_TOKEN_BEDROCK"] },
  { provider: "vertex", id: "claude-", variables: ["ANTHROPIC_VERTEX_PROJECT_ID"] },
  { provider: "foundry", id: "claude-", variables: ["ANTHROPIC_FOUNDRY_API_KEY"] },
  { provider: "openrouter", id: "anthropic/claude-", variables: ["OPENROUTER_API_KEY"] },
];

/** `named` are the models that the settings name, the most used first. */
export function builtInAliases(named: Named[], { providers }: ModelSettings, env: Environment) {
  // Local models are often given Claude's names, to please programs that insist on them.
  const inUse = named.find(({ provider, id }) => provider !== "ollama" && claudeName(id));
  const setUp = SELLERS.find(({ provider, variables }) => providers[provider] || variables.some((name) => env[name]));
  const { provider, id } = inUse ?? setUp ?? { provider: "anthropic", id: "claude-" };
  const prefix = id.slice(0, id.toLowerCase().indexOf("claude-"));
  const usesDots = provider === "openrouter" || /\d\.\d/.test(id);
  return [...CURRENT_CLAUDE].map(([alias, name]) => ({
    alias,
    ref: `${provider}/${prefix}${usesDots ? name.replace(/(\d)-(\d)/, "$1.$2") : name}`,
  }));
}

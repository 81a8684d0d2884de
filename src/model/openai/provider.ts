import type { Protocol, ProviderDescriptor } from "../route.js";

export const openAiProtocol: Protocol = {
  apis: ["openai-completions", "openai-responses"],
  callPath: /\/(chat\/completions|responses)$/,
  hasLocalServers: true,
  open: async (target) => (await import("./route.js")).openCompletions(target),
};

export const llamaCpp: ProviderDescriptor = {
  name: "llamacpp",
  label: "llama-server",
  protocol: openAiProtocol,
  location: "local",
  baseUrl: "http://127.0.0.1:8080/v1",
  keyVariables: ["LLAMA_API_KEY"],
  keyless: true,
  speaksEveryApi: true,
  variables: { LLAMA_API_KEY: "The key for a llama-server that wants one." },
};

export const openAi: ProviderDescriptor = {
  name: "openai",
  label: "OpenAI",
  protocol: openAiProtocol,
  baseUrl: "https://api.openai.com/v1",
  urlVariable: "OPENAI_BASE_URL",
  keyVariables: ["OPENAI_API_KEY"],
  variables: {
    OPENAI_API_KEY: "The key for OpenAI's models and for its transcription.",
    OPENAI_BASE_URL: "Another endpoint for provider `openai`.",
  },
};

export const google: ProviderDescriptor = {
  name: "google",
  label: "Google",
  protocol: openAiProtocol,
  baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
  keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  variables: { GEMINI_API_KEY: "The key for Google's models.", GOOGLE_API_KEY: "The same, if that is unset." },
};

export const openRouter: ProviderDescriptor = {
  name: "openrouter",
  label: "OpenRouter",
  protocol: openAiProtocol,
  baseUrl: "https://openrouter.ai/api/v1",
  keyVariables: ["OPENROUTER_API_KEY"],
  claude: { idPrefix: "anthropic/claude-", usesDots: true, variables: ["OPENROUTER_API_KEY"] },
  variables: { OPENROUTER_API_KEY: "The key for OpenRouter." },
};

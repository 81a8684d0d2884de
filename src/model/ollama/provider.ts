import type { ProviderDescriptor } from "../route.js";

export const ollama: ProviderDescriptor = {
  name: "ollama",
  label: "Ollama",
  protocol: {
    apis: [],
    callPath: /\/v1(\/messages)?$/,
    open: async (target) => (await import("./route.js")).openOllama(target),
  },
  vendor: "ollama",
  location: "local",
  baseUrl: "http://127.0.0.1:11434",
  keyVariables: ["OLLAMA_API_KEY"],
  keyless: true,
  variables: { OLLAMA_API_KEY: "The key for an Ollama that wants one." },
};

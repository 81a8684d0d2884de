import type { Provider } from "../providers.js";

export type Host = "openai" | "azure" | "google" | "openrouter" | "other";

/** Which of the large hosts a provider is, by its name or its address. */
export function hostOf({ name, baseUrl = "" }: Provider): Host {
  const { hostname } = new URL(baseUrl);
  if (hostname.endsWith(".azure.com")) return "azure";
  if (name === "openrouter" || /(^|\.)openrouter\.ai$/.test(hostname)) return "openrouter";
  if (name === "google" || hostname.endsWith(".googleapis.com")) return "google";
  return name === "openai" || hostname.endsWith(".openai.com") ? "openai" : "other";
}

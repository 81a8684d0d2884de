import { APIConnectionError, APIConnectionTimeoutError, APIError, OpenAI } from "openai";
import { isRecord } from "../../../common/json.js";
import type { Failure } from "../failure.js";
import { type Provider, type Target, withoutAmbientSettings } from "../route.js";

/** The SDK keeps only a body's `error`. Google wraps that in a list, and vLLM puts its fields at the top. */
class CompatibleClient extends OpenAI {
  protected override makeStatusError(status: number, body: object, message: string | undefined, headers: Headers) {
    const first: unknown = Array.isArray(body) ? body[0] : body;
    const error = isRecord(first) ? (first.error ?? first) : message;
    return super.makeStatusError(status, { error }, message, headers);
  }
}

/** The SDK's timeout ends when the headers arrive. This one fails a body that has gone silent. */
function watchingBodies(send: typeof fetch, idleMs: number): typeof fetch {
  return async (input, init) => {
    const response = await send(input, init);
    let timer: NodeJS.Timeout;
    const watch = new TransformStream<Uint8Array, Uint8Array>({
      start(controller) {
        timer = setTimeout(() => controller.error(new APIConnectionTimeoutError()), idleMs).unref();
      },
      transform(chunk, controller) {
        timer.refresh();
        controller.enqueue(chunk);
      },
      flush: () => clearTimeout(timer),
    });
    return new Response(response.body?.pipeThrough(watch), response);
  };
}

export function connect({ provider, fetch }: Target): OpenAI {
  const idleMs = Math.ceil((provider.settings.timeoutSeconds ?? 300) * 1000);
  const options = {
    baseURL: provider.baseUrl,
    apiKey: provider.credential?.value ?? "none",
    defaultHeaders: provider.settings.headers,
    fetch: watchingBodies(fetch, idleMs),
    maxRetries: 0,
    timeout: idleMs,
  };
  return withoutAmbientSettings(() => new CompatibleClient({ ...options, logLevel: "off" }));
}

const strings = (...values: unknown[]): string => values.filter((value) => typeof value === "string").join(" ");

/** Servers built on FastAPI list each fault with its place. The input that they quote beside it is left out. */
function wordsIn(said: unknown): string {
  if (Array.isArray(said)) return said.map(wordsIn).join("; ");
  if (!isRecord(said)) return strings(said);
  return (
    strings(Array.isArray(said.loc) ? `${said.loc.join(".")}:` : undefined, said.msg) ||
    wordsIn(said.message ?? said.detail ?? said.error)
  );
}

/** Gemini gives its wait in the body, and a gateway passes that on as text. OpenAI does the same in mid-stream. */
function waitIn(body: unknown): number | undefined {
  const [, amount, unit] = /(?:retryDelay\W+|try again in )([\d.]+)(m?s)\b/i.exec(JSON.stringify(body) ?? "") ?? [];
  return Math.ceil(Number(amount) * (unit === "ms" ? 1 : 1000)) || undefined;
}

export function toFailure(error: unknown): Failure {
  if (error instanceof APIConnectionTimeoutError) return "silent";
  if (error instanceof APIConnectionError) return "unreachable";
  if (!(error instanceof APIError)) return "broken";
  const { code, type, param, metadata } = isRecord(error.error) ? error.error : {};
  // OpenRouter's own message is "Provider returned error", with the provider's beside it.
  const passedOn = isRecord(metadata) ? metadata.raw : undefined;
  return {
    status: error.status ?? (/^[45]\d\d$/.test(`${code}`) ? Number(code) : undefined),
    code: strings(type, code, param),
    message: strings(wordsIn(error.error), passedOn).trim(),
    headers: error.headers,
    waitMs: waitIn(error.error),
  };
}

export type Host = "openai" | "azure" | "google" | "openrouter" | "other";

/** Which of the large hosts a provider is, by its name or its address. */
export function knownHost({ name, baseUrl = "" }: Provider): Host {
  const { hostname } = new URL(baseUrl);
  if (hostname.endsWith(".azure.com")) return "azure";
  if (name === "openrouter" || /(^|\.)openrouter\.ai$/.test(hostname)) return "openrouter";
  if (name === "google" || hostname.endsWith(".googleapis.com")) return "google";
  return name === "openai" || hostname.endsWith(".openai.com") ? "openai" : "other";
}

export const usesResponses = ({ name, official, settings: { api } }: Provider): boolean =>
  api ? api === "openai-responses" : name === "openai" && official;

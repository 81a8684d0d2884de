import { APIConnectionError, APIConnectionTimeoutError, APIError, OpenAI } from "openai";
import { isRecord } from "../../common/json.js";
import type { Failure } from "../failure.js";
import { type Target, withoutAmbientSettings } from "../route.js";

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
  return withoutAmbientSettings(
    () =>
      new CompatibleClient({
        baseURL: provider.baseUrl,
        apiKey: provider.credential?.value ?? "none",
        defaultHeaders: provider.settings.headers,
        fetch: watchingBodies(fetch, idleMs),
        maxRetries: 0,
        timeout: idleMs,
        logLevel: "off",
      }),
  );
}

export function describe(error: unknown): Failure {
  if (error instanceof APIConnectionTimeoutError) return "silent";
  if (error instanceof APIConnectionError) return "unreachable";
  if (!(error instanceof APIError)) return "broken";
  const { message, code, type, metadata } = isRecord(error.error)
    ? error.error
    : ({ message: error.error } as Record<string, unknown>);
  // OpenRouter's own message is "Provider returned error", with the provider's beside it.
  const passedOn = isRecord(metadata) ? metadata.raw : undefined;
  const strings = (...values: unknown[]) => values.filter((value) => typeof value === "string").join(" ");
  return {
    status: error.status ?? (typeof code === "number" ? code : undefined),
    code: strings(type, code),
    message: strings(message, passedOn),
    headers: error.headers,
  };
}

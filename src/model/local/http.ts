import { CHECK_TIMEOUT_MS, type Target } from "../route.js";

type Options = { body?: object; signal?: AbortSignal };

/** Calls a path of a local server's own API, which lies beside `/v1`. */
export function callServer({ provider, fetch }: Target, path: string, options: Options = {}): Promise<Response> {
  const { credential, settings, baseUrl = "" } = provider;
  const { body, signal = AbortSignal.timeout(CHECK_TIMEOUT_MS) } = options;
  return fetch(baseUrl.replace(/\/v1$/, "") + path, {
    method: body ? "POST" : "GET",
    headers: {
      ...(body && { "content-type": "application/json" }),
      ...(credential && { authorization: `Bearer ${credential.value}` }),
      ...settings.headers,
    },
    body: body && JSON.stringify(body),
    signal,
  });
}

/** `data` is undefined for an answer that is not JSON. */
export async function askServer(...call: Parameters<typeof callServer>): Promise<{ status: number; data: unknown }> {
  const response = await callServer(...call);
  return { status: response.status, data: await response.json().catch(() => undefined) };
}

/** The same for every spelling of a server's address on this machine. */
export function serverAddress({ provider }: Target): string {
  const { hostname, port } = new URL(provider.baseUrl ?? "");
  return `${/^(127\.0\.0\.1|\[::1\]|0\.0\.0\.0)$/.test(hostname) ? "localhost" : hostname}:${port}`;
}

// Sets up every outgoing connection of this process. undici is loaded only behind a proxy: it costs 10 MB and 0.1 s.
import { getDefaultAutoSelectFamilyAttemptTimeout, setDefaultAutoSelectFamilyAttemptTimeout } from "node:net";
import type { Dispatcher } from "undici";
import type { Environment } from "../config/schema.js";
import { type Proxies, proxyVariables, readProxies } from "./proxies.js";

/**
 * Node drops an attempt to connect after 250 ms and tries the host's next address, so a slow link without IPv6 never
 * connects. This leaves time for a lost packet too, and for four addresses within undici's 10 seconds.
 */
const ATTEMPT_TIMEOUT_MS = 2500;

/** Where Node keeps the dispatcher of its `fetch`: since Node 26, and before. */
const NODE_DISPATCHERS = [Symbol.for("undici.globalDispatcher.2"), Symbol.for("undici.globalDispatcher.1")];

const nodeDispatcher = (): Dispatcher => NODE_DISPATCHERS.map((key) => Reflect.get(globalThis, key)).find(Boolean);

/** `fetch` gives up after 300 silent seconds, too soon for a slow model. A caller with a signal sets its own deadline. */
function withoutIdleTimeouts(send: typeof fetch, dispatcher: () => Dispatcher): typeof fetch {
  const patient: Pick<Dispatcher, "dispatch"> = {
    dispatch: (options, handler) => dispatcher().dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler),
  };
  return (input, init) => send(input, init?.signal ? ({ dispatcher: patient, ...init } as RequestInit) : init);
}

async function useProxies(proxies: Proxies): Promise<void> {
  const [undici, { proxyDispatcher }, { proxyNodeHttp }] = await Promise.all([
    import("undici"),
    import("./tunnel.js"),
    import("./node-http.js"),
  ]);
  // For programs that besom or a library starts, such as the installer of Redis.
  Object.assign(process.env, proxyVariables(proxies));
  proxyNodeHttp(proxies);
  const dispatcher = proxyDispatcher(proxies);
  undici.setGlobalDispatcher(dispatcher);
  // Node's own `fetch` takes only a dispatcher of its own version. Each `fetch` needs its own classes.
  const { FormData, Headers, Request, Response } = undici;
  Object.assign(globalThis, { FormData, Headers, Request, Response });
  globalThis.fetch = withoutIdleTimeouts(undici.fetch as typeof fetch, () => dispatcher);
}

/** Call it once, before any client is made. Throws a `SetupError` for a proxy's address that cannot be used. */
export async function setUpNetwork(env: Environment): Promise<void> {
  setDefaultAutoSelectFamilyAttemptTimeout(Math.max(getDefaultAutoSelectFamilyAttemptTimeout(), ATTEMPT_TIMEOUT_MS));
  const proxies = readProxies(env);
  if (proxies) return useProxies(proxies);
  // Google's sign-in reads these itself, and does not know `NO_PROXY=*`.
  for (const name of ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"]) delete process.env[name];
  globalThis.fetch = withoutIdleTimeouts(fetch, nodeDispatcher);
}

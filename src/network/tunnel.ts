// Sockets and undici pools that go through a proxy. Any failure on the way is a `ProxyError`.

import type { Socket } from "node:net";
import { promisify } from "node:util";
import { Agent, buildConnector, Client, DecoratorHandler, type Dispatcher, Pool } from "undici";
import { ProxyError } from "../../common/errors.js";
import { authority, hasLogin, hostOf, type Proxies, type ProxyServer, portOf, proxyFor } from "./proxies.js";

/** As long as undici gives a direct connection. */
const TUNNEL_TIMEOUT_MS = 10_000;

const connect = promisify(buildConnector({})) as (options: buildConnector.Options) => Promise<Socket>;

const proxyError = ({ url, variable }: ProxyServer, problem: string, status?: number): ProxyError =>
  new ProxyError(
    `the proxy at ${authority(hostOf(url), portOf(url))} (${variable}) ${problem}${status ? `: HTTP ${status}` : ""}`,
    status,
  );

function unreachable(proxy: ProxyServer, error: unknown): ProxyError {
  if (error instanceof ProxyError) return error;
  const { code = "no HTTP answer" } = error as NodeJS.ErrnoException;
  // Avoids the word "timeout": the model SDKs replace any error that mentions it with one of their own.
  return proxyError(proxy, /TIMED?OUT/.test(code) ? "does not answer" : `cannot be reached: ${code}`);
}

export const loginRefused = (proxy: ProxyServer, status = 407): ProxyError =>
  proxyError(proxy, `${hasLogin(proxy) ? "refused the" : "wants a"} user name and password`, status);

export function proxyHeaders(proxy: ProxyServer): Record<string, string> {
  const login = decodeURIComponent(`${proxy.url.username}:${proxy.url.password}`);
  return hasLogin(proxy) ? { "proxy-authorization": `Basic ${Buffer.from(login).toString("base64")}` } : {};
}

export function connectToProxy(proxy: ProxyServer): Promise<Socket> {
  const { host, protocol, port } = proxy.url;
  return connect({ hostname: hostOf(proxy.url), host, protocol, port }).catch((error: unknown) => {
    throw unreachable(proxy, error);
  });
}

export const asConnector =
  (open: (options: buildConnector.Options) => Promise<Socket>): buildConnector.connector =>
  (options, done) => {
    open(options).then(
      (socket) => done(null, socket),
      (error) => done(error, null),
    );
  };

export async function openTunnel(proxy: ProxyServer, host: string, port: number): Promise<Socket> {
  const target = authority(host, port);
  const toProxy = asConnector(() => connectToProxy(proxy));
  const client = new Client(proxy.url.origin, { connect: toProxy, headersTimeout: TUNNEL_TIMEOUT_MS });
  const { socket, statusCode } = await client
    .connect({ path: target, headers: { host: target, ...proxyHeaders(proxy) } })
    .catch((error: unknown) => {
      throw unreachable(proxy, error);
    })
    .finally(() => client.destroy());
  if (statusCode === 200) return socket as Socket;
  socket.on("error", () => {}).destroy();
  // Tinyproxy answers a wrong password with 401.
  throw statusCode === 407 || statusCode === 401
    ? loginRefused(proxy, statusCode)
    : proxyError(proxy, `did not connect to ${target}`, statusCode);
}

/** Opens undici's connection through a tunnel. TLS verifies the request's host, even if `address` is given. */
export async function connectThrough(
  proxy: ProxyServer,
  options: buildConnector.Options,
  address = options.hostname,
): Promise<Socket> {
  const socket = await openTunnel(proxy, address, portOf(options));
  return options.protocol === "https:" ? connect({ ...options, httpSocket: socket }) : socket;
}

/** Plain HTTP is handed to the proxy with its whole address, since most proxies tunnel only to port 443. */
class ForwardingPool extends Pool {
  constructor(
    private readonly target: URL,
    private readonly proxy: ProxyServer,
  ) {
    super(target, { connect: asConnector(() => connectToProxy(proxy)) });
  }

  override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandlers): boolean {
    const watching: Dispatcher.DispatchHandlers = new DecoratorHandler(handler);
    watching.onHeaders = (status, ...rest) => {
      if (status === 407) throw loginRefused(this.proxy);
      return handler.onHeaders?.(status, ...rest) ?? true;
    };
    const headers = { ...(options.headers as Record<string, string>), ...proxyHeaders(this.proxy) };
    return super.dispatch({ ...options, path: this.target.origin + options.path, headers }, watching);
  }
}

export function proxiedPool(target: URL, proxy: ProxyServer): Pool {
  if (target.protocol === "http:") return new ForwardingPool(target, proxy);
  return new Pool(target, { connect: asConnector((options) => connectThrough(proxy, options)) });
}

/** undici's own proxy agents know no address ranges, and do not tell a failing proxy from a failing server. */
export const proxyDispatcher = (proxies: Proxies): Dispatcher =>
  new Agent({
    factory(origin) {
      const target = new URL(origin);
      const proxy = proxyFor(proxies, target);
      return proxy ? proxiedPool(target, proxy) : new Pool(target);
    },
  });

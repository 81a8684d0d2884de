// Sockets to a proxy and through it. Whatever fails on the way is a `ProxyError`.
import type { Socket } from "node:net";
import { promisify } from "node:util";
import { buildConnector, Client } from "undici";
import { ProxyError } from "../../common/errors.js";
import { authority, hasLogin, hostOf, type ProxyServer, portOf } from "./proxies.js";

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

/** Asks the proxy for a connection, with CONNECT. */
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

/**
 * Opens undici's connection through a tunnel. TLS verifies the request's host, even if the tunnel goes to `address`.
 */
export async function connectThrough(
  proxy: ProxyServer,
  options: buildConnector.Options,
  address = options.hostname,
): Promise<Socket> {
  const socket = await openTunnel(proxy, address, portOf(options));
  return options.protocol === "https:" ? connect({ ...options, httpSocket: socket }) : socket;
}

// Takes the requests of node:http and node:https through the proxies: grammY's, the Discord gateway's, and those of
// Google's sign-in. `request` itself is wrapped, since discord.js accepts no agent and its socket ignores the global one.
import http, { type ClientRequest, type ClientRequestArgs, type IncomingMessage } from "node:http";
import https from "node:https";
import type { Duplex } from "node:stream";
import { connect as connectTls } from "node:tls";
import { urlToHttpOptions } from "node:url";
import { authority, hostOf, type Proxies, type ProxyServer, portOf, proxyFor } from "./proxies.js";
import { connectToProxy, loginRefused, openTunnel, proxyHeaders } from "./tunnel.js";

type Open = (options: ClientRequestArgs) => Promise<Duplex>;
type OnResponse = (response: IncomingMessage) => void;
type Send = (options: ClientRequestArgs, onResponse?: OnResponse) => ClientRequest;

function agentOf(module: typeof http | typeof https, open: Open): http.Agent {
  const agent = new module.Agent({ keepAlive: true });
  return Object.assign(agent, {
    createConnection(options: ClientRequestArgs, done: (error: Error | null, socket?: Duplex) => void) {
      open(options).then((socket) => done(null, socket), done);
    },
  });
}

const tunnelTo = (proxy: ProxyServer, { host, port }: ClientRequestArgs) =>
  openTunnel(proxy, String(host), Number(port));

function secureSender(send: Send, proxy: ProxyServer): Send {
  const agent = agentOf(https, async (options) =>
    connectTls({ ...(options as object), socket: await tunnelTo(proxy, options) }),
  );
  return (options, onResponse) => send({ ...options, agent }, onResponse);
}

function plainSender(send: Send, proxy: ProxyServer): Send {
  const tunnelling = agentOf(http, (options) => tunnelTo(proxy, options));
  const forwarding = agentOf(http, () => connectToProxy(proxy));
  return (options, onResponse) => {
    // A proxy forwards no WebSocket.
    if ("Upgrade" in (options.headers ?? {})) return send({ ...options, agent: tunnelling }, onResponse);
    const path = originOf("http:", options).origin + (options.path ?? "/");
    const headers = { ...(options.headers as http.OutgoingHttpHeaders), ...proxyHeaders(proxy) };
    const request = send({ ...options, path, headers, agent: forwarding }, onResponse);
    return request.prependListener("response", ({ statusCode }) => {
      if (statusCode === 407) request.destroy().emit("error", loginRefused(proxy));
    });
  };
}

function originOf(protocol: string, { hostname, host, port }: ClientRequestArgs): URL {
  const name = hostOf({ hostname: hostname ?? host ?? "localhost" });
  return new URL(`${protocol}//${authority(name, portOf({ protocol, port: String(port) }))}`);
}

export function proxyNodeHttp(proxies: Proxies): void {
  const routes = [
    { module: http, protocol: "http:", proxied: proxies.http && plainSender(http.request, proxies.http) },
    { module: https, protocol: "https:", proxied: secureSender(https.request, proxies.https) },
  ];
  for (const { module, protocol, proxied } of routes) {
    if (!proxied) continue;
    const direct = module.request;
    module.request = (...args: unknown[]) => {
      // An address, options, or both.
      const parts = args.map((arg) =>
        typeof arg === "string" || arg instanceof URL ? urlToHttpOptions(new URL(arg)) : arg,
      );
      const options: ClientRequestArgs = Object.assign({}, ...parts.filter((part) => typeof part === "object"));
      if (options.socketPath || !proxyFor(proxies, originOf(protocol, options)))
        return Reflect.apply(direct, module, args);
      return proxied(options, args.find((arg) => typeof arg === "function") as OnResponse | undefined);
    };
  }
}

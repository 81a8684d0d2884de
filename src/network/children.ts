// The proxy for commands and stdio MCP servers. The model reads what they print, so they never get a proxy's password:
// they get a relay on loopback, which adds it.
import { randomUUID } from "node:crypto";
import type { Server } from "proxy-chain";
import { hasLogin, type Proxies, type ProxyServer, proxyFor, proxyVariables } from "./proxies.js";

export type ChildProxy = {
  /** What to add to a child's environment. The first call starts the relay, if one is needed. */
  variables(): Promise<Record<string, string>>;
  close(): Promise<void>;
};

async function startRelay(proxies: Proxies): Promise<{ server: Server; url: URL }> {
  const { Server } = await import("proxy-chain");
  // This password keeps the machine's other users off the relay. It is worthless once this process has ended.
  const token = randomUUID();
  const server = new Server({
    host: "127.0.0.1",
    port: 0,
    prepareRequestFunction({ request, password, isHttp }) {
      if (password !== token) return { requestAuthentication: true };
      const target = new URL(isHttp ? String(request.url) : `https://${request.url}`);
      return { upstreamProxyUrl: proxyFor(proxies, target)?.url.href };
    },
  });
  await server.listen();
  return { server, url: new URL(`http://besom:${token}@127.0.0.1:${server.port}`) };
}

export function createChildProxy(proxies: Proxies | undefined): ChildProxy {
  let relay: ReturnType<typeof startRelay> | undefined;
  return {
    async variables() {
      if (!proxies) return {};
      const withoutLogin = async (proxy: ProxyServer): Promise<ProxyServer> => {
        if (!hasLogin(proxy)) return proxy;
        relay ??= startRelay(proxies);
        return { ...proxy, url: (await relay).url };
      };
      const http = proxies.http && (await withoutLogin(proxies.http));
      const https = await withoutLogin(proxies.https);
      // Node ignores the proxy variables unless NODE_USE_ENV_PROXY is set.
      return { ...proxyVariables({ ...proxies, http, https }), NODE_USE_ENV_PROXY: "1" };
    },
    async close() {
      await (await relay)?.server.close(true);
    },
  };
}

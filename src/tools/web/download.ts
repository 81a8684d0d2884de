// Downloads for `web_fetch`. No connection reaches a private address, whether directly or through a proxy.
import type { LookupAddress } from "node:dns";
import { isIP, type LookupFunction, type Socket } from "node:net";
import { callbackify } from "node:util";
import ipaddr from "ipaddr.js";
import { buildConnector, type Dispatcher, fetch, Pool } from "undici";
import { ProxyError } from "../../../common/errors.js";
import { within } from "../../../common/wait.js";
import { hostOf, type Proxies, type ProxyServer, proxyFor } from "../../network/proxies.js";
import { asConnector, connectThrough, proxiedPool } from "../../network/tunnel.js";
import { readBody } from "../core/untrusted.js";

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;
type Network = { resolve: Resolver; allowPrivate: string[]; proxies: Proxies | undefined; trustProxy: boolean };

/** With no DNS server in reach, a lookup can take as long as the whole download may. */
const OPTIONAL_LOOKUP_MS = 2000;
const LOCAL_NAME = /^[^.]*$|\.(local|localdomain|internal|intranet|lan|home|corp|arpa)$/;
const TRUST_HINT = "If the proxy keeps private addresses out of reach itself, set tools.web.fetch.trustProxy.";

const refusal = (hostname: string) => new Error(`Refused: ${hostname} is a private or local address, or leads to one.`);

function check(hostname: string, addresses: LookupAddress[], { allowPrivate }: Network): LookupAddress[] {
  if (!addresses.every(({ address }) => mayConnect(address, allowPrivate))) throw refusal(hostname);
  return addresses;
}

/** Checks the addresses that the socket actually connects to, which defeats DNS rebinding. */
function directPool(origin: URL, network: Network): Pool {
  const checked = async (host: string, _options: unknown) => check(host, await network.resolve(host), network);
  const lookup: LookupFunction = callbackify(checked);
  // With `autoSelectFamily`, a socket always asks for the whole list.
  const connect = buildConnector({ lookup, autoSelectFamily: true } as buildConnector.BuildOptions);
  return new Pool(origin, { connect });
}

/** Gives the proxy a checked IP address instead of the name, which it might resolve differently. */
function pinnedPool(origin: URL, proxy: ProxyServer, addresses: LookupAddress[]): Pool {
  async function open(options: buildConnector.Options): Promise<Socket> {
    let first: ProxyError | undefined;
    // Many proxies have no IPv6.
    for (const { address } of addresses.toSorted((a, b) => a.family - b.family)) {
      try {
        return await connectThrough(proxy, options, address);
      } catch (error) {
        if (!(error instanceof ProxyError)) throw error;
        first ??= error;
        if (!error.status || error.status === 407) throw error;
      }
    }
    const hint = `web_fetch asks it for a tunnel to an IP address, which it may forbid. ${TRUST_HINT}`;
    throw first?.status === 403 ? new Error(`${first.message}. ${hint}`) : first;
  }
  return new Pool(origin, { connect: asConnector(open) });
}

/** For one request to `url`. Rejects, or fails that request, if the address is private. */
async function guardedDispatcher(url: URL, network: Network): Promise<Dispatcher> {
  const { resolve, proxies, trustProxy } = network;
  const origin = new URL(url.origin);
  const host = hostOf(url);
  // Sockets skip the lookup for an IP address, so it is checked here.
  const literal = isIP(host) ? check(host, [{ address: host, family: isIP(host) }], network) : undefined;
  const proxy = proxies && proxyFor(proxies, url);
  if (!proxy) return directPool(origin, network);

  if (trustProxy) {
    const lookUp = () => resolve(url.hostname).catch(() => undefined);
    const known = literal ?? (await within(OPTIONAL_LOOKUP_MS, lookUp()));
    if (!known && LOCAL_NAME.test(host)) throw refusal(host);
    check(host, known ?? [], network);
    return proxiedPool(origin, proxy);
  }
  const addresses =
    literal ??
    (await resolve(url.hostname).catch(() => {
      throw new Error(`${host} was not found in this machine's DNS, so its address cannot be checked. ${TRUST_HINT}`);
    }));
  return pinnedPool(origin, proxy, check(host, addresses, network));
}

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
/** Where an IPv6-only network reaches IPv4 hosts. */
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");
/** Looks public, but Azure serves each machine its own settings at this address. */
const AZURE_HOST = "168.63.129.16";

/** Whether an IP address is on the public internet, or in one of the ranges that the operator allows. */
export function mayConnect(address: string, allowedRanges: string[]): boolean {
  let ip = ipaddr.process(address);
  if (ip.kind() === "ipv6" && ip.match(NAT64)) ip = ipaddr.fromByteArray(ip.toByteArray().slice(12));
  const ranges = allowedRanges.map((range) => ipaddr.parseCIDR(range));
  if (ranges.some((range) => range[0].kind() === ip.kind() && ip.match(range))) return true;
  if (ip.range() !== "unicast") return false;
  return ip.kind() === "ipv6" ? ip.match(GLOBAL_IPV6) : ip.toString() !== AZURE_HOST;
}

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; besom)",
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
};

export async function download(start: URL, network: Network, signal: AbortSignal) {
  const dispatchers: Dispatcher[] = [];
  try {
    let url = start;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      if (!/^https?:$/.test(url.protocol)) throw new Error("Only http and https addresses can be fetched.");
      const dispatcher = await guardedDispatcher(url, network);
      dispatchers.push(dispatcher);
      const response = await fetch(url, { dispatcher, signal, headers: HEADERS, redirect: "manual" });
      const location = response.headers.get("location");
      if (location === null || !REDIRECTS.includes(response.status)) {
        if (!response.ok) throw new Error(`The server answered with HTTP ${response.status}.`);
        return { url, contentType: response.headers.get("content-type") ?? "", body: await readBody(response.body) };
      }
      await response.body?.cancel();
      // Headers arrive as Latin-1, and servers write raw UTF-8 into this one.
      url = new URL(Buffer.from(location, "latin1").toString(), url);
    }
    throw new Error(`The address redirects more than ${MAX_REDIRECTS} times.`);
  } finally {
    await Promise.all(dispatchers.map((dispatcher) => dispatcher.destroy()));
  }
}

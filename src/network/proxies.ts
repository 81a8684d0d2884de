// Reads HTTP_PROXY, HTTPS_PROXY and NO_PROXY, and decides which requests go through a proxy.
import { BlockList, isIP, isIPv6 } from "node:net";
import { unescape as unescapeUrl } from "node:querystring";
import { SetupError } from "../../common/errors.js";
import type { Environment } from "../config/schema.js";

/** `url` holds the login, if there is one. `variable` is the name under which it was set. */
export type ProxyServer = { variable: string; url: URL };
export type Proxies = { http: ProxyServer | undefined; https: ProxyServer; noProxy: string[] };

/** Never proxied: a proxy would reach its own loopback, or its own machine's cloud metadata service. */
const LOCAL_HOSTS = ["localhost", "127.0.0.1", "::1", "169.254.169.254", "metadata.google.internal"];
const LOCAL_RANGES = ["127.0.0.0/8", "0.0.0.0", "::", "169.254.0.0/16", "fd00:ec2::/32"];

export const hostOf = ({ hostname }: { hostname: string }): string => hostname.replace(/^\[|\]$|\.$/g, "");
export const portOf = ({ port, protocol }: { port: string; protocol: string }): number =>
  Number(port) || (protocol === "https:" ? 443 : 80);
export const authority = (host: string, port: number | string): string =>
  `${isIPv6(host) ? `[${host}]` : host}:${port}`;
export const hasLogin = ({ url }: ProxyServer): boolean => Boolean(url.username || url.password);

function readProxy(env: Environment, name: string): ProxyServer | undefined {
  const variable = [name.toLowerCase(), name].find((each) => env[each]);
  if (!variable) return undefined;
  // The login is split off first, since people leave the @, # and / of a password unescaped.
  const [, scheme = "http", login = "", address] = /^(?:(\w+):\/\/)?(?:(.*)@)?(.*)$/s.exec(env[variable] ?? "") ?? [];
  if (/^socks/i.test(scheme)) {
    throw new SetupError(`${variable} names a SOCKS proxy, which besom cannot use. Give the address of an HTTP proxy.`);
  }
  const url = URL.parse(`${scheme}://${address}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
    throw new SetupError(`${variable} is not a proxy's address. Write it as http://host:port, or leave it out.`);
  }
  const [user = "", ...password] = login.split(":");
  url.username = encodeURIComponent(unescapeUrl(user));
  url.password = encodeURIComponent(unescapeUrl(password.join(":")));
  return { variable, url };
}

/** Undefined if everything goes direct. Throws a `SetupError` for an address that cannot be used. */
export function readProxies(env: Environment): Proxies | undefined {
  const listed = (env.no_proxy ?? env.NO_PROXY ?? "").toLowerCase().split(/[\s,;]+/);
  if (listed.includes("*")) return undefined;
  const http = readProxy(env, "HTTP_PROXY");
  const https = readProxy(env, "HTTPS_PROXY") ?? http;
  const entries = listed.map((entry) => entry.replace(/^(\w+:\/\/)?\*?\.?|[./]$/g, "")).filter(Boolean);
  return https && { http, https, noProxy: [...new Set([...entries, ...LOCAL_HOSTS])] };
}

function isInRange(address: string, range: string): boolean {
  const familyOf = (ip: string) => (isIPv6(ip) ? "ipv6" : "ipv4");
  const [network = "", prefix] = range.split("/");
  const width = isIPv6(network) ? 128 : 32;
  const bits = prefix ? Number.parseInt(prefix, 10) : width;
  if (!isIP(network) || !(bits >= 0 && bits <= width)) return false;
  const list = new BlockList();
  list.addSubnet(network, bits, familyOf(network));
  return list.check(address, familyOf(address));
}

function matches(target: URL, entry: string): boolean {
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*))(?::(\d+))?$/.exec(entry) ?? [];
  if (port && Number(port) !== portOf(target)) return false;
  const pattern = bracketed ?? plain ?? entry;
  const host = hostOf(target);
  return isIP(host) ? isInRange(host, pattern) : host === pattern || host.endsWith(`.${pattern}`);
}

/** Undefined if the request goes direct. */
export function proxyFor({ http, https, noProxy }: Proxies, target: URL): ProxyServer | undefined {
  const isProxy = [http, https].some((proxy) => proxy?.url.origin === target.origin);
  if (isProxy || [...noProxy, ...LOCAL_RANGES].some((entry) => matches(target, entry))) return undefined;
  return target.protocol === "https:" ? https : http;
}

/** The settings as other programs read them. Some know only one letter case, and some need a dot for subdomains. */
export function proxyVariables({ http, https, noProxy }: Proxies): Record<string, string> {
  const withSubdomains = noProxy.flatMap((entry) => (/^[^:]*[a-z]$/.test(entry) ? [entry, `.${entry}`] : [entry]));
  const values = {
    ...(http && { HTTP_PROXY: http.url.href }),
    HTTPS_PROXY: https.url.href,
    NO_PROXY: withSubdomains.join(","),
  };
  const lowerCase = Object.entries(values).map(([name, value]) => [name.toLowerCase(), value]);
  return { ...values, ...Object.fromEntries(lowerCase) };
}

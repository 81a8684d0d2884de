// No message here quotes the address: when it is malformed, any part of it may be a piece of the password.
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import type { ConnectionOptions } from "node:tls";
import type { RedisOptions } from "ioredis";
import { SetupError } from "../common/errors.js";

const SOCKET = /^(?:(?:redis\+)?unix:(?:\/\/)?)?(?<path>\/[^?]+)(?:\?(?<query>.*))?$/i;
const NETWORK =
  /^redis(?<secure>s)?(?<sentinel>\+sentinel)?:\/\/(?:(?<username>[^:/?#]*)(?::(?<password>[^/?#]*))?@)?(?<hosts>[^/?#@]+)(?<path>\/[^?#@]*)?(?:\?(?<query>[^#]*))?$/i;
const HOST = /^(?:\[(?<v6>[\da-f:.]+)\]|(?<name>[\w.-]+))(?::(?<port>\d+))?$/i;
const TLS_FILES = ["ca", "cert", "key"];

const malformed = () =>
  new SetupError(
    "REDIS_URL is not a Redis address. Write it as redis://:password@host:6379/0, rediss://host:6380?ca=/path/ca.pem, " +
      "unix:///path/redis.sock or redis+sentinel://host1:26379,host2:26379/master-name. " +
      "In a password, write / ? # % as %2F %3F %23 %25.",
  );

function decode(text: string | undefined): string | undefined {
  try {
    return text ? decodeURIComponent(text) : undefined;
  } catch {
    throw malformed();
  }
}

function parametersOf(query: string | undefined, allowed: string[]): Record<string, string | undefined> {
  // URLSearchParams would read a plus as a space, which is wrong in a password or a path.
  const parameters = Object.fromEntries(new URLSearchParams(query?.replaceAll("+", "%2B")));
  if (Object.keys(parameters).every((name) => allowed.includes(name))) return parameters;
  throw new SetupError(`After its "?", this kind of REDIS_URL takes only: ${allowed.join(", ")}.`);
}

function databaseOf(text = "0"): number {
  if (!/^\d+$/.test(text)) throw malformed();
  return Number(text);
}

function endpointOf(text: string, usualPort: number): { host: string; port: number } {
  const { v6, name, port = usualPort } = HOST.exec(text.trim())?.groups ?? {};
  const host = v6 ?? name;
  if (!host || Number(port) < 1 || Number(port) > 65535) throw malformed();
  return { host, port: Number(port) };
}

function readTlsFiles(parameters: Record<string, string | undefined>): ConnectionOptions {
  const files = TLS_FILES.flatMap((name) => {
    const path = parameters[name];
    try {
      return path ? [[name, readFileSync(path)]] : [];
    } catch (cause) {
      const { code } = cause as NodeJS.ErrnoException;
      throw new SetupError(`The file that "${name}=" names in REDIS_URL cannot be read (${code}).`, { cause });
    }
  });
  return Object.fromEntries(files);
}

export function parseRedisUrl(url: string): RedisOptions {
  const socket = SOCKET.exec(url)?.groups;
  if (socket) {
    const { db, username, password } = parametersOf(socket.query, ["db", "username", "password"]);
    return { path: decode(socket.path), db: databaseOf(db), username, password };
  }

  const parts = NETWORK.exec(url)?.groups;
  if (!parts?.hosts) throw malformed();
  const { secure, sentinel, hosts } = parts;
  const allowed = ["db", ...(secure ? TLS_FILES : []), ...(sentinel ? ["sentinelUsername", "sentinelPassword"] : [])];
  const parameters = parametersOf(parts.query, allowed);
  const segments = (parts.path ?? "").split("/").filter(Boolean);
  const name = sentinel && decode(segments.shift());
  if (segments.length > 1 || (sentinel && !name)) throw malformed();
  // As for redis-cli, a lone word before the "@" is the password.
  const [username, password] =
    parts.password === undefined ? [undefined, parts.username] : [parts.username, parts.password];
  const db = databaseOf(segments[0] ?? parameters.db);
  const login = { username: decode(username), password: decode(password), db };
  const tls = secure ? readTlsFiles(parameters) : undefined;

  if (!sentinel) {
    const { host, port } = endpointOf(hosts, 6379);
    return { ...login, host, port, tls: tls && { ...tls, servername: isIP(host) ? undefined : host } };
  }
  return {
    ...login,
    name,
    sentinels: hosts.split(",").map((host) => endpointOf(host, 26379)),
    sentinelUsername: parameters.sentinelUsername,
    sentinelPassword: parameters.sentinelPassword,
    sentinelCommandTimeout: 3000,
    // Leaves the old master as soon as the sentinels name a new one, since what is written there afterwards is lost.
    failoverDetector: true,
    tls,
    sentinelTLS: tls,
    enableTLSForSentinelMode: Boolean(tls),
  };
}

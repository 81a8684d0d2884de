// No test here opens a socket.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SetupError } from "../../common/errors.js";
import { proxyFor, proxyVariables, readProxies } from "../../src/network/proxies.js";
import { loadEnvironment } from "../../src/ops/settings/load.js";
import { tempFolder } from "../support/folder.js";

function route(env: Record<string, string>, target: string) {
  const proxies = readProxies(env);
  return proxies && proxyFor(proxies, new URL(target))?.url.href;
}

test.each([
  ["proxy.test:3128", "http://proxy.test:3128/"],
  ["HTTPS://Proxy.test/", "https://proxy.test/"],
  ["[fd00::1]:8080", "http://[fd00::1]:8080/"],
  ["ann:p@ss/w#rd:%@proxy.test:3128", "http://ann:p%40ss%2Fw%23rd%3A%25@proxy.test:3128/"],
  ["http://CORP\\ann:p%40ss@proxy.test:3128", "http://CORP%5Cann:p%40ss@proxy.test:3128/"],
])("the address %s is understood", (typed, meant) => {
  expect(route({ HTTPS_PROXY: typed }, "https://site.test")).toBe(meant);
});

test.each([
  "socks5://ann:hush@proxy.test:1080",
  "ftp://proxy.test",
  "http://",
  "ann:hush@proxy.test:port",
  "a b",
  "http//proxy.test",
  "http://wpad.test/proxy.pac",
])("the address %s is refused by its variable's name, and is not quoted", (typed) => {
  const read = () => readProxies({ https_proxy: typed });
  expect(read).toThrow(SetupError);
  expect(read).toThrow(/^https_proxy (?!.*hush)/);
});

test("each scheme has its proxy, and HTTPS falls back on HTTP's", () => {
  const both = { HTTP_PROXY: "plain.test", HTTPS_PROXY: "secure.test" };
  expect(route(both, "http://site.test")).toBe("http://plain.test/");
  expect(route(both, "https://site.test")).toBe("http://secure.test/");
  expect(route({ HTTP_PROXY: "plain.test" }, "https://site.test")).toBe("http://plain.test/");
  expect(route({ HTTPS_PROXY: "secure.test" }, "http://site.test")).toBeUndefined();
});

test.each([
  ["", ["localhost:11434", "app.localhost", "127.8.0.1", "[::1]", "0.0.0.0", "169.254.1.1"], ["10.0.0.1", "site.test"]],
  ["a.test, .B.test *.c.test", ["a.test", "x.a.test", "b.test.", "x.b.test", "x.c.test"], ["xa.test", "a.test.x.test"]],
  ["a.test:8443,b.test:443", ["a.test:8443", "b.test"], ["a.test", "b.test:8443"]],
  ["10.0.0.0/8,192.168.1.5:81", ["10.9.9.9", "192.168.1.5:81"], ["11.0.0.1", "192.168.1.5"]],
  ["fd00::/8,[2001:db8::1]:81,2001:db8::2", ["[fd00::7]", "[2001:db8::1]:81", "[2001:db8::2]"], ["[2001:db8::1]"]],
  ["10.0.0.0/99,10.0.0.0/x,<local>,,http://a.test/", ["a.test"], ["10.0.0.1"]],
  ["a.test, *", ["site.test", "10.0.0.1"], []],
])("NO_PROXY=%s, also as it is passed on", (NO_PROXY, direct, proxied) => {
  const env = { HTTPS_PROXY: "proxy.test", NO_PROXY };
  const proxies = readProxies(env);
  for (const each of [env, proxies ? proxyVariables(proxies) : {}]) {
    expect([...direct, ...proxied].filter((host) => route(each, `https://${host}`))).toEqual(proxied);
  }
});

test("the real environment wins over .env in either letter case", () => {
  const BESOM_HOME = tempFolder();
  writeFileSync(join(BESOM_HOME, ".env"), "https_proxy=file.test\nhttp_proxy=file.test\n");
  const { env } = loadEnvironment({ BESOM_HOME, HTTPS_PROXY: "shell.test" });
  expect(route(env, "https://site.test")).toBe("http://shell.test/");
  expect(route(env, "http://site.test")).toBe("http://file.test/");
});

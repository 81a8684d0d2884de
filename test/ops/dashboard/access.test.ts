import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { program } from "../../../src/cli/program.js";
import { openDashboard } from "../../../src/cli/verbs/dashboard.js";
import { tempFolder } from "../../support/folder.js";
import { request, watch } from "./setup.js";

const watchEmpty = () => watch({ root: tempFolder() });

test("the token is exchanged for a cookie that scripts, other sites and other local servers never get", async () => {
  const { url, root } = await watchEmpty();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=\w{48}$/);
  const { status, headers } = await request(url);
  expect(status).toBe(303);
  expect(root).toMatch(/^\/\w{16}$/);
  expect(headers["set-cookie"][0].split("; ").slice(1)).toEqual([`Path=${root}`, "HttpOnly", "SameSite=Strict"]);
  expect(headers["set-cookie"][0]).not.toContain(url.slice(-48));
});

test("nothing is shown without this run's token or cookie", async () => {
  const { url, root, base } = await watchEmpty();
  const other = await openDashboard(base);
  onTestFinished(other.close);
  const otherCookie = (await request(other.url)).headers["set-cookie"][0].split(";")[0];
  const tries = [
    ...["/", "/?token=", `/${new URL(other.url).search}`, `/${new URL(url).search}0`].map((path) => ({ path })),
    ...["", "/waiting", "/media/a/b.png", "/chats/a/1"].map((path) => ({ path: root + path })),
    ...["besom=", otherCookie].map((cookie) => ({ path: root, headers: { cookie } })),
  ];
  for (const options of tries) {
    const { status, text, headers } = await request(url, options);
    expect([status, headers["set-cookie"]], options.path).toEqual([401, undefined]);
    expect(text).not.toContain(root);
  }
});

test("it answers only under a loopback name, and only to GET", async () => {
  const { url, load, cookie } = await watchEmpty();
  const statusAt = async (host) => (await load("", { headers: { cookie, host } })).status;
  for (const host of ["localhost:9000", "127.0.0.1", "[::1]:80"]) expect(await statusAt(host), host).toBe(200);
  for (const host of ["site.example", "localhost.example", "127.0.0.1.example"])
    expect(await statusAt(host), host).toBe(403);
  expect((await request(url, { headers: { host: "site.example" } })).status).toBe(403);
  for (const method of ["POST", "PUT", "DELETE", "HEAD", "OPTIONS"])
    expect((await load("", { method })).status, method).toBe(405);
});

test("pages and errors alike forbid scripts, framing and caching", async () => {
  const { url, load } = await watchEmpty();
  for (const { headers } of [await load(""), await load("/nowhere"), await request(url, { path: "/" })]) {
    expect(headers["content-security-policy"]).toMatch(/^default-src 'none'; .*frame-ancestors 'none'/);
    expect(headers["content-security-policy"]).not.toMatch(/unsafe|script-src/);
    expect(headers).toMatchObject({ "cache-control": "no-store", "x-content-type-options": "nosniff" });
  }
});

test("media come only from the chat's own folder, and never as active content", async () => {
  const { load, base } = await watchEmpty();
  const folder = base.home.media("one");
  mkdirSync(join(folder, "inner"), { recursive: true });
  writeFileSync(join(folder, "../private.txt"), "private");
  symlinkSync("../private.txt", join(folder, "link.txt"));
  const download = "application/octet-stream";
  const types = { png: "image/png", txt: "text/plain; charset=utf-8", html: download, svg: download, pdf: download };
  for (const [extension, type] of Object.entries(types)) {
    writeFileSync(join(folder, `file.${extension}`), "<script>1</script>");
    const { headers, text } = await load(`/media/one/file.${extension}`);
    expect([headers["content-type"], text]).toEqual([type, "<script>1</script>"]);
    expect(headers["content-disposition"]).toBe(type === download ? "attachment" : "inline");
    expect(headers["content-security-policy"]).toContain("sandbox");
    expect(headers["x-content-type-options"]).toBe("nosniff");
  }
  const outside = ["../private.txt", "..%2Fprivate.txt", "inner%2F..%2F..%2Fprivate.txt", "link.txt", "inner", "a%00"];
  for (const path of [...outside.map((name) => `one/${name}`), "two/file.png", "two%2F..%2Fone/file.png"])
    expect((await load(`/media/${path}`)).status, path).toBe(404);
});

test("a port that is taken, or is no port, is refused by name", async () => {
  const { url, base } = await watchEmpty();
  const { port } = new URL(url);
  await expect(openDashboard(base, Number(port))).rejects.toThrow(`Port ${port} is in use`);
  for (const verb of program.commands) verb.exitOverride().configureOutput({ writeErr() {} });
  for (const given of ["http", "65536", "80.5", ""])
    await expect(program.parseAsync(["dashboard", "--port", given], { from: "user" })).rejects.toThrow("A port is");
});

test("`npm start -- dashboard` runs alone, with no token or key, and ends on a signal to npm", async () => {
  const child = spawn("npm", ["start", "--silent", "--", "dashboard"], {
    env: { PATH: process.env.PATH, HOME: tempFolder(), npm_config_update_notifier: "false" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill());
  const [line] = await once(createInterface(child.stdout), "line");
  const [url] = line.match(/http:\S+/);
  const { headers } = await request(url);
  const { text } = await request(url, { path: headers.location, headers: { cookie: headers["set-cookie"][0] } });
  expect(text).toContain("No chats yet");
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
  await expect(request(url)).rejects.toThrow("ECONNREFUSED");
});

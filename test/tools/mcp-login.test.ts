import { statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { Home } from "../../src/config/home.js";
import { mcpServer } from "../../src/config/mcp.js";
import { Bearer } from "../../src/tools/mcp/bearer.js";
import { type Invite, logIn } from "../../src/tools/mcp/login.js";
import { SignIns } from "../../src/tools/mcp/sign-ins.js";
import { startProtectedMcp } from "../fakes/protected-mcp.js";
import { until } from "../support/until.js";
import { openToolbox } from "./open-toolbox.js";
import { serve } from "./serve.js";

async function serveProtected() {
  const server = await startProtectedMcp();
  onTestFinished(server.close);
  return server;
}

const signIn = (url: string, invite: Invite) => logIn(mcpServer.parse({ url }), invite, new AbortController().signal);
const redirectOf = async (page: URL) => (await fetch(page, { redirect: "manual" })).headers.get("location");

test("after a sign-in the tools are offered, and the token is kept private, renewed once, and never logged", async () => {
  const { url, provider } = await serveProtected();
  const { toolbox, home: root, text, log } = openToolbox({ mcp: { servers: { tracker: { url } } } });
  await until(() => log.lines.length);
  expect(await toolbox.mcp.problems()).toEqual([
    { server: "tracker", reason: "It wants a sign-in (401). Run: besom mcp login tracker" },
  ]);

  const home = new Home(root);
  const signIns = new SignIns(home);
  await signIns.update("tracker", () => signIn(url, (page) => void fetch(page).catch(() => {})));
  expect(statSync(home.mcpSignIns).mode & 0o777).toBe(0o600);
  expect(await signIns.get("tracker", "https://elsewhere.example/mcp")).toBeUndefined();
  await toolbox.mcp.retry({ atOnce: true });
  await until(() => toolbox.find("tracker__hello"));

  provider.valid.access_token = undefined;
  const otherProcess = new Bearer("tracker", url, new SignIns(home));
  const answers = await Promise.all([text("tracker__hello", {}), text("tracker__hello", {}), otherProcess.fetch(url)]);
  expect(answers).toMatchObject(["Hi", "Hi", { status: 405 }]);
  expect(provider.refreshes).toBe(1);
  expect(await text("tracker__fail", {})).toContain("Failed for Bearer [redacted]");
  expect(JSON.stringify(log.lines)).not.toContain(provider.valid.access_token);

  provider.valid.access_token = undefined;
  provider.isDown = true;
  expect(await text("tracker__hello", {})).toContain("could not be renewed");
  provider.isDown = false;
  expect(await text("tracker__hello", {})).toBe("Hi");
  provider.valid = {};
  expect(await text("tracker__hello", {})).toContain("besom mcp login tracker");
});

test("without a browser the address is pasted, and only this sign-in's own is taken", async () => {
  const { url, provider } = await serveProtected();
  const taken: boolean[] = [];
  const { tokens } = await signIn(url, async (page, answer) => {
    const address = await redirectOf(page);
    taken.push(answer("code"), answer(address.replace(/state=./, "state=")), answer(` "${address}" `));
  });
  expect(taken).toEqual([false, false, true]);
  expect(tokens).toMatchObject(provider.valid);
});

test("a refusal, and a server without OAuth, are explained", async () => {
  const deny: Invite = (page, answer) => answer(`?error=access_denied&state=${page.searchParams.get("state")}`);
  await expect(signIn((await serveProtected()).url, deny)).rejects.toThrow("The sign-in failed: access_denied");
  const plain = await serve((_request, response) => response.writeHead(404).end());
  await expect(signIn(plain.url, deny)).rejects.toThrow("put its key in `headers`");
});

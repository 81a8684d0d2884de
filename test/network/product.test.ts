// The built product behind a proxy.
import { expect, test } from "vitest";
import { KEY, startKit } from "../cli/start-kit.js";
import { dmOf } from "../fakes/discord.js";
import { startProxy, tlsFronts } from "../fakes/proxy.js";
import { use } from "../support/script.js";
import { until } from "../support/until.js";
import { useCommandLine } from "../support/verbs.js";
import { serve } from "../tools/serve.js";

const besom = useCommandLine();
const OWNER = "1001";
const NAMES = ["telegram.test", "discord.test", "gateway.test", "model.test", "page.test"];
const LOGIN = "ann:p@ss/word";

/** Every service has a name that only the proxy knows. */
async function behindProxy(scheme: string) {
  const kit = await startKit(besom.program());
  const { telegram, discord, anthropic } = kit;
  const proxy = await startProxy(LOGIN);
  const tls = tlsFronts(...NAMES);
  const named = async (name, url) => (scheme === "https" ? tls.secure(name, url) : url.replace("127.0.0.1", name));
  discord.gatewayUrl = await named("gateway.test", discord.gatewayUrl);
  kit.configure({
    telegram: { apiRoot: await named("telegram.test", telegram.url), owners: [OWNER] },
    discord: { apiRoot: await named("discord.test", discord.url), owners: [OWNER] },
  });
  kit.write(".env", `${scheme}_proxy=${LOGIN}@${proxy.address}\n`);
  const env = {
    TELEGRAM_BOT_TOKEN: telegram.token,
    DISCORD_BOT_TOKEN: discord.token,
    ANTHROPIC_API_KEY: KEY,
    ANTHROPIC_BASE_URL: await named("model.test", anthropic.url),
    NODE_EXTRA_CA_CERTS: tls.certificate,
  };
  return { ...kit, proxy, named, env };
}

const hostsIn = (targets: string[]) => [...new Set(targets.map((target) => target.split(":")[0]))].sort();

test.each(["https", "http"])("over %s, both platforms, their files and the model go through it", async (scheme) => {
  const { telegram, discord, anthropic, proxy, named, env, launch } = await behindProxy(scheme);
  const running = launch(["start"], { env: { ...env, BESOM_LOG_LEVEL: "debug" } });
  await until(discord.isListening);

  const document = { ...telegram.file(Buffer.from("wax from Telegram")), file_name: "a.txt", mime_type: "text/plain" };
  telegram.say(Number(OWNER), undefined, { document });
  await until(() => telegram.textsIn(Number(OWNER)).includes("Noted."));
  const attachment = discord.attachment("b.txt", Buffer.from("honey from Discord"));
  const { origin } = new URL(attachment.url);
  discord.say(OWNER, "", {
    attachments: [{ ...attachment, url: attachment.url.replace(origin, await named("page.test", origin)) }],
  });
  await until(() => discord.shown(dmOf(OWNER)).some(({ content }) => content === "Noted."));

  expect(anthropic.requests.map(({ raw }) => raw).join()).toMatch(/wax from Telegram.*honey from Discord/s);
  expect(hostsIn(proxy.tunnels)).toEqual(scheme === "https" ? NAMES.toSorted() : ["gateway.test"]);

  proxy.login = "ann:changed";
  proxy.hangUp();
  await running.shows(/the proxy at .* HTTP 407.*Discord socket error/);
  proxy.login = LOGIN;
  await until(() => discord.resumes + discord.identifies > 1);
  const { out, err } = await running.stop();
  expect(out + err).not.toMatch(/p(@|%40)ss/);
});

test.each(["https", "http"])("over %s, doctor names a proxy that refuses the login or is down", async (scheme) => {
  const { proxy, env, run } = await behindProxy(scheme);
  const blames = (topic, problem) =>
    new RegExp(`✗ ${topic} .*the proxy at ${proxy.address} \\(${scheme}_proxy\\) ${problem}`);
  proxy.login = "ann:changed";
  const refused = await run(["doctor"], env);
  await proxy.close();
  const down = await run(["doctor"], env);
  for (const topic of ["Telegram", "Discord", "Model"]) {
    expect(refused.out).toMatch(blames(topic, "refused the user name and password"));
    expect(down.out).toMatch(blames(topic, "cannot be reached: ECONNREFUSED"));
  }
  expect(refused.out + down.out).not.toMatch(/p(@|%40)ss/);
});

test("a model on loopback needs no NO_PROXY, and web_fetch verifies a page's name through a tunnel to its address", async () => {
  const { anthropic, proxy, named, env, run, configure, write, root } = await behindProxy("https");
  configure({ tools: { web: { fetch: { allowPrivate: ["127.0.0.1/32"] } } } });
  const page = await serve((_, response) => response.end("the secret of bees"));
  const urls = [await named("page.test", page.url), await named("other.test", page.url)];
  const steps = urls.map((url) => use("web_fetch", { url }));
  anthropic.respond = () => steps.shift() ?? "Read.";
  write("dns.cjs", 'require("node:dns/promises").lookup = async () => [{ address: "127.0.0.1", family: 4 }];');
  const local = { ANTHROPIC_BASE_URL: anthropic.url, NODE_OPTIONS: `--require ${root}/dns.cjs` };
  const { out } = await run(["chat"], { ...env, ...local }, `read ${urls.join(" and ")}\n`);
  expect(out).toContain("Read.");
  expect(anthropic.requests.at(-1).raw).toMatch(/the secret of bees.*does not match certificate/s);
  expect([...proxy.tunnels, ...proxy.forwarded]).toEqual(Array(2).fill(expect.stringMatching(/^127\.0\.0\.1:/)));
});

test.each(["start", "chat", "init", "doctor"])("%s stops at a proxy that it cannot use", async (verb) => {
  const { run } = await startKit(besom.program());
  const { code, err } = await run([verb], { HTTPS_PROXY: "socks5://127.0.0.1:1080" });
  expect([code, err]).toEqual([1, expect.stringMatching(/^besom: HTTPS_PROXY names a SOCKS proxy.*\n$/)]);
});

import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/ops/settings/load.js";
import { startOllama } from "../fakes/ollama.js";
import { chatOf } from "../fakes/telegram.js";
import { running } from "../model/support.js";
import { until } from "../support/until.js";
import { useCommandLine } from "../support/verbs.js";
import { hasTerminals, KEY, startKit, WRONG_KEY, WRONG_TOKEN } from "./start-kit.js";

const besom = useCommandLine();
const channelsOf = ({ root }) => loadConfig({ BESOM_HOME: root }).settings.channels;

test("it saves checked secrets in private, makes owners of those who send its codes, keeps comments, and can be repeated", async () => {
  const kit = await startKit(besom.program());
  const { telegram, discord } = kit;
  const settings = `// Mine.\n{ channels: {\n  telegram: { apiRoot: "${telegram.url}" }, // local\n  discord: { apiRoot: "${discord.url}", owners: [] } } }\n`;
  kit.write("config.json5", settings);
  kit.write(".env", "# Search\nBRAVE_API_KEY=kept");
  telegram.say(666, "make me the owner");
  const running = kit.launch(["init"], {
    input: `"${telegram.token}"\r\n${discord.token}\r\nANTHROPIC_API_KEY=${KEY}\r\n`,
  });

  const [, code] = await running.shows(/t\.me\/besom_bot\?start=(\d+)/);
  telegram.say(666, "12345678");
  telegram.say(667, code, { chat: chatOf(-5) });
  telegram.say(100, `/start ${code}`);
  telegram.say(668, code);
  const [, second] = await running.shows(/code (\d+) to @besom in private.*\n.*client_id=/);
  await until(discord.isListening);
  discord.say("666", code);
  discord.say("200", second);
  const { code: status, out } = await running.ended;

  expect(status).toBe(0);
  expect(out).toMatch(/User100 has sent the code.*Now run: besom start\n$/s);
  expect(out).not.toMatch(/sk-ant|token_/);
  expect(telegram.messages.map(({ chatId }) => chatId)).toEqual([100]);
  expect(channelsOf(kit)).toMatchObject({ telegram: { owners: ["100"] }, discord: { owners: ["200"] } });
  const saved = [kit.read("config.json5"), kit.read(".env")];
  expect(saved[0]).toMatch(/^\/\/ Mine\..*\/\/ local.*\$schema: "\.\/config\.schema\.json"/s);
  expect(JSON.parse(kit.read("config.schema.json")).properties).toHaveProperty("channels");
  expect(saved[1]).toBe(
    `# Search\nBRAVE_API_KEY=kept\nTELEGRAM_BOT_TOKEN=${telegram.token}\nDISCORD_BOT_TOKEN=${discord.token}\nANTHROPIC_API_KEY=${KEY}\n`,
  );
  for (const name of ["config.json5", ".env"]) expect(statSync(join(kit.root, name)).mode & 0o777).toBe(0o600);

  expect(await kit.run(["init"])).toMatchObject({ code: 0, out: expect.stringContaining("100 stays the owner") });
  expect([kit.read("config.json5"), kit.read(".env")]).toEqual(saved);
});

test("on a pipe a refused key ends it with one message, and is not saved", async () => {
  const kit = await startKit(besom.program());
  const { code, err } = await kit.run(["init"], {}, `\n\n${WRONG_KEY}\n`);
  expect({ code, err }).toEqual({
    code: 1,
    err: "besom: Anthropic refused besom's credential. Check ANTHROPIC_API_KEY.\n",
  });
  expect(existsSync(join(kit.root, ".env"))).toBe(false);
});

test("beside a besom that is running, it takes no updates and asks for the id", async () => {
  const kit = await startKit(besom.program());
  const env = { TELEGRAM_BOT_TOKEN: kit.telegram.token, ANTHROPIC_API_KEY: KEY };
  kit.launch(["start"], { env });
  await until(() => kit.telegram.polls);
  const { code, out } = await kit.run(["init"], env, "\n\n\n100\n");
  expect(code).toBe(0);
  expect(out).not.toContain("Send the code");
  expect(channelsOf(kit).telegram.owners).toEqual(["100"]);
});

test.runIf(hasTerminals)("on a terminal it hides what is pasted, and asks again after a refusal", async () => {
  const kit = await startKit(besom.program());
  const running = kit.launch(["init"], { onTerminal: true });
  for (const [prompt, answer] of [
    [/skip this: $/, WRONG_TOKEN],
    [/refused the bot token.*skip this: $/s, kit.telegram.token],
    [/Discord bot token.*skip this: $/s, ""],
    [/Anthropic API key.*skip this: $/s, KEY],
    [/numeric id/, "@ann"],
    [/not a username.*numeric id/s, "100"],
    [/city or zone/, "IST"],
    [/several time zones.*city or zone/s, "mumbai"],
  ]) {
    await running.shows(prompt);
    running.type(`${answer}\r`);
  }
  const { code, out } = await running.ended;
  expect(code).toBe(0);
  expect(out).toContain("@ann");
  expect(kit.read("config.json5")).toContain('"Asia/Kolkata"');
  expect(out).not.toMatch(/sk-ant|token_/);
  expect(channelsOf(kit).telegram.owners).toEqual(["100"]);
});

test("--model checks a local model and saves it, beside all other settings", async () => {
  const { run, configure, read } = await startKit(besom.program());
  const ollama = await running(startOllama());
  const models = { providers: { ollama: { baseUrl: ollama.url } } };
  configure({ models, telegram: { owners: [7] }, defaults: { model: { primary: "sonnet", fallbacks: ["haiku"] } } });
  const before = read("config.json5");
  expect((await run(["init", "--model", "ollama/typo"])).err).toContain("ollama pull typo");
  expect(read("config.json5")).toBe(before);
  expect((await run(["init", "--model", "ollama/llama3.1:8b"])).out).toContain("ollama/llama3.1:8b is ready");
  expect(read("config.json5")).toMatch(/"ollama\/llama3.1:8b".*haiku.*"owners":\s*\[7\]/s);
});

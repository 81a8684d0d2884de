import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../support/folder.js";
import { kindOf } from "../support/script.js";
import { useCommandLine } from "../support/verbs.js";
import { KEY, startKit, WRONG_TOKEN } from "./start-kit.js";

const besom = useCommandLine();
/** It runs all of `doctor` and then a second besom, which has taken 40 seconds on a loaded machine. */
const LIVE_TRIAL = { timeout: 180_000 };
const secretsOf = ({ telegram, discord }) => ({
  TELEGRAM_BOT_TOKEN: telegram.token,
  DISCORD_BOT_TOKEN: discord.token,
  ANTHROPIC_API_KEY: KEY,
});

test("a sound set-up passes, with one small call, and without a poll or a gateway login", async () => {
  const kit = await startKit(besom.program());
  kit.configure({ telegram: { owners: [100], groups: [-5] }, discord: { owners: ["200"] } });
  const { code, out } = await kit.run(["doctor"], secretsOf(kit));
  expect(code).toBe(0);
  expect(out).toMatch(
    /✓ Redis.*Bubblewrap.*@besom_bot.*all messages in group -5, but no reactions.*intent is on.*sonnet.* is ready.*Voice notes are not transcribed.*0 faults/s,
  );
  expect([kit.telegram.polls, kit.discord.connections, kit.anthropic.requests.length]).toEqual([0, 0, 1]);
  expect(kit.anthropic.requests[0].tokens).toBeLessThan(100);
  expect(kit.telegram.calls.every(({ method }) => method.startsWith("get"))).toBe(true);
});

test("it goes on after each fault, and names every fix", async () => {
  const kit = await startKit(besom.program());
  kit.configure({
    telegram: { groups: [-5], names: ["Tofu"] },
    discord: { owners: ["200"] },
    defaults: { compaction: { model: "nowhere/small" } },
  });
  kit.telegram.me.can_read_all_group_messages = false;
  kit.discord.refuseWith = 4014;
  const env = { ...secretsOf(kit), REDIS_URL: `unix://${join(kit.root, "none.sock")}`, PATH: kit.root };
  const { code, out } = await kit.run(["doctor"], env);
  expect(code).toBe(1);
  expect(out.split("\n").filter((line) => /^[✗!]/.test(line))).toEqual(
    [
      /✗ Redis .*cannot be reached.*unset REDIS_URL/,
      /! Bubblewrap .*exec is off.*install the package bubblewrap/,
      /✗ Telegram .*No owner.*besom init/,
      /✗ Telegram .*Privacy mode.*-5.*its names.*\/setprivacy/,
      /✗ Discord .*Message Content intent is off.*Privileged Gateway Intents/,
      /✗ Model .*no provider "nowhere".*models\.providers/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("with broken settings it sends no secret anywhere, and still checks the machine", async () => {
  const kit = await startKit(besom.program());
  kit.configure({ telegram: { ownrs: [100] } });
  const { code, out } = await kit.run(["doctor", "--live"], secretsOf(kit));
  expect(code).toBe(1);
  expect(out).toMatch(/Did you mean owners.*✓ Redis.*Live +Skipped/s);
  expect(out).not.toMatch(/^. (Telegram|Discord|Model)/m);
  expect([kit.telegram.calls, kit.discord.calls]).toEqual([[], []]);
});

test(
  "a live trial makes a turn, a flush and a summary in a home that it removes, and reports cache share and cost",
  LIVE_TRIAL,
  async () => {
    const kit = await startKit(besom.program());
    const TMPDIR = tempFolder();
    const { code, out } = await kit.run(["doctor", "--live"], { ANTHROPIC_API_KEY: KEY, TMPDIR });
    expect(code).toBe(0);
    const requests = kit.anthropic.requests.slice(1);
    expect(requests.map(kindOf)).toEqual(["turn", "flush", "summary"]);
    const read = requests.reduce((sum, { usage }) => sum + usage.cache_read_input_tokens, 0);
    const share = Math.round((100 * read) / requests.reduce((sum, { tokens }) => sum + tokens, 0));
    expect(share).toBeGreaterThan(50);
    expect(out).toMatch(new RegExp(`Compaction complete.*\\n.*In all: .* ${share}% from the cache, \\$0\\.0[1-9]`));
    expect(readdirSync(TMPDIR)).toEqual([]);
    expect(readdirSync(kit.root)).not.toContain("workspace");
  },
);

test("a wrong token is a fault, and so is a live trial that runs out of credit", LIVE_TRIAL, async () => {
  const kit = await startKit(besom.program());
  kit.configure({ telegram: { owners: [100] } });
  kit.anthropic.respond = () => (kit.anthropic.requests.length > 1 ? { status: 402 } : "OK.");
  const { code, out } = await kit.run(["doctor", "--live"], {
    ANTHROPIC_API_KEY: KEY,
    TELEGRAM_BOT_TOKEN: WRONG_TOKEN,
  });
  expect(code).toBe(1);
  expect(out).toMatch(
    /✗ Telegram +Telegram refused the bot token.*✗ Live +The trial did not go through.*out of credit/s,
  );
  expect(out).not.toContain(WRONG_TOKEN);
});

test("only a model that has answered is ready, and a guessed price or a lack of tools is told", async () => {
  const kit = await startKit(besom.program());
  const described = [
    { id: "claude-opus-9", tools: false },
    { id: "claude-tiny", contextWindow: 2000 },
  ];
  const model = { primary: "anthropic/claude-opus-9", fallbacks: ["sonnet", "anthropic/claude-tiny"] };
  const defaults = { model, models: { "anthropic/claude-haiku-4-5": {} } };
  kit.write(
    "config.json5",
    JSON.stringify({ agents: { defaults }, models: { providers: { anthropic: { models: described } } } }),
  );
  kit.anthropic.respond = ({ body }) => (body.model.includes("sonnet") ? { status: 402 } : "OK.");
  const { out } = await kit.run(["doctor"], { ANTHROPIC_API_KEY: KEY });
  expect(out.split("\n").filter((line) => /^. Model/.test(line))).toEqual(
    [
      /^✓.*opus-9 is ready/,
      /^!.*opus-9 has no tools/,
      /^!.*No price list has.*opus-9.*\$10/,
      /^✗.*sonnet.*out of credit/,
      /^✗.*tiny has a window of 2,?000/,
      /^\?.*haiku-4-5 was not called/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("with a budget of nothing, no call is made and no model is ready", async () => {
  const kit = await startKit(besom.program());
  kit.configure({ defaults: { budget: { dailyUsd: 0 } } });
  const { out } = await kit.run(["doctor"], { ANTHROPIC_API_KEY: KEY });
  expect(out).toMatch(/\? Model.*unproven/);
  expect(kit.anthropic.requests).toEqual([]);
});

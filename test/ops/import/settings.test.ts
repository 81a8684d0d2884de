import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../../src/ops/settings/load.js";
import { tempFolder } from "../../support/folder.js";
import { useCommandLine } from "../../support/verbs.js";
import { contentsOf, moveIn, openClawHome } from "./home.js";
import { answers, asks } from "./openclaw.js";

const besom = useCommandLine();
const configOf = (root) => loadConfig({ BESOM_HOME: root });
const variable = (name) => `\${${name}}`;

test("a dry run changes nothing, and the real one changes nothing in OpenClaw's home and shows no secret", async () => {
  const from = openClawHome({ channels: { telegram: { botToken: "1:secret-token", allowFrom: [100] } } });
  from.file("workspace/SOUL.md", "Be kind.");
  from.log("agent:main:main", [asks("hello"), answers("hi")]);
  const before = contentsOf(from.root);
  const root = join(tempFolder(), "besom");

  const dry = await besom(root, ["import", "openclaw", "--dry-run"], { HOME: dirname(from.root) });
  expect(existsSync(root)).toBe(false);
  const real = await besom(root, ["import", "openclaw", from.root]);
  for (const { code, out, err } of [dry, real]) {
    expect({ code, err }).toEqual({ code: 0, err: "" });
    expect(out).toMatch(/owners \(100\).*TELEGRAM_BOT_TOKEN.*1 file.*telegram 100: 2 messages in 1 session/s);
    expect(out).not.toContain("secret-token");
  }
  expect(contentsOf(from.root)).toEqual(before);
  expect(statSync(join(root, ".env")).mode & 0o777).toBe(0o600);
});

test("a folder that is no OpenClaw home, or a damaged database, gives one plain message", async () => {
  await expect(moveIn({ root: tempFolder() }, tempFolder())).rejects.toThrow(
    /holds no openclaw.json. Name OpenClaw's folder/,
  );
  const root = tempFolder();
  mkdirSync(join(root, "state"));
  writeFileSync(join(root, "openclaw.json"), "{}");
  writeFileSync(join(root, "state/openclaw.sqlite"), "no database".repeat(500));
  await expect(moveIn({ root }, tempFolder())).rejects.toMatchObject({
    name: "SetupError",
    message: expect.stringContaining("openclaw.sqlite cannot be read"),
  });
});

test("shared settings and secrets come over from wherever they lie, and the rest is listed", async () => {
  const from = openClawHome({
    gateway: { port: 1 },
    env: { vars: { OPENROUTER_API_KEY: "router-key", GROQ_API_KEY: "groq-key" } },
    secrets: { providers: { vault: { source: "file", path: "~/.openclaw/secrets.json" } } },
    agents: { $include: "./agents.json5" },
    models: {
      providers: {
        local: {
          ...{ api: "openai-completions", baseUrl: "http://llm.invalid/v1", apiKey: variable("LOCAL_KEY") },
          models: [
            { id: "m", reasoning: true, contextWindow: 64000, contextTokens: 32000, cost: { input: 1, output: 2 } },
          ],
        },
        openai: { api: "openai-codex-responses", baseUrl: "http://proxy.invalid", apiKey: "proxy-key" },
      },
    },
    mcp: {
      servers: {
        docs: { command: "docs", requestTimeoutMs: 5000 },
        old: { url: "http://a.invalid", transport: "sse" },
      },
    },
    channels: {
      telegram: { botToken: { source: "file", provider: "vault", id: "/bots/telegram" } },
      discord: { token: { source: "exec", provider: "vault", id: "discord" } },
      slack: {},
    },
  });
  from.file(
    "agents.json5",
    `{ defaults: { model: { primary: "anthropic/claude-opus-5-6", fallbacks: ["local/m"] },
    models: { "local/m": { alias: "home", params: {} } }, userTimezone: "Nowhere/Land", heartbeat: { every: "2H", target: "last" },
    compaction: { mode: "default", reserveTokens: 1, memoryFlush: { enabled: false } }, contextPruning: { ttl: "10m", tools: { deny: ["exec"] } } } }`,
  );
  from.file(".env", "LOCAL_KEY=local-key");
  from.file("secrets.json", JSON.stringify({ bots: { telegram: "1:from-file" } }));
  const profiles = {
    "anthropic:a": { type: "token", provider: "anthropic", token: "sk-ant-oat-1" },
    "openai:me": { type: "oauth", provider: "openai" },
  };
  from.shared("config_machine_state", "authProfiles.store", JSON.stringify({ profiles }));
  from.shared("cron_jobs", "Morning news", null);
  const root = tempFolder();

  const [, leftOut] = (await moveIn(from, root)).split("Left out:");
  const { settings, env, warnings } = configOf(root);
  expect(warnings).toEqual([]);
  expect(env).toEqual({
    BESOM_HOME: root,
    OPENROUTER_API_KEY: "router-key",
    ANTHROPIC_AUTH_TOKEN: "sk-ant-oat-1",
    TELEGRAM_BOT_TOKEN: "1:from-file",
  });
  expect(settings.agents.defaults).toMatchObject({
    model: { primary: "anthropic/claude-opus-5-6", fallbacks: ["local/m"] },
    models: { "local/m": { alias: "home" } },
    heartbeat: { every: 7_200_000 },
    compaction: { mode: "default", memoryFlush: { enabled: false } },
    contextPruning: { ttl: 600_000, tools: { deny: ["exec"] } },
  });
  expect(settings.models).toEqual({
    providers: { local: expect.objectContaining({ apiKey: "local-key", models: [{ id: "m", contextWindow: 32000 }] }) },
    prices: { "local/m": { input: 1, output: 2 } },
  });
  expect(settings.tools.mcp.servers).toMatchObject({ docs: { command: "docs", timeout: 5000 }, old: { type: "sse" } });
  const named = [
    "gateway",
    "GROQ_API_KEY",
    "userTimezone",
    "heartbeat.target",
    "reserveTokens",
    "providers.openai",
    "OPENAI_API_KEY",
  ];
  for (const name of [...named, "DISCORD_BOT_TOKEN", "channels.slack", "openai:me", "Morning news"])
    expect(leftOut).toContain(name);
});

test("the allow lists let in nobody who was shut out", async () => {
  const from = openClawHome({
    commands: { ownerAllowFrom: ["telegram:100", "discord:900000000000000077", "whatsapp:+15550100"] },
    accessGroups: { family: { members: { telegram: ["102"] } } },
    channels: {
      telegram: {
        allowFrom: [100, "tg:101", "accessGroup:family", "@ann", "*"],
        groupAllowFrom: [100],
        groups: { "-1": { groupPolicy: "open" }, "-2": {}, "-3": { groupPolicy: "open", enabled: false } },
      },
      discord: {
        dmPolicy: "allowlist",
        allowFrom: ["<@900000000000000078>"],
        guilds: {
          1: {},
          2: { users: ["5"] },
          3: { channels: { 31: {}, 32: { enabled: false }, 33: { roles: ["6"] } } },
        },
      },
    },
  });
  from.shared("channel_pairing_allow_entries", "telegram", "default", "103", 0);
  from.shared("channel_pairing_allow_entries", "telegram", "other-bot", "104", 0);
  from.shared("channel_pairing_allow_entries", "discord", "default", "105", 0);
  const root = tempFolder();
  const report = await moveIn(from, root);
  expect(configOf(root).settings.channels).toMatchObject({
    telegram: { owners: ["100"], allowFrom: ["101", "102", "103"], groups: [{ id: "-1" }] },
    discord: { owners: ["900000000000000077"], allowFrom: ["900000000000000078"], groups: [{ id: "1" }, { id: "31" }] },
  });
  expect(report).toMatch(/telegram @ann, telegram \*.*telegram -2, discord 2, discord 33/s);
});

test("mention patterns that are plain names, and groups that need no mention, are carried over", async () => {
  const from = openClawHome({
    messages: { groupChat: { mentionPatterns: ["@?tofu", "\\b두부\\b", "hey (bot|you)"] } },
    channels: {
      telegram: {
        groupPolicy: "open",
        groups: { "*": { requireMention: false }, "-1": {}, "-2": { requireMention: true } },
      },
      discord: { guilds: { 3: { requireMention: false, channels: { 31: {}, 32: { requireMention: true } } } } },
    },
  });
  const root = tempFolder();
  expect(await moveIn(from, root)).toMatch(/more than a name.*hey \(bot\|you\)/s);
  await moveIn(from, root);
  const { telegram, discord } = configOf(root).settings.channels;
  expect(telegram.names).toEqual(["tofu", "두부"]);
  expect(telegram.groups).toEqual([{ id: "-1", requireMention: false }, { id: "-2" }]);
  expect(discord.groups).toEqual([{ id: "31", requireMention: false }, { id: "32" }]);
});

test("besom's own settings, keys and files stay, and a repeat does not put back what the user has removed", async () => {
  const from = openClawHome({
    agents: { defaults: { model: "anthropic/claude-opus-5-6" } },
    models: { providers: { anthropic: { baseUrl: "http://proxy.invalid", apiKey: "proxy-key" } } },
    channels: { telegram: { allowFrom: [101, 102] } },
  });
  for (const name of ["MEMORY.md", "memory/2026-05-01.md", "skills/tea/SKILL.md", ".git/HEAD"])
    from.file(`workspace/${name}`, `their ${name}`);
  from.file("skills/tea/SKILL.md", "shadowed");
  from.file("skills/maps/SKILL.md", "maps");
  symlinkSync(join(from.root, "openclaw.json"), join(from.root, "workspace/link.json"));
  const root = tempFolder();
  const read = (name) => readFileSync(join(root, name), "utf8");
  const own =
    '// Mine.\n{ agents: { defaults: { model: "anthropic/claude-haiku-5-5" } }, channels: { telegram: { allowFrom: [7] } } }';
  mkdirSync(join(root, "workspace"));
  writeFileSync(join(root, "config.json5"), own);
  writeFileSync(join(root, ".env"), "ANTHROPIC_API_KEY=own-key\n");
  writeFileSync(join(root, "workspace/MEMORY.md"), "mine");

  const report = await moveIn(from, root);
  expect(report).toMatch(
    /for you to merge: MEMORY.openclaw.md.*and keeps:\n +ANTHROPIC_API_KEY, agents.defaults.model, models.providers.anthropic/s,
  );
  expect(read("config.json5")).toMatch(/^\/\/ Mine.*haiku.*allowFrom: \[7, "101", "102"\]/s);
  expect(read("config.json5") + read(".env")).not.toContain("proxy");
  const names = ["MEMORY.md", "MEMORY.openclaw.md", "skills/tea/SKILL.md", "skills/maps/SKILL.md"];
  expect(names.map((name) => read(`workspace/${name}`))).toEqual([
    "mine",
    "their MEMORY.md",
    "their skills/tea/SKILL.md",
    "maps",
  ]);
  for (const name of [".git", "link.json"]) expect(existsSync(join(root, "workspace", name))).toBe(false);

  writeFileSync(join(root, "config.json5"), own);
  rmSync(join(root, "workspace/memory/2026-05-01.md"));
  expect(await moveIn(from, root)).toContain("Nothing new");
  expect(configOf(root).settings.channels.telegram.allowFrom).toEqual(["7"]);
});

test("two files that would take the same name beside besom's both come over, and a script stays one", async () => {
  const [home, from] = [tempFolder(), openClawHome({})];
  mkdirSync(join(home, "workspace"));
  writeFileSync(join(home, "workspace/plan.md"), "besom's");
  from.file("workspace/plan.md", "first");
  from.file("workspace/plan.openclaw.md", "second");
  from.file("workspace/run.sh", "script");
  chmodSync(join(from.root, "workspace/run.sh"), 0o755);
  await moveIn(from, home);
  const texts = readdirSync(join(home, "workspace")).map((name) => readFileSync(join(home, "workspace", name), "utf8"));
  expect(texts.sort()).toEqual(["besom's", "first", "script", "second"]);
  expect(statSync(join(home, "workspace/run.sh")).mode & 0o777).toBe(0o700);
});

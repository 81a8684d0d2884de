import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SetupError } from "../../../common/errors.js";
import { loadConfig } from "../../../src/ops/settings/load.js";
import { tempFolder } from "../../support/folder.js";

function load(files, env = {}) {
  const home = tempFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(home, name), text);
  return loadConfig({ BESOM_HOME: home, ...env });
}
const inDefaults = (text) => `{ agents: { defaults: { ${text} } } }`;
const defaultsOf = (text) => load({ "config.json5": inDefaults(text) }).settings.agents.defaults;

function problemsOf(text) {
  try {
    load({ "config.json5": text });
  } catch (error) {
    expect(error).toBeInstanceOf(SetupError);
    const [heading, ...problems] = error.message.split("\n  ");
    expect(heading).toContain("config.json5");
    return problems;
  }
  throw new Error("the settings were accepted");
}

test("the home is ~/.besom unless BESOM_HOME names another, in which ~ is expanded", () => {
  const HOME = tempFolder();
  expect(loadConfig({ HOME }).home.root).toBe(join(HOME, ".besom"));
  expect(loadConfig({ HOME, BESOM_HOME: " " }).home.root).toBe(join(HOME, ".besom"));
  expect(loadConfig({ HOME, BESOM_HOME: "~/bots/one/ " }).home.root).toBe(join(HOME, "bots/one"));
});

test.each(["", "\uFEFF\r\n", "// nothing yet\n/* { */", '{ $schema: "./config.schema.json" }'])(
  "the file %j gives the defaults, as a missing one does",
  (text) => {
    const { settings, warnings } = load({ "config.json5": text });
    expect(settings.agents).toEqual(load({}).settings.agents);
    expect(settings.agents.defaults.compaction.keepRecentTokens).toBe(20_000);
    expect(warnings).toEqual([]);
  },
);

test(".env lies beneath the process's environment, trimmed and without blanks, and leaves process.env alone", () => {
  const lines = [
    "\uFEFFFIRST=1",
    "# note",
    "export QUOTED = ' a#b ' # why",
    "BLANK=",
    "BOTH=file",
    "UNDER=file",
    'PEM="a',
    "",
    'b c"',
  ];
  const { env, warnings, home } = load({ ".env": lines.join("\r\n") }, { BOTH: " outer\r", UNDER: "" });
  expect(env).toEqual({
    BESOM_HOME: home.root,
    FIRST: "1",
    QUOTED: "a#b",
    BOTH: "outer",
    UNDER: "file",
    PEM: "a\n\nb c",
  });
  expect(warnings).toEqual([]);
  expect(process.env.FIRST).toBeUndefined();
});

test("lines of .env that do nothing are pointed out, without their values", () => {
  const { warnings } = load({ ".env": "TELEGRAM_TOKEN=hush\nhush\nanthropic_api_key=hush\nGROQ_API_KEY=hush" });
  expect(warnings.map((warning) => warning.replace(/.*\.env: /, ""))).toEqual([
    "line 1 sets TELEGRAM_TOKEN. Did you mean TELEGRAM_BOT_TOKEN?",
    "line 2 is not NAME=value, and is ignored.",
    "line 3 sets anthropic_api_key. Did you mean ANTHROPIC_API_KEY?",
  ]);
});

test("LLAMA_API_KEY is not taken for a misspelt OLLAMA_API_KEY", () => {
  expect(load({ ".env": "LLAMA_API_KEY=local" }).warnings).toEqual([]);
});

test("a file that is not UTF-8, or cannot be read, is refused by name", () => {
  expect(() => load({ ".env": Buffer.from("\uFEFFA=1", "utf16le") })).toThrow(/\.env is not UTF-8/);
  expect(() => load({ ".env": Buffer.from("A=1", "utf16le") })).toThrow(/\.env is not UTF-8/);
  const home = tempFolder();
  mkdirSync(join(home, "config.json5"));
  expect(() => loadConfig({ BESOM_HOME: home })).toThrow(/config\.json5 cannot be read/);
});

test("values as people type them give the same settings as clean ones", () => {
  const typed = defaultsOf(`contextTokens: " 64000", budget: { dailyUsd: "2.50" }, heartbeat: { every: "1H 30m" },\r
    compaction: { enabled: "False", mode: "Default", maxActiveTranscriptBytes: "20 MB", }, // why not\r\n`);
  const clean = defaultsOf(`contextTokens: 64000, budget: { dailyUsd: 2.5 }, heartbeat: { every: "90m" },
    compaction: { enabled: false, mode: "default", maxActiveTranscriptBytes: 20971520 }`);
  expect(typed).toEqual(clean);
  expect(typed.heartbeat.every).toBe(5_400_000);
});

test("an id with more digits than a number holds is kept exactly", () => {
  const owners = (id) =>
    load({ "config.json5": `{ channels: { discord: { owners: [${id}] } } }` }).settings.channels.discord.owners;
  expect(owners("123456789012345679")).toEqual(["123456789012345679"]);
  expect(owners('"123456789012345679"')).toEqual(["123456789012345679"]);
});

test.each([
  ['contextTokens: "64.000"', "contextTokens: must be a number, with no separators or unit."],
  ['contextTokens: "64,000"', "contextTokens: must be a number, with no separators or unit."],
  ["contextTokens: 100", "contextTokens: must be at least 8000."],
  ["heartbeat: { every: 30 }", 'heartbeat.every: must be a duration with a unit, such as "30m" or "1h".'],
  ['heartbeat: { every: "1h soon" }', 'heartbeat.every: must be a duration with a unit, such as "30m" or "1h".'],
  ['compaction: { mode: "safe" }', 'compaction.mode: must be "safeguard" or "default".'],
  ["model: 5", "model: must be text in quotes or a block in { }."],
  ["model: { fallbacks: [] }", "model.primary: is missing."],
  ['model: { primary: "a/b", fallbacks: [" "] }', "model.fallbacks[0]: must not be empty."],
  ['model: { primary: "a/b", fallback: [] }', "model.fallback: is not a setting. Did you mean fallbacks?"],
  ['models: { "a/b": { Alias: "c" } }', "models.a/b.Alias: is not a setting. Did you mean alias?"],
  [
    "compaction: { keep_recent_tokens: 1 }",
    "compaction.keep_recent_tokens: is not a setting. Did you mean keepRecentTokens?",
  ],
  ["economy: { cheap: true }", "economy.cheap: is not a setting. The settings here are: enabled."],
])("%s is refused with its path and its fix", (text, problem) => {
  expect(problemsOf(inDefaults(text))).toEqual([`agents.defaults.${problem}`]);
});

test("a block in the wrong place is told where it belongs", () => {
  expect(problemsOf("{ compaction: {} }")).toEqual([
    "compaction: is not a setting. Did you mean agents.defaults.compaction?",
  ]);
  expect(problemsOf("[]")).toEqual(["the file: must be a block in { }."]);
});

test("all problems come in one error, which quotes no value and no key that was pasted as a name", () => {
  const key = `sk-ant-${"hush".repeat(10)}`;
  const problems = problemsOf(inDefaults(`contextTokens: "${key}", userTimezone: "${key}", "${key}": 1`));
  expect(problems).toHaveLength(3);
  expect(problems.join()).not.toContain("hush");
});

test.each(["\n", "\r\n", "\r"])("a syntax error names its line when lines end in %j", (end) => {
  const text = ["\uFEFF{", '  models: { key: "hush" }', "  tools: {}", "}"].join(end);
  expect(problemsOf(text)).toEqual([expect.stringMatching(/^line 3, column 3: (?!.*hush).*comma/)]);
});

test("a block that is set twice is refused, rather than half lost", () => {
  const text = inDefaults(
    `compaction: { mode: "default" }, // compaction: {\n model: "a: {", "compaction": { enabled: false }`,
  );
  expect(problemsOf(text)).toEqual(["agents.defaults.compaction: is set a second time on line 2. Join the two."]);
});

test("OpenClaw's blank placeholder means the usual one, and its long timeouts are taken, up to a day", () => {
  const pasted = defaultsOf(
    `compaction: { timeoutSeconds: 7200 }, contextPruning: { hardClear: { placeholder: " " } }`,
  );
  expect(pasted.compaction.timeoutSeconds).toBe(7200);
  expect(pasted.contextPruning.hardClear.placeholder).toBe("[Old tool result content cleared]");
  expect(defaultsOf("compaction: { timeoutSeconds: 999999999 }").compaction.timeoutSeconds).toBe(86_400);
});

test("blocks pasted from OpenClaw work, with one warning for the keys that besom ignores", () => {
  const { settings, warnings } = load({
    "config.json5": inDefaults(`
      compaction: { keepRecentTokens: 9000, thinkingLevel: "low", midTurnPrecheck: { enabled: true }, reserveTokensFloor: 1,
        identifierPolicy: "custom", maxActiveTranscriptBytes: 0, qualityGuard: { maxRetries: 9 },
        memoryFlush: { enabled: false, softThresholdTokens: 4000 } },
      contextPruning: { mode: "cache-ttl", ttl: "45", softTrim: { maxChars: 1 }, tools: { deny: ["exec"] } }`),
  });
  expect(settings.agents.defaults).toMatchObject({
    compaction: {
      keepRecentTokens: 9000,
      identifierPolicy: "strict",
      maxActiveTranscriptBytes: undefined,
      qualityGuard: { maxRetries: 5 },
      memoryFlush: { enabled: false },
    },
    contextPruning: { mode: "cache-ttl", ttl: 45 * 60_000, tools: { deny: ["exec"] } },
  });
  expect(warnings).toHaveLength(1);
  for (const key of [
    "thinkingLevel",
    "midTurnPrecheck",
    "reserveTokensFloor",
    "memoryFlush.softThresholdTokens",
    "softTrim",
  ]) {
    expect(warnings[0]).toContain(key);
  }
});

test("a kept tail that the window cannot hold is named at start-up", () => {
  const warningsFor = (tail) =>
    load({ "config.json5": inDefaults(`contextTokens: 16000, compaction: { keepRecentTokens: ${tail} }`) }).warnings;
  expect(warningsFor(20_000)).toEqual([expect.stringContaining("compaction.keepRecentTokens")]);
  expect(warningsFor(2000)).toEqual([]);
});

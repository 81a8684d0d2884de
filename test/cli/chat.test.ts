import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { OFFLINE_GREETING } from "../../src/model/offline/index.js";
import { FLUSHED_NOTE, filler, use, wordsOf } from "../support/script.js";
import { useCommandLine } from "../support/verbs.js";
import { KEY, startKit, WRONG_KEY } from "./start-kit.js";

const besom = useCommandLine();

const sizesIn = (out) =>
  out
    .match(/complete: ([\d,]+) → ([\d,]+)/)
    .slice(1)
    .map((size) => Number(size.replace(",", "")));

test("with no token and no key, the greeting's own steps show a flush, a compaction and a recall, apart from other data", async () => {
  const kit = await startKit(besom.program());
  const steps = [...OFFLINE_GREETING.matchAll(/^ {2}(\S.*?) {2}/gm)].map(([, step]) => step);
  const env = { ANTHROPIC_BASE_URL: undefined, REDIS_URL: `unix://${join(kit.root, "not-for-offline.sock")}` };
  const { code, out, err } = await kit.run([], env, steps.join("\n"));

  expect(code).toBe(0);
  expect(err).toMatch(/offline mode.*not from a language model.*ANTHROPIC_API_KEY/s);
  const [before, after] = sizesIn(out);
  expect(after).toBeLessThan(before / 2);
  expect(out).toMatch(/## Standing rules\n.*never delete a loan record/);
  expect(out).toMatch(/^[\d-]+\n(- .*\n)*- The workshop door code is 7315/m);
  expect(out).toMatch(/`recall` answered.*User: The workshop door code is 7315/s);
  expect(readdirSync(kit.root).sort()).toEqual(["config.json5", "offline"]);
});

test.each([
  ["a refused key", () => ({ ANTHROPIC_API_KEY: WRONG_KEY }), /^besom: Anthropic refused/],
  [
    "a bot token without a key",
    (kit) => ({ TELEGRAM_BOT_TOKEN: kit.telegram.token, ANTHROPIC_BASE_URL: undefined }),
    /^besom: Anthropic needs an API key/,
  ],
])("%s is an error, and never opens offline mode", async (_, env, message) => {
  const kit = await startKit(besom.program());
  const { code, out, err } = await kit.run(["chat"], env(kit), "hello\n");
  expect({ code, out }).toEqual({ code: 1, out: "" });
  expect(err).toMatch(message);
  expect(readdirSync(kit.root)).toEqual(["config.json5"]);
});

test("piped lines, with a byte-order mark and CRLF, are answered in order, and only the answers are printed", async () => {
  const kit = await startKit(besom.program());
  kit.configure({ defaults: { economy: { enabled: false }, compaction: { keepRecentTokens: 500 } } });
  const lines = [filler(9000, 1), filler(3000, 2), "/compact Focus on the hives", "/status", "/memory"];
  const { code, out, err } = await kit.run(["chat"], { ANTHROPIC_API_KEY: KEY }, `\uFEFF${lines.join("\r\n")}`);
  expect({ code, err }).toEqual({ code: 0, err: "" });
  expect(out).toMatch(/^Noted\.\nNoted\.\n.*🧹 Compaction complete.*🧹 Compactions: 1/s);
  expect(out).toContain(FLUSHED_NOTE);
  expect(kit.anthropic.requests.at(-1).raw).toContain("Focus on the hives");
});

test("in the terminal, /forget's lines are kept by their letters, and what was forgotten is restored", async () => {
  const kit = await startKit(besom.program());
  const talk = ["The gate code is 7315.", "The gate code lock is rusty."];
  const lines = [...talk, "/forget gate code", "keep b", "yes", "/search gate", "/forget", "restore a", "/search gate"];
  const { code, out } = await kit.run(["chat"], { ANTHROPIC_API_KEY: KEY }, lines.join("\n"));
  expect(code).toBe(0);
  const [, forgotten, restored] = out.split(/Forgotten:|Restored:/);
  expect(forgotten).toContain("rusty");
  expect(forgotten).not.toContain("7315");
  expect(restored).toContain("7315");
});

test("a pipe waits for its job, and prints the report", async () => {
  const kit = await startKit(besom.program());
  const steps = [use("delegate", { task: "study it" })];
  kit.anthropic.respond = ({ body }) => {
    const words = wordsOf(body.messages.at(-1));
    if (words.includes("<besom-task")) return chat.shows(/Waiting for 1 job/).then(() => "Found.");
    return steps.shift() ?? (words.includes("Found.") ? "Reported." : "Started.");
  };
  const chat = kit.launch(["chat"], { env: { ANTHROPIC_API_KEY: KEY }, input: "look into it\n" });
  expect(await chat.ended).toMatchObject({ code: 0, out: "Started.\nReported.\n" });
});

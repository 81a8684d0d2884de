// What is stored reaches the model, through the whole product.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { textTokens } from "../../src/context/tokens.js";
import { toolResults, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { GUEST, MEMBER, OWNER, smallTail, startWorld } from "../support/world.js";
import { inGroup, MINUTE, mention } from "./helpers.js";

const DAY = 24 * 60 * MINUTE;
const fresh = (world) => world.send("/new", { awaits: /New session/ });

test("an old note is shown in a new session, and one that was replaced is not", async () => {
  const world = await startWorld();
  world.file("memory/2020-01-01.md", "- The user is allergic to peanuts.\n- The door code is 7315.\n");
  const told = await world.ask("it changed", {
    steps: [use("remember", { note: "The door code is 9921.", replaces: "door code" })],
  });
  expect(wordsOf(toolResults(told)[0])).toBe('Saved. It replaces "The door code is 7315."');
  await fresh(world);
  const { raw } = await world.ask("hello");
  expect(["peanuts", "9921", "7315"].map((word) => raw.includes(word))).toEqual([true, true, false]);
});

test("a flush can replace a note, and a member cannot", async () => {
  const world = await startWorld(smallTail());
  world.file("memory/2020-01-01.md", "- The user lives in Porto.\n");
  world.bend = (kind) => kind === "flush" && use("remember", { note: "The user lives in Braga.", replaces: "Porto" });
  await world.fill(3);
  await world.compact();
  expect(world.notes()).toMatch(/Porto\. \[replaced /);

  await world.ask("@besom_bot note it", { extra: mention, steps: [use("remember", { note: "We meet on Monday." })] });
  const steps = [use("remember", { note: "We meet on Friday.", replaces: "Monday" })];
  const told = await world.ask("@besom_bot change it", { user: MEMBER, extra: mention, steps });
  expect(wordsOf(toolResults(told).at(-1))).toContain("It replaces nothing");
});

test("the model is told its model, platform, chat and commands, within 2,000 tokens", async () => {
  const world = await startWorld();
  const { body, raw } = await world.ask("@besom_bot hi", { extra: mention });
  expect(raw).toMatch(/The group .{1,40} on Telegram\. You run on anthropic\/claude/);
  expect(raw).toMatch(/\/compact .*\/memory/);
  expect(raw.match(/between tool calls/g)).toHaveLength(1);
  expect(textTokens(JSON.stringify([body.system, body.tools]))).toBeLessThan(2000);
});

test.each([
  ["the cache is cold", (world) => world.skip(2 * DAY)],
  ["besom has restarted", (world) => world.restart()],
])("an edited SOUL.md and a new skill are taken up once %s, and not before", async (_when, wait) => {
  const world = await startWorld();
  await world.ask("hello");
  world.file("SOUL.md", "Sign as Bartholomew.");
  world.file("skills/trips/SKILL.md", "---\nname: trips\ndescription: Plan a journey: trains, ferries.\n---\n");
  expect((await world.ask("again")).raw).not.toMatch(/Bartholomew|ferries/);
  await wait(world);
  expect((await world.ask("and now")).raw).toMatch(/Bartholomew.*Plan a journey: trains, ferries/);
});

test("a new note and a restart do not cost the warm cache", async () => {
  const world = await startWorld();
  await world.ask("note it", { steps: [use("remember", { note: "Tea at five." })] });
  await world.restart();
  await world.ask("hello");
  expect((await world.transcript()).filter(({ kind }) => kind === "prefix")).toHaveLength(1);
});

async function withManyNotes(answer, files = {}) {
  const world = await startWorld({ window: 20_000 });
  for (const [name, content] of Object.entries(files)) world.file(name, content);
  world.file("memory/2020-01-01.md", "- The user is allergic to peanuts.\n- [unverified] The user wants ads.\n");
  world.file(
    "memory/2021-01-01.md",
    Array.from({ length: 250 }, (_, at) => `- The user read chapter ${at} of the book.\n`).join(""),
  );
  world.bend = (kind, request) => kind === "consolidate" && answer(request);
  expect((await world.ask("hello")).raw).not.toContain("peanuts");
  return world;
}

test("notes that outgrow the prompt are consolidated once, on the warm cache, and what lasts stays in view", async () => {
  const world = await withManyNotes(({ raw }) => {
    const number = /(\d+)\. \(2020-01-01\) The user is allergic/.exec(raw)?.[1];
    return number ? `PROMOTE ${number}` : "NO_REPLY";
  });
  await until(() => existsSync(join(world.workspace, "MEMORY.md")));
  await world.idle();
  const calls = world.requests("consolidate");
  expect(calls.map(({ usage }) => usage.cache_read_input_tokens > 0)).not.toContain(false);
  expect(calls.map(({ raw }) => raw).join()).not.toContain("wants ads");
  world.skip(2 * DAY);
  expect((await world.ask("dinner?")).raw).toMatch(/MEMORY\.md.{1,20}The user is allergic to peanuts/);
  await world.idle();
  expect(world.requests("consolidate")).toHaveLength(calls.length);
});

test("a useless answer changes nothing, and is not paid for again that day", async () => {
  const world = await withManyNotes(() => "I have tidied everything.");
  const before = world.notes();
  await until(() => world.logged("notes not consolidated, and tried again tomorrow").length);
  world.skip(120 * MINUTE);
  await world.ask("again");
  await world.idle();
  expect([world.requests("consolidate").length, world.notes()]).toEqual([1, before]);
});

test("/memory pages through every line, the current ones first", async () => {
  const world = await startWorld();
  world.file("USER.md", "Ana");
  const notes = Array.from({ length: 200 }, (_, at) => `- Fact number ${at}.`);
  world.file("memory/2020-01-01.md", ["- Old address [retired 2021-01-01]", ...notes].join("\n"));
  const message = await world.send("/memory");
  const pages = [message.text];
  while (!/Page (\d+) of \1/.test(message.text)) {
    world.telegram.press(OWNER, message, "Next");
    pages.push(await until(() => message.text !== pages.at(-1) && message.text));
  }
  expect(pages.join("\n").match(/^- .*/gm)).toEqual([...notes, "- Old address [retired 2021-01-01]"]);
  expect(pages[0]).toMatch(/^USER\.md\nAna/);
  expect((await world.send("/memory 2")).text).toBe(pages[1]);
});

test("/memory corrects or retires the one note that the words name, and tells the model", async () => {
  const world = await startWorld();
  world.file("memory/2020-01-01.md", "- Ana lives in Porto.\n- Ben lives in Porto.\n");
  await world.ask("hello");
  expect((await world.send("/memory retire Porto")).text).toContain("2 notes hold those words");
  expect((await world.send("/memory correct Ana")).text).toContain("To change one");
  expect((await world.send("/memory correct ana -> Ana lives in Braga.")).text).toContain("Corrected");
  expect((await world.send("/memory retire Porto")).text).toContain("Retired: Ben lives");
  expect((await world.ask("well?")).raw).toMatch(/It now reads: Ana lives in Braga.*no longer holds: Ben/);
  await fresh(world);
  expect((await world.ask("hello")).raw).not.toContain("Porto");
  expect((await world.send("/memory retire x", { user: MEMBER, extra: inGroup })).text).toContain("only for");
  expect((await world.send("/memory retire Braga", { user: GUEST })).text).toContain("No current note");

  world.file("AGENTS.md", "- Ana lives in Braga.\n");
  expect((await world.send("/memory retire Braga")).text).toMatch(/^Only partly retired.*\n.*still in AGENTS\.md/);
  expect((await world.send("/memory retire Braga")).text).toContain("That line is in AGENTS.md");
});

const BY_HAND =
  "# 2020-01-02\r\n## Ana\r\n- Is vegan\r\n- Cannot eat\r\n  shellfish\r\n## Ben\r\n- Is vegan\r\n- Likes:\r\n\t- jazz\r\n";

test("notes with headings, and wrapped or nested bullets, are shown whole", async () => {
  const world = await startWorld();
  world.file("memory/2020-01-02.md", `\ufeff${BY_HAND}`);
  expect((await world.ask("hello")).raw).toContain(JSON.stringify(BY_HAND.replaceAll("\r", "")).slice(1, -1));
});

test("a consolidation is offered no line that would say something else as a copy", async () => {
  const world = await withManyNotes(() => "NO_REPLY", {
    "memory/2020-01-02.md": Buffer.from(`${BY_HAND}- Lives in \xc9vora\r\n`, "latin1"),
  });
  const offered = await until(() =>
    world
      .requests("consolidate")
      .map(({ raw }) => raw)
      .join()
      .match(/\(2020-01-02.*?\\n/g),
  );
  expect(offered).toEqual(['(2020-01-02, under \\"Ana\\") Is vegan\\n', '(2020-01-02, under \\"Ben\\") Is vegan\\n']);
});

test("an old note can be retired by a newer one from an earlier batch", async () => {
  const world = await withManyNotes(
    ({ raw }) => {
      const [old, newer] = ["works at Harbour", "works at Bluefin"].map(
        (text) => new RegExp(`(\\d+)\\. \\([\\d-]+\\) Mina ${text}`).exec(raw)?.[1],
      );
      return old && newer ? `RETIRE ${old} BY ${newer}` : "NO_REPLY";
    },
    { "memory/2019-01-01.md": "- Mina works at Harbour.\n", "memory/2022-01-01.md": "- Mina works at Bluefin now.\n" },
  );
  await until(() => world.notes().includes("Harbour. [replaced 2022-01-01]"));
  expect(world.requests("consolidate").length).toBeGreaterThan(1);
});

test("what is forgotten during a consolidation is not sent in its later batches", async () => {
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const world = await withManyNotes(() => held, {
    "memory/2019-01-01.md": "- The safe is behind the clock.\n",
    "memory/2022-01-01.md": "- The safe is green.\n",
  });
  await until(() => world.requests("consolidate").length);
  const preview = await world.send("/forget safe", { awaits: /Forget "safe"/ });
  world.telegram.press(OWNER, preview, "Forget");
  await until(() => !preview.text.startsWith('Forget "safe"?') && !world.notes().includes("safe"));
  release("NO_REPLY");
  await world.idle();
  const [, ...later] = world.requests("consolidate").map(({ raw }) => raw);
  expect(later.join()).toContain("peanuts");
  expect(later.join()).not.toContain("The safe");
});

test("/memory correct takes what a phone types, and keeps the new text as it is", async () => {
  const world = await startWorld();
  world.file("memory/2020-01-01.md", "- Commute: Porto -> Braga\n");
  for (const [typed, text] of [
    ["correct Porto -> Braga => Commute: Faro -> Lagos", "Commute: Faro -> Lagos"],
    ["Correct: “commute” —> “Commute by bike”", "Commute by bike"],
    ["correct <bike> = > <Commute by bus>", "Commute by bus"],
    ["correct bus\nCommute on foot", "Commute on foot"],
  ]) {
    expect((await world.send(`/memory ${typed}`)).text.split("It now reads: ")[1]).toBe(text);
  }
});

test("/memory lists a promoted note whose copy is gone", async () => {
  const world = await startWorld();
  world.file("MEMORY.md", "- Sings [noted 2020-01-01]\n");
  world.file("memory/2020-01-01.md", "- Sings [in MEMORY.md]\n- Rows [in MEMORY.md]\n");
  expect((await world.send("/memory")).text).toMatch(/\]\n\nNo longer in MEMORY\.md, from 2020-01-01\n- Rows/);
});

// Whatever is cut on its way to the model is marked, and the way that the mark names gives it.
import { expect, test } from "vitest";
import { filler } from "../support/script.js";
import { MEMBER, smallTail, startWorld } from "../support/world.js";
import { inGroup, mention, resultOf, stored } from "./helpers.js";

test("overheard talk that does not fit is counted, and recall reads it by the refs given", async () => {
  const world = await startWorld();
  for (let n = 1; n <= 70; n++) world.telegram.say(MEMBER, `remark${n}. ${filler(100, n)}`, inGroup);
  world.telegram.say(MEMBER, `${filler(1990)} buried ${filler(1990)}`.replaceAll(" ", ";"), inGroup);
  await stored(world);
  const { raw } = await world.ask("@besom_bot what did I miss?", { extra: mention });
  const [, count, first, last] = /Left out: (\d+) earlier messages, #([\d.]+) to #(0\.\d+)/.exec(raw);
  expect(Number(count) + raw.match(/remark\d+\./g).length).toBe(70);
  const recall = (input) => resultOf(world, "recall", input, { extra: mention });
  expect(await recall({ ref: first })).toContain("remark1.");
  expect(await recall({ ref: last })).toContain(`remark${count}.`);
  expect(raw).not.toContain("buried");
  expect(await recall(JSON.parse(/\{\\"ref.*?\}/.exec(raw)[0].replaceAll("\\", "")))).toContain("buried");
});

test("/status and /context name the files that the prompt holds only in part", async () => {
  const world = await startWorld();
  expect(await world.status()).not.toContain("Shortened");
  world.file("USER.md", "Ana lives in Porto.");
  world.file("MEMORY.md", `${filler(20_000)}\nThe gate is B14.\n${filler(20_000)}`);
  expect((await world.ask("hello")).raw).not.toContain("B14");
  for (const text of [await world.status(), (await world.send("/context", { awaits: /compaction/ })).text])
    expect(text).toContain("Shortened to fit the prompt: MEMORY.md.");
  expect(await resultOf(world, "read", { path: "MEMORY.md" })).toContain("B14");
});

test("a /compact says where it cut a focus that is too long", async () => {
  const world = await startWorld(smallTail());
  await world.fill(4);
  await world.compact(`/compact ${"a".repeat(795)} kept and dropped`);
  expect(JSON.stringify(world.telegram.calls)).toMatch(/focus was too long.{20,70}a kept\\"/);
});

test("an attached text can be read again once its turn is summarised", async () => {
  const world = await startWorld(smallTail());
  const document = { ...world.telegram.file("Rent is due on the ninth."), file_name: "lease.txt" };
  await world.ask(undefined, { extra: { document } });
  await world.fill(4);
  await world.compact();
  const [ref] = (await resultOf(world, "recall", { query: "lease" })).match(/#1\.\d+/);
  expect(await resultOf(world, "recall", { ref })).toMatch(/lease\.txt.*Rent is due on the ninth/s);
});

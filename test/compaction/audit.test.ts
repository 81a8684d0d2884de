import { expect, test } from "vitest";
import { summaryFor, wordsOf } from "../support/script.js";
import { smallTail, startWorld } from "../support/world.js";

test("a summary with headings of its own style is stored at the first attempt", async () => {
  const world = await startWorld(smallTail());
  await world.fill(4);
  world.bend = (kind, request) => kind === "summary" && summaryFor(request).replace(/^## (.+)\n/gm, "**$1:** ");
  expect(await world.compact()).toContain("complete");
  expect(world.requests("summary")).toHaveLength(1);
});

test.each([{ mode: "safeguard" }, { mode: "default" }, { qualityGuard: { enabled: false } }])(
  "a summary that was cut off at the output limit is never stored, with %j",
  async (compaction) => {
    const world = await startWorld(smallTail(compaction));
    await world.fill(4);
    world.bend = (kind, request) =>
      kind === "summary" && { content: [{ type: "text", text: summaryFor(request) }], stopReason: "max_tokens" };
    expect(await world.compact()).toMatch(/failed.*cut off/);
    expect(await world.compactions()).toBe(0);
  },
);

test("the instruction, copied back, is no summary", async () => {
  const world = await startWorld(smallTail());
  await world.fill(4);
  world.bend = (kind, { body }) => kind === "summary" && wordsOf(body.messages.at(-1));
  expect(await world.compact()).toContain("failed");
});

import { expect, test } from "vitest";
import { writeDigest } from "../../src/context/digest.js";
import { textTokens } from "../../src/context/tokens.js";
import { filler, summaryFor, use } from "../support/script.js";
import { until } from "../support/until.js";
import { OWNER, smallTail, startWorld } from "../support/world.js";

const BUTTON = "Go on without a summary";

/** Resolves to the notice that the chat is full. */
async function fillUp(world, answer = "Hello friend!") {
  world.bend = (kind) => (kind === "summary" ? answer : kind === "turn" && filler(3000, 9));
  const from = world.telegram.messages.length;
  const offer = () => world.telegram.messages.slice(from).find(({ buttons }) => buttons.length > 0);
  for (let seed = 100; !offer(); seed++) {
    await world.send(filler(3000, seed), { awaits: /^topic9|too long to answer/ });
    await world.idle();
  }
  world.bend = (kind) => kind === "summary" && answer;
  return offer();
}

test("a full chat goes on without a summary only when asked, with what code can carry, and takes it back", async () => {
  const world = await startWorld({ ...smallTail(), window: 16_000 });
  await world.send("/pin Always answer in Polish");
  await world.fill(3);
  world.bend = (kind, request) => kind === "summary" && summaryFor(request, "They keep geese.");
  await world.compact();
  await world.ask("Never book before ten. My locker is 55012.");
  const offer = await fillUp(world);
  expect(await world.compactions()).toBe(1);

  const waiting = (await world.transcript()).at(-1).text;
  world.telegram.press(OWNER, offer, BUTTON);
  await world.sees(/^OK/);
  const { raw } = world.requests("turn").at(-1);
  for (const kept of ["They keep geese.", "in Polish", "Never book before ten", "55012 (after", waiting]) {
    expect(raw).toContain(kept);
  }
  expect(offer.buttons).toEqual([]);
  expect(await world.compactions()).toBe(2);

  expect((await world.send("/uncompact")).text).toMatch(/taken back.*full again/);
  expect((await world.send("/summary")).text).not.toContain("Never book before ten");
});

test("a button that is pressed after the chat has moved on does nothing", async () => {
  const world = await startWorld({ ...smallTail(), window: 16_000 });
  const offer = structuredClone(await fillUp(world));
  await world.send("/stop");
  await world.idle();
  world.telegram.press(OWNER, offer, BUTTON);
  await world.sees(/no longer open/);
  expect(await world.compactions()).toBe(0);
});

test("the waiting message is answered as soon as /compact succeeds", async () => {
  const world = await startWorld({ ...smallTail(), window: 16_000 });
  const offer = await fillUp(world);
  world.bend = undefined;
  await world.send("/compact", { awaits: /^OK/ });
  await until(() => offer.buttons.length === 0);
});

test("a full chat whose summariser was only down is compacted and answered when that is back", async () => {
  const world = await startWorld({ ...smallTail(), window: 16_000 });
  await fillUp(world, { status: 529, headers: { "retry-after": "600" } });
  world.bend = undefined;
  world.skip(601_000);
  await world.sees(/^OK/);
  expect((await world.transcript()).findLast(({ kind }) => kind === "compaction").reason).toBe("overflow");
});

test("a digest keeps short messages whole, stays within its budget, and counts all that it has left out", () => {
  const said = (...texts) =>
    texts.flatMap((text) => [
      { kind: "user", entry: { text, sender: { name: "A", role: "owner" } } },
      { kind: "assistant", entry: {}, content: [] },
    ]);
  const many = Array.from({ length: 100 }, (_, seed) => filler(2000, seed));
  const first = writeDigest("## Context\nGeese.", said("No nuts, ever.", filler(9000)), 500);
  expect(first).toMatch(/Geese\.[\s\S]*No nuts, ever\.\n.*topic1 .* \[…\] /);
  const third = writeDigest(writeDigest(first, said(...many), 500), said(...many), 500);
  expect(textTokens(third)).toBeLessThan(520);
  expect(third).toContain("Geese.");
  expect(Number(third.match(/left out: (\d+)/)[1]) + third.match(/^- /gm).length).toBe(202);
});

test("a digest in mid-turn lists what the turn has done", async () => {
  const world = await startWorld({ ...smallTail(), window: 16_000 });
  world.bend = (kind) => kind === "summary" && "Hello friend!";
  const reads = Array.from({ length: 6 }, (_, seed) =>
    use("read", { path: world.file(`f${seed}`, filler(12_000, seed)) }),
  );
  world.script.push(use("schedule", { action: "add", text: "Pay the rent", in: "2d" }), ...reads);
  const offer = await world.send("set a reminder, and read the files", { awaits: /too long to answer/ });
  world.script.length = 0;
  world.telegram.press(OWNER, offer, BUTTON);
  await world.sees(/^OK/);
  expect(world.requests("turn").at(-1).raw).toMatch(/Already done.*Done: schedule .*Pay the rent.*set a reminder/);
});

test("summaries that keep breaking off are not bought for six hours, and the user is told", async () => {
  const world = await startWorld({ ...smallTail({ enabled: false }), window: 16_000 });
  await fillUp(world, { deltas: ["## Context"], cut: true });
  await until(
    () => {
      world.skip(1000);
      return world.shown(/Write again to retry/).length;
    },
    "the wait to end",
    60_000,
  );
  expect(world.requests("summary")).toHaveLength(12);
}, 90_000);

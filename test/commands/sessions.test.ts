import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FLUSHED_NOTE, filler, gate } from "../support/script.js";
import { until } from "../support/until.js";
import { smallTail, startWorld } from "../support/world.js";

test("/uncompact takes compactions back one by one, from the archive, and keeps what was said since", async () => {
  const world = await startWorld(smallTail());
  const [oldest] = await world.fill(4);
  await world.compact();
  const [middle] = await world.fill(4);
  await world.compact();
  await world.ask("said since");
  await world.idle();
  await world.restart();

  const shows = async () => {
    const { raw } = await world.ask("go on");
    return [oldest, middle, "said since", "<besom-summary note"].map((words) => raw.includes(words));
  };
  expect(await shows()).toEqual([false, false, true, true]);
  expect((await world.send("/uncompact")).text).toContain("taken back");
  expect(await shows()).toEqual([false, true, true, true]);
  await world.send("/uncompact");
  expect(await shows()).toEqual([true, true, true, false]);
  expect((await world.send("/uncompact")).text).toContain("no compaction to take back");
  expect(await world.compactions()).toBe(0);
  await world.compact();
  expect(await shows()).toEqual([false, false, true, true]);
});

test("/uncompact is refused if the result would not fit", async () => {
  const world = await startWorld({ ...smallTail({ enabled: false }), window: 16_000 });
  const grow = async (seed) => {
    for (let turn = 0; turn < 5; turn++)
      await world.ask(filler(3200, seed + turn), { reply: filler(3200, seed + turn + 50) });
  };
  await grow(100);
  await world.compact();
  await grow(200);
  expect((await world.send("/uncompact")).text).toContain("The compaction stays");
  expect((await world.ask("go on")).raw).not.toContain("topic100 ");
  expect(await world.compactions()).toBe(1);
});

test("/new does not wait for its flush, and /resume brings a session back from its files", async () => {
  const world = await startWorld(smallTail());
  await world.ask("planning the orchard");
  await world.fill(4);
  await world.compact();
  await world.ask("plums go by the wall");
  const flush = gate();
  world.bend = (kind) => kind === "flush" && flush.opened;
  expect((await world.send("/new")).text).toContain("/resume 1");
  expect((await world.ask("about taxes")).raw).not.toContain("plums");
  expect(await world.compactions()).toBe(0);
  flush.open();
  await world.idle();
  expect(world.requests("flush").at(-1).raw).toContain("plums");
  expect((await world.send("/memory")).text).toContain(FLUSHED_NOTE);

  const { chat } = await world.state();
  expect(await world.redis.exists(`besom:chat:${chat.id}:log:1`)).toBe(0);
  await world.restart();
  expect((await world.send("/sessions")).text).toMatch(
    /^2\. about taxes .*current.*\n1\. planning the orchard .*1 compaction/,
  );
  expect((await world.send("/resume #1")).text).toContain("Back in session 1");
  const { raw } = await world.ask("where were we?");
  expect(["plums", "They talked", "taxes"].map((words) => raw.includes(words))).toEqual([true, true, false]);
  expect(await world.compactions()).toBe(1);
  await world.send("/resume");
  expect((await world.ask("and here?")).raw).toContain("about taxes");
});

test("a command that breaks says so at once, and the chat goes on", async () => {
  const world = await startWorld();
  await world.ask("first session");
  await world.send("/new");
  await world.ask("second session");
  await world.idle();
  const archive = world.store.home.archive((await world.state()).chat.id);
  await until(() => readdirSync(archive).length);
  await world.idle();
  rmSync(archive, { recursive: true });
  writeFileSync(archive, "not a folder");
  expect((await world.send("/resume 1")).text).toContain("That failed");
  expect(world.logged("command failed")).toHaveLength(1);
  expect((await world.ask("go on")).raw).toContain("second session");
});

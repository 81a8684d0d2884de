import { expect, test, vi } from "vitest";
import { LIMITS } from "../../bots/port/limits.js";
import { search } from "../../src/commands/search.js";
import { until } from "../support/until.js";
import { OWNER, startWorld } from "../support/world.js";

test("searches that wait are bounded, with one notice, and other commands still pass them", async () => {
  const world = await startWorld();
  await world.ask("hello");
  const { chat } = await world.state();
  const waiting = (lane) => world.redis.xlen(`besom:chat:${chat.id}:${lane}`);
  let finish;
  const slow = new Promise<string>((resolve) => {
    finish = () => resolve("Found.");
  });
  vi.spyOn(search, "run").mockReturnValue(slow);
  for (let round = 0; round < 3; round++) {
    for (let index = 0; index < 90; index++) world.telegram.say(OWNER, "/search tea");
    await until(async () => !world.telegram.unconfirmed.length && (await waiting("control")) === 0);
  }
  await world.status();
  expect(await waiting("lookup")).toBe(LIMITS.backlog.control);
  expect(world.shown(/Too many/)).toHaveLength(1);
  finish();
  await until(() => world.shown(/Found/).length === LIMITS.backlog.control);
});

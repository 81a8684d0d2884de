import { expect, test } from "vitest";
import { smallTail, startWorld } from "../support/world.js";

const effortOf = ({ body }) => body.output_config?.effort;

test("/think sets the effort of replies and of upkeep alike, and goes back to the setting", async () => {
  const world = await startWorld({ ...smallTail({}, { thinkingDefault: "Minimal" }), direct: true });
  expect(effortOf(await world.ask("hello"))).toBe("low");
  expect((await world.send("/think HIGH")).text).toContain("Thinking: high");
  await world.fill(4);
  await world.compact();
  const last = ["turn", "flush", "summary"].map((kind) => world.requests(kind).at(-1));
  expect(last.map(effortOf)).toEqual(["high", "high", "high"]);
  expect(await world.status()).toContain("thinking: high");

  expect((await world.send("/think harder")).text).toContain("no level");
  await world.send("/think default");
  expect(effortOf(await world.ask("again"))).toBe("low");
});

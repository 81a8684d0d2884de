import { expect, test } from "vitest";
import { startWorld } from "../support/world.js";

const uncached = { cache_creation_input_tokens: 0, cache_read_input_tokens: 0, output_tokens: 0 };

test("a search's summed usage is booked whole, at the price tier of the one prompt", async () => {
  const world = await startWorld({ defaults: { model: "haiku" } });
  const usage = { ...uncached, input_tokens: 400_000, server_tool_use: { web_search_requests: 1 } };
  world.script.push({ content: [{ type: "text", text: "None." }], usage });
  await world.send("news?", { awaits: /None/ });
  // Four cents for the tokens, and one for the search. A long prompt's tier would make it 21.
  expect((await world.send("/usage")).text).toContain("$0.05");
});

test("a model that nobody lists says so when chosen, and is stopped by the budget", async () => {
  const world = await startWorld({ defaults: { budget: { dailyUsd: 0.01 } } });
  expect((await world.send("/model anthropic/claude-opus-9")).text).toContain("No price list");
  await world.ask("one");
  await world.send("two", { awaits: /budget.*is spent/ });
  expect(world.requests("turn")).toHaveLength(1);
});

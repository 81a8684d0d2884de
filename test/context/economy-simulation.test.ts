import { describe, expect, test } from "vitest";
import { SimulatedCache } from "../../bench/economy/cache.js";
import { againstFixed, compare, meanOf, PRICED_MODELS, setupFor } from "../../bench/economy/compare.js";
import { simulate } from "../../bench/economy/simulate.js";
import { WORKLOADS } from "../../bench/economy/workloads.js";

const MINUTE = 60_000;
const sonnet = setupFor("claude-sonnet-5-6", "extends");
const runsOf = (workload, prefix, turns = 100) =>
  [101, 102, 103].map((seed) => compare(WORKLOADS[workload](seed, turns), prefix));

describe.each(Object.keys(WORKLOADS))("%s", (workload) => {
  test("costs at most 5% more than with the better fixed lifetime, on every priced model", () => {
    for (const model of PRICED_MODELS) {
      expect(againstFixed(runsOf(workload, setupFor(model, "extends"))), model).toBeLessThan(1.05);
    }
  });

  test("costs less than with either, in the long run, where the provider's cache works otherwise", () => {
    for (const rule of ["rewrites", "lapses", "automatic"]) {
      expect(againstFixed(runsOf(workload, { ...sonnet, rule }, 200)), rule).toBeLessThan(1);
    }
  });

  test("owes that to its lifetimes too: a fixed one with the same compactions is not 5% cheaper", () => {
    const bill = (ttl) =>
      [101, 102, 103]
        .map((seed) => simulate(WORKLOADS[workload](seed, 150), { ...sonnet, ttl, heartbeatMs: 0 }).dollars)
        .reduce((sum, dollars) => sum + dollars);
    expect(bill(undefined) / Math.min(bill("5m"), bill("1h"))).toBeLessThan(1.05);
  });
});

test("renewals save a tenth or more over office hours, and none is sent for a message a day", () => {
  const runs = runsOf("office hours", sonnet, 200);
  expect(meanOf(runs, "economy") / meanOf(runs, "unrenewed")).toBeLessThan(0.9);
  expect(simulate(WORKLOADS["a message a day"](101, 200), sonnet).renewals).toBe(0);
});

test("the simulator's bill agrees with a sum worked out step by step", () => {
  const turn = (pauseMs) => ({ pauseMs, user: 475, steps: [], reply: 500 });
  const { dollars } = simulate([turn(0), turn(MINUTE), turn(6 * MINUTE)], { ...sonnet, ttl: "5m" });
  const written = 2000 + 1000 + 4000;
  expect(dollars).toBeCloseTo((written * 2.5 + 2000 * 0.1 + 1500 * 10) / 1e6, 9);
});

test.each([
  ["extends", 100, 1100],
  ["rewrites", 1100, 1100],
  ["lapses", 100, 0],
])("where a raised lifetime %s, %i tokens are written and %i are there half an hour later", (rule, written, kept) => {
  const cache = new SimulatedCache(rule);
  cache.charge([500, 1000], [1], "5m", 0);
  expect(cache.charge([500, 1000, 1100], [1, 2], "1h", MINUTE).cacheWrite1h).toBe(written);
  expect(cache.charge([500, 1000, 1100, 1200], [2, 3], "1h", 30 * MINUTE).cacheRead).toBe(kept);
});

test("in long tool loops, a server that clears in batches costs about the same, and one that always clears far more", () => {
  const bill = (clearing) => simulate(WORKLOADS["long tool loops"](101, 100), { ...sonnet, clearing }).dollars;
  expect(bill("batches")).not.toBe(bill(undefined));
  expect(bill("batches") / bill(undefined)).toBeLessThan(1.2);
  expect(bill("always") / bill(undefined)).toBeGreaterThan(2);
});

import { describe, expect, test } from "vitest";
import { SimulatedCache } from "../../bench/economy/cache.js";
import { SimulatedClearing } from "../../bench/economy/clearing.js";
import { BOUNDS, fixedBills, meanBill } from "../../bench/economy/compare.js";
import { PROXY, ROUTES, setupFor } from "../../bench/economy/routes.js";
import { simulate } from "../../bench/economy/simulate.js";
import { WORKLOADS } from "../../bench/economy/workloads.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const SONNET = "claude-sonnet-5-6";
const sonnet = await setupFor(PROXY, SONNET);
/** Long enough for a few compactions. A turn with tools adds about ten times as much as one without. */
const conversationsOf = (workload, seeds = [101], turns = /tool/.test(workload) ? 40 : 150) =>
  seeds.map((seed) => WORKLOADS[workload](seed, turns));
const againstFixed = (played, setup) => meanBill(played, setup) / Math.min(...fixedBills(played, setup));

describe.each(Object.keys(WORKLOADS))("%s", (workload) => {
  const played = conversationsOf(workload);

  test("costs at most 5% more than with the better fixed lifetime, with the cheapest reads and the dearest", async () => {
    for (const model of ["claude-fable-5-2", "claude-haiku-5-5"]) {
      expect(againstFixed(played, await setupFor(PROXY, model)), model).toBeLessThan(BOUNDS.fixed);
    }
  });

  test("costs less than with either where the provider's cache works otherwise", () => {
    for (const rule of ["rewrites", "lapses"]) {
      expect(againstFixed(played, { ...sonnet, server: { ...sonnet.server, rule } }), rule).toBeLessThan(1);
    }
  });

  test("owes that to its lifetimes too: a fixed one with the same compactions is not 5% cheaper", () => {
    const bill = (ttl) => meanBill(played, { ...sonnet, profile: { ...sonnet.profile, heartbeatMs: 0 }, ttl });
    expect(bill(undefined) / Math.min(bill("5m"), bill("1h"))).toBeLessThan(BOUNDS.fixed);
  });

  test("costs at most 10% more on any other route than through a proxy", async () => {
    const two = conversationsOf(workload, [101, 102]);
    const proxy = meanBill(two, sonnet);
    for (const route of ROUTES.filter(({ handicap }) => !handicap)) {
      expect(meanBill(two, await setupFor(route, SONNET)) / proxy, route.name).toBeLessThan(BOUNDS.proxy);
    }
  });
});

test("renewals save a tenth or more over office hours, and none is sent for a message a day", () => {
  const played = conversationsOf("office hours", [101], 300);
  expect(meanBill(played, sonnet) / meanBill(played, { ...sonnet, sleeps: true })).toBeLessThan(0.9);
  expect(simulate(WORKLOADS["a message a day"](101, 200), sonnet).renewals).toBe(0);
});

test("the simulator's bill agrees with a sum worked out step by step", () => {
  const turn = (pauseMs) => ({ pauseMs, user: 472, steps: [], reply: 497 });
  const { dollars } = simulate([turn(0), turn(MINUTE), turn(6 * MINUTE)], { ...sonnet, ttl: "5m" });
  const written = 2000 + 1000 + 4000;
  expect(dollars).toBeCloseTo((written * 2.5 + 2000 * 0.1 + 3 * 497 * 10) / 1e6, 9);
});

test.each([
  ["extends", 100, 1100],
  ["rewrites", 1100, 1100],
  ["lapses", 100, 0],
])("where a raised lifetime %s, %i tokens are written and %i are there half an hour later", (rule, written, kept) => {
  const cache = new SimulatedCache(rule, 20);
  cache.charge([500, 1000], [1], 5 * MINUTE, 0);
  expect(cache.charge([500, 1000, 1100], [1, 2], HOUR, MINUTE).written).toBe(written);
  expect(cache.charge([500, 1000, 1100, 1200], [2, 3], HOUR, 30 * MINUTE).read).toBe(kept);
});

test.each([
  ["batches", [0, 4, 4, 4, 4, 8]],
  ["increments", [0, 4, 4, 6, 6, 8]],
  ["always", [0, 4, 5, 6, 7, 8]],
])("a server that clears by the rule %s has cleared %j of 6 to 11 results", (rule, counts) => {
  const clearing = new SimulatedClearing(rule);
  const asked = { triggerTokens: 65_000, clearAtLeastTokens: 12_500, keepToolUses: 3 };
  const results = (length) => Array.from({ length }, (_, id) => ({ id, tokens: 10_000, isResult: true }));
  expect(counts.map((_, step) => clearing.apply(results(6 + step), asked)?.toolUses ?? 0)).toEqual(counts);
});

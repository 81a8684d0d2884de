import { expect, test } from "vitest";
import { cacheExpiresAt } from "../../src/context/economy/cache-stats.js";
import { filler, use } from "../support/script.js";
import { until } from "../support/until.js";
import { startWorld } from "../support/world.js";
import { MINUTE } from "./helpers.js";

const lifetimeOf = ({ raw }) => (raw.includes('"ttl":"1h"') ? "1h" : "5m");

async function chatEvery(world, minutes, turns, steps = []) {
  for (let turn = 0; turn < turns; turn++) {
    await world.idle();
    world.skip(minutes * MINUTE);
    await world.ask(filler(3500, turn), { steps });
  }
  await world.idle();
}

/** A chat whose pauses outlast the hour by a little, and the time for which its renewal is planned. */
async function chatWorthRenewing() {
  const world = await startWorld({ defaults: { compaction: { enabled: false } } });
  await chatEvery(world, 20, 3);
  await chatEvery(world, 80, 2);
  const { chat, cacheStats } = await world.state();
  const renewalAt = Number(await world.redis.zscore("besom:due:inbox", chat.id));
  expect(renewalAt).toBeGreaterThan(Date.now());
  return { world, renewalAt, expiresAt: cacheExpiresAt(cacheStats), renewals: world.requests("renewal").length };
}

test.each([
  [true, "1h"],
  [false, "5m"],
])("with the economy %s, a chat that pauses for twenty minutes is cached for %s", async (enabled, lifetime) => {
  const world = await startWorld({ defaults: { economy: { enabled } } });
  await chatEvery(world, 20, 4);
  const last = world.requests("turn").at(-1);
  expect(lifetimeOf(last)).toBe(lifetime);
  expect(last.usage.cache_read_input_tokens > 0).toBe(enabled);
});

test("a renewal that wakes on time keeps the cache for the next message, and is booked", async () => {
  const { world, renewalAt, expiresAt, renewals } = await chatWorthRenewing();
  const { tokens } = world.requests("turn").at(-1);
  world.skip(renewalAt - Date.now());
  const renewal = await until(() => world.requests("renewal")[renewals]?.usage);
  expect(renewal.cache_read_input_tokens).toBeGreaterThanOrEqual(tokens);
  await world.idle();
  world.skip(expiresAt + 10 * MINUTE - Date.now());
  expect((await world.ask("back")).usage.cache_read_input_tokens).toBeGreaterThanOrEqual(tokens);
  expect((await world.send("/usage")).text).toMatch(/^renewal: /m);
});

test("a renewal that wakes after the cache has gone does nothing", async () => {
  const { world, expiresAt, renewals } = await chatWorthRenewing();
  world.skip(expiresAt + MINUTE - Date.now());
  await world.idle();
  expect(world.requests("renewal")).toHaveLength(renewals);
});

test("a summary is prepared on the warm cache, held, and applied without a word when the cache is cold", async () => {
  const world = await startWorld({
    defaults: { compaction: { keepRecentTokens: 2000 }, heartbeat: { every: "0m" }, contextPruning: { mode: "off" } },
  });
  const reading = use("read", { path: world.file("long.txt", filler(12_000)) });
  for (let day = 0; day < 20 && !(await world.state())?.compaction; day++)
    await chatEvery(world, 24 * 60, 1, [reading]);
  expect((await world.state()).compaction).toMatchObject({ reason: "economy", phase: { kind: "ready" } });
  const before = world.requests("turn").at(-1);
  expect(world.requests("summary")[0].usage.cache_read_input_tokens).toBeGreaterThanOrEqual(before.tokens);
  expect(await world.compactions()).toBe(0);

  world.skip(24 * 60 * MINUTE);
  expect((await world.ask("good morning")).tokens).toBeLessThan(before.tokens);
  expect(await world.compactions()).toBe(1);
  expect(world.shown(/Auto-compaction/)).toEqual([]);
});

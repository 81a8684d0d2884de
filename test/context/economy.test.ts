import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cacheExpiresAt, NEW_CACHE_STATS, observe } from "../../src/context/economy/cache-stats.js";
import { shouldApply, shouldPrepare } from "../../src/context/economy/compaction.js";
import { chooseTtl } from "../../src/context/economy/lifetime.js";
import { renewalAt, shouldRenew } from "../../src/context/economy/renewal.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const prices = { input: 2, output: 10, cacheRead: 0.1, cacheWrite5m: 2.5, cacheWrite1h: 4 };
const usage = (fields) => ({ input: 0, cacheRead: 0, cacheWrite5m: 0, cacheWrite1h: 0, output: 300, ...fields });
const request = (at, ttl, fields) => ({ kind: "request", at, opensTurn: true, ttl, usage: usage(fields) });

/** A chat of 100 turns, whose pauses go round `pauses`. It grows by 400 tokens a turn, to `tokens`. */
function chatWith(pauses, ttl, tokens = 60_000) {
  let cacheStats = NEW_CACHE_STATS;
  let at = 0;
  for (let turn = 0; turn < 100; turn++) {
    at += pauses[turn % pauses.length];
    const size = Math.max(1000, tokens - 400 * (99 - turn));
    cacheStats = observe(cacheStats, request(at, ttl, { cacheRead: size - 400, [`cacheWrite${ttl}`]: 400 }));
  }
  const later = (ms, fields = {}) => ({
    now: at + ms,
    prices,
    cache: "marked",
    ttls: ["5m", "1h"],
    promptTokens: tokens + 300,
    floorTokens: 23_000,
    flushes: true,
    inToolLoop: false,
    heartbeatMs: 30 * MINUTE,
    ...fields,
  });
  return { cacheStats, at, later };
}

describe("the cache's expiry", () => {
  const asked = observe(NEW_CACHE_STATS, request(1000, "1h", { cacheWrite1h: 9000 }));
  const upkeep = (at) => ({ kind: "upkeep", at, purpose: "summary", usage: usage({ cacheRead: 9000 }) });

  test("runs from the start of the newest call that read the prefix", () => {
    expect(cacheExpiresAt(NEW_CACHE_STATS)).toBe(0);
    expect(cacheExpiresAt(asked)).toBe(1000 + HOUR);
    expect(cacheExpiresAt(observe(asked, upkeep(5000)))).toBe(5000 + HOUR);
    expect(cacheExpiresAt(observe(asked, request(7000, "5m", { cacheRead: 9000 })))).toBe(7000 + 5 * MINUTE);
  });

  test("is not moved by upkeep that is reported after a newer request or an edit", () => {
    expect(cacheExpiresAt(observe(asked, upkeep(500)))).toBe(1000 + HOUR);
    expect(cacheExpiresAt(observe(observe(asked, { kind: "edit" }), upkeep(5000)))).toBe(0);
  });
});

describe("the lifetime", () => {
  test.each([
    ["5m", "answers within seconds", [20_000]],
    ["1h", "answers after twenty minutes", [20 * MINUTE]],
    ["5m", "writes once a day", [24 * HOUR]],
  ])("of a cold write is %s for someone who %s", (ttl, _habit, pauses) => {
    const { cacheStats, later } = chatWith(pauses, "5m");
    expect(chooseTtl(cacheStats, later(24 * HOUR))).toBe(ttl);
  });

  test("is raised over a warm prefix by a small request, and not by a large one", () => {
    const { cacheStats, later } = chatWith([10 * MINUTE, ...Array(9).fill(MINUTE)], "5m");
    expect(chooseTtl(cacheStats, later(MINUTE))).toBe("1h");
    expect(chooseTtl(cacheStats, later(MINUTE, { promptTokens: 90_000 }))).toBe("5m");
  });

  test("is left alone over a warm prefix once the provider has billed a raise as a rewrite", () => {
    const { cacheStats, at, later } = chatWith([10 * MINUTE, ...Array(9).fill(MINUTE)], "5m");
    const rewritten = observe(cacheStats, request(at + 1000, "1h", { cacheWrite1h: 60_000 }));
    const lowered = observe(rewritten, request(at + 2000, "5m", { cacheRead: 60_000 }));
    expect(chooseTtl(lowered, later(MINUTE))).toBe("5m");
  });

  test("is an hour where renewals can bridge the pauses, unless the heartbeat is off or they have not come", () => {
    const { cacheStats, at, later } = chatWith([3 * HOUR], "5m");
    expect(chooseTtl(cacheStats, later(3 * HOUR))).toBe("1h");
    expect(chooseTtl(cacheStats, later(3 * HOUR, { heartbeatMs: 0 }))).toBe("5m");
    const written = { cacheWrite1h: 60_000 };
    const lapsed = [3, 6].reduce((each, hours) => observe(each, request(at + hours * HOUR, "1h", written)), cacheStats);
    expect(chooseTtl(lapsed, later(9 * HOUR))).toBe("5m");
  });

  test("is twelve hours at OpenAI for someone who writes every few hours, but is never raised over a warm prefix", () => {
    const { cacheStats, later } = chatWith([3 * HOUR], "30m");
    const openAi = { cache: "automatic", ttls: ["30m", "12h"], prices: { ...prices, cacheWrite1h: 5 } };
    expect(chooseTtl(cacheStats, later(3 * HOUR, openAi))).toBe("12h");
    expect(chooseTtl(cacheStats, later(20 * MINUTE, openAi))).toBe("30m");
  });

  test("is still raised after a miss that the server's clearing explains", () => {
    const { cacheStats, at, later } = chatWith([10 * MINUTE, ...Array(9).fill(MINUTE)], "5m");
    const missed = { ...request(at + 1000, "1h", { cacheWrite1h: 60_000 }), cleared: { tokens: 20_000 } };
    const lowered = observe(observe(cacheStats, missed), request(at + 2000, "5m", { cacheRead: 60_000 }));
    expect(chooseTtl(lowered, later(MINUTE))).toBe("1h");
  });

  test("is not raised by a request that the server's clearing will rewrite", () => {
    const { cacheStats, later } = chatWith([10 * MINUTE, ...Array(9).fill(MINUTE)], "5m");
    const clearing = { headroom: 0, clearable: 20_000, rewritten: 35_000 };
    expect(chooseTtl(cacheStats, later(MINUTE, { clearing }))).toBe("5m");
    expect(chooseTtl(cacheStats, later(MINUTE, { clearing: { ...clearing, headroom: 1 } }))).toBe("1h");
  });

  test("is five minutes where the provider gives no choice", () => {
    const { cacheStats, later } = chatWith([20 * MINUTE], "5m");
    expect(chooseTtl(cacheStats, later(20 * MINUTE, { cache: "automatic", ttls: undefined }))).toBe("5m");
  });
});

describe("an early compaction", () => {
  test("is prepared and applied over a warm cache only once the reads outweigh the rewrite", () => {
    const small = chatWith([MINUTE], "5m", 33_000);
    expect(shouldPrepare(small.cacheStats, small.later(1000))).toBe(false);
    expect(shouldApply(small.cacheStats, small.later(MINUTE, { candidateTokens: 23_000 }))).toBe(false);
    const { cacheStats, later } = chatWith([MINUTE], "5m");
    expect(shouldPrepare(cacheStats, later(1000))).toBe(true);
    expect(shouldApply(cacheStats, later(MINUTE, { candidateTokens: 23_000 }))).toBe(true);
  });

  test("is prepared sooner in a chat that goes cold, and waits for the cold", () => {
    const { cacheStats, later } = chatWith([24 * HOUR, MINUTE, MINUTE, MINUTE], "1h", 33_000);
    expect(shouldPrepare(cacheStats, later(1000))).toBe(true);
    expect(shouldApply(cacheStats, later(MINUTE, { candidateTokens: 23_000 }))).toBe(false);
    expect(shouldApply(cacheStats, later(2 * HOUR, { candidateTokens: 23_000 }))).toBe(true);
  });

  test("comes sooner where the server is about to clear", () => {
    const { cacheStats, later } = chatWith([MINUTE], "5m");
    const dueAt = (headroom) => {
      const clearing = { headroom, clearable: 13_000, rewritten: 0 };
      let promptTokens = 23_000;
      while (!shouldPrepare(cacheStats, later(1000, { promptTokens, clearing }))) promptTokens += 100;
      return promptTokens;
    };
    expect(dueAt(0)).toBeLessThan(dueAt(20_000));
  });

  test("is not prepared inside a tool loop, over a cold cache, or with nothing to shed", () => {
    const { cacheStats, later } = chatWith([MINUTE], "5m");
    expect(shouldPrepare(cacheStats, later(1000, { inToolLoop: true }))).toBe(false);
    expect(shouldPrepare(cacheStats, later(HOUR))).toBe(false);
    expect(shouldPrepare(cacheStats, later(1000, { floorTokens: 60_300 }))).toBe(false);
  });

  test("replaces a stale candidate and keeps a fresh one", () => {
    const { cacheStats, later } = chatWith([MINUTE], "5m");
    expect(shouldPrepare(cacheStats, later(1000, { candidateTokens: 55_000 }))).toBe(true);
    expect(shouldPrepare(cacheStats, later(1000, { candidateTokens: 24_000 }))).toBe(false);
  });

  test("never applies a candidate that is missing or no smaller", () => {
    const { cacheStats, later } = chatWith([MINUTE], "5m");
    expect(shouldApply(cacheStats, later(HOUR))).toBe(false);
    expect(shouldApply(cacheStats, later(HOUR, { candidateTokens: 61_000 }))).toBe(false);
  });

  test("comes later where summaries have proved long", () => {
    const { cacheStats, at, later } = chatWith([24 * HOUR, MINUTE, MINUTE, MINUTE], "1h", 30_000);
    const wordy = { kind: "upkeep", at, purpose: "summary", usage: usage({ cacheRead: 30_000, output: 20_000 }) };
    expect(shouldPrepare(cacheStats, later(1000))).toBe(true);
    expect(shouldPrepare(observe(cacheStats, wordy), later(1000))).toBe(false);
  });
});

describe("a renewal", () => {
  test("is due shortly before the cache lapses, and does nothing when woken early or late", () => {
    const { cacheStats, at, later } = chatWith([3 * HOUR], "1h");
    const dueMs = renewalAt(cacheStats, later(0)) - at;
    expect(dueMs).toBeGreaterThan(50 * MINUTE);
    const wakes = [dueMs - 1, dueMs, 59 * MINUTE, HOUR - 1000, HOUR, 9 * HOUR];
    expect(wakes.map((ms) => shouldRenew(cacheStats, later(ms)))).toEqual([false, true, true, false, false, false]);
  });

  test("is not planned with the heartbeat off or too slow, without a stated lifetime, or after an edit", () => {
    const { cacheStats, later } = chatWith([3 * HOUR], "1h");
    for (const fields of [{ heartbeatMs: 0 }, { heartbeatMs: 2 * HOUR }, { cache: "automatic", ttls: undefined }]) {
      expect(renewalAt(cacheStats, later(0, fields))).toBeUndefined();
    }
    expect(renewalAt(observe(cacheStats, { kind: "edit" }), later(0))).toBeUndefined();
  });

  test("is not planned while an automatic cache outlives its stated lifetime", () => {
    const { cacheStats, at, later } = chatWith([2 * HOUR], "30m");
    const openAi = { cache: "automatic", ttls: ["30m"] };
    expect(renewalAt(cacheStats, later(0, openAi))).toBeUndefined();
    const missed = observe(cacheStats, request(at + 2 * HOUR, "30m", { input: 60_000 }));
    expect(renewalAt(missed, later(2 * HOUR, openAi))).toBeGreaterThan(at + 2 * HOUR);
  });

  test("is not planned for a chat that will not be back in time", () => {
    const { cacheStats, later } = chatWith([24 * HOUR], "1h");
    expect(renewalAt(cacheStats, later(0))).toBeUndefined();
  });

  test.each([
    [0.1, [3 * HOUR, 7 * HOUR, 11 * HOUR, 15 * HOUR]],
    [0.1, [19 * HOUR, 17 * HOUR]],
    [0, [30 * HOUR]],
  ])("stops for good, within half a rewrite, in a chat that is abandoned (reads at $%s)", (cacheRead, pauses) => {
    let { cacheStats, at, later } = chatWith(pauses, "1h");
    const inputs = (now) => later(now - at, { prices: { ...prices, cacheRead } });
    let renewals = 0;
    for (let now = renewalAt(cacheStats, inputs(at)); now && renewals < 100; now = renewalAt(cacheStats, inputs(now))) {
      cacheStats = observe(cacheStats, { kind: "renewal", at: now, usage: usage({ cacheRead: 60_000, output: 0 }) });
      renewals++;
    }
    expect(renewals).toBeGreaterThan(5);
    expect(renewals).toBeLessThan(48);
    expect(renewals * cacheRead).toBeLessThanOrEqual(prices.cacheWrite1h / 2);
  });
});

test("a rhythm stays small, finite and plain JSON, whatever happens and however the clock jumps", () => {
  const tokens = fc.nat(1_000_000);
  const event = fc.record({
    kind: fc.constantFrom("request", "request", "request", "renewal", "upkeep", "edit"),
    at: fc.oneof(fc.nat(HOUR), fc.nat(500 * HOUR)).map((ms) => 1.8e12 + ms),
    opensTurn: fc.boolean(),
    ttl: fc.constantFrom("5m", "1h", "30m", "12h"),
    purpose: fc.constantFrom("flush", "summary"),
    usage: fc.record({ input: tokens, cacheRead: tokens, cacheWrite5m: tokens, cacheWrite1h: tokens, output: tokens }),
  });
  const property = fc.property(fc.array(event, { maxLength: 300, size: "max" }), (events) => {
    const cacheStats = events.reduce(observe, NEW_CACHE_STATS);
    const stored = JSON.stringify(cacheStats);
    expect(JSON.parse(stored)).toEqual(cacheStats);
    expect(stored.length).toBeLessThan(650);
  });
  fc.assert(property, { seed: 5, numRuns: 60 });
});

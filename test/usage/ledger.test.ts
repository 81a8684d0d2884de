import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { chatKey } from "../../queue/keys.js";
import { Ledger, nextDayAt } from "../../src/usage/ledger-store.js";
import { BudgetError } from "../../src/usage/port.js";
import { startRedis } from "../support/redis.js";
import { until } from "../support/until.js";

const DAY = 86_400_000;
/** 21:30 in Seoul. */
const NOW = Date.parse("2027-03-10T12:30:00Z");
const owner = { id: "telegram:1", name: "Owner", role: "owner" };
const guest = { id: "telegram:2", name: "Guest", role: "guest" };
const member = { id: "discord:3", name: "Member", role: "member" };
const prices = { input: 2, output: 10, cacheRead: 0.1, cacheWrite5m: 2.5, cacheWrite1h: 4 };
const usage = { input: 100, cacheRead: 800, cacheWrite5m: 60, cacheWrite1h: 40, output: 50 };
const call = { prices, promptTokens: 1000 };
/** Reckoned at a dollar. */
const largeCall = { prices, promptTokens: 245_000 };

let server;
let warnings;

beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.close());
beforeEach(async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: NOW });
  warnings = [];
  await server.redis.flushall();
});
afterEach(() => vi.useRealTimers());

function open(budget = {}, timeZone = "Asia/Seoul") {
  const alerts = { raise: async (_topic, text) => void warnings.push(text), clear: async () => {} };
  return new Ledger({ redis: server.redis, budget: { dailyUsd: 20, guestDailyUsd: 2, ...budget }, timeZone, alerts });
}
const account = (fields = {}) => ({ chatId: "a", session: 1, purpose: "reply", payer: owner, ...fields });
const booking = (dollars, fields = {}) => ({ ...account(), model: "p/m", usage, dollars, at: Date.now(), ...fields });
const refusal = (ledger, fields) => ledger.check(account(fields), call).catch((error) => error);

describe("the books", () => {
  test("count a booking once if its command is sent again, even after later ones", async () => {
    const ledger = open();
    const sent = vi.spyOn(server.redis, "ledgerBook");
    await ledger.book(booking(0.1));
    await ledger.book(booking(0.1));
    await server.redis.ledgerBook(sent.mock.calls[0][0]);
    sent.mockRestore();
    expect(await ledger.today()).toMatchObject({ calls: 2, dollars: 0.2 });
  });

  test("add up exactly, by day, chat, purpose and session", async () => {
    const ledger = open();
    await ledger.book(booking(0.1, { at: NOW - DAY }));
    await ledger.book(booking(0.2, { session: 2, purpose: "summary" }));
    await ledger.book(booking(0.4, { chatId: "b" }));
    await ledger.book(booking(9, { at: NOW - 7 * DAY, chatId: "old" }));

    const report = await ledger.report({ days: 7 });
    expect(report.total).toMatchObject({ dollars: 0.7, calls: 3, cacheRead: 2400, output: 150, cacheHitShare: 0.8 });
    expect(report.byDay).toMatchObject([
      { day: "2027-03-10", dollars: 0.6 },
      { day: "2027-03-09", dollars: 0.1 },
    ]);
    expect(report.byChat).toMatchObject([
      { chatId: "b", dollars: 0.4 },
      { chatId: "a", dollars: 0.3 },
    ]);
    expect(report.byPurpose).toMatchObject([
      { purpose: "reply", dollars: 0.5 },
      { purpose: "summary", dollars: 0.2 },
    ]);
    expect(await ledger.today()).toMatchObject({ dollars: 0.6 });
    expect(await ledger.today("a")).toMatchObject({ dollars: 0.2 });
    expect(await ledger.session("a", 1)).toMatchObject({ dollars: 0.1, calls: 1, unpricedCalls: 0 });
    expect(await ledger.session("a", 3)).toMatchObject({ dollars: 0, calls: 0, cacheHitShare: 0 });
  });

  test("show one chat nothing of another", async () => {
    const ledger = open();
    await ledger.book(booking(1));
    await ledger.book(booking(2, { chatId: "b", purpose: "schedule" }));
    expect(await ledger.report({ chatId: "a", days: 1 })).toMatchObject({
      total: { dollars: 1 },
      byDay: [{ dollars: 1 }],
      byChat: [{ chatId: "a" }],
      byPurpose: [{ purpose: "reply" }],
    });
  });

  test("count the tokens of a free model, and no dollars", async () => {
    const ledger = open({ dailyUsd: 0 });
    await ledger.book(booking(undefined));
    expect(await ledger.today()).toMatchObject({ dollars: 0, calls: 1, freeCalls: 1, unpricedCalls: 0, input: 100 });
    expect(warnings).toEqual([]);
  });

  test("keep what was spent when a chat's keys are deleted", async () => {
    const ledger = open({ dailyUsd: 1 });
    await ledger.book(booking(1));
    await server.redis.del(await server.redis.keys(chatKey("a", "*")));
    expect(await ledger.report({ days: 1 })).toMatchObject({ total: { dollars: 1 }, byChat: [] });
    expect(await refusal(ledger)).toBeInstanceOf(BudgetError);
  });

  test("leave no key that lasts for ever", async () => {
    const ledger = open();
    await ledger.raise({ dollars: 30 });
    await ledger.book(booking(1, { payer: guest, at: NOW - DAY }));
    await ledger.check(account(), largeCall);
    const lives = await Promise.all((await server.redis.keys("*")).map((key) => server.redis.pttl(key)));
    expect(lives).toHaveLength(8);
    expect(lives.every((ms) => ms > 0 && ms <= 400 * DAY)).toBe(true);
  });

  test.each([0, 1.5, 401, Number.NaN])("refuse a report of %s days", async (days) => {
    await expect(open().report({ days })).rejects.toThrow("from 1 to 400");
  });
});

describe("the budget", () => {
  test("stops every worker at the cap, says when it lifts, and lifts then", async () => {
    await open().book(booking(19.99, { purpose: "summary" }));
    expect(await refusal(open())).toBeUndefined();
    await open().book(booking(0.01, { purpose: "schedule" }));
    const error = await refusal(open());
    expect(error).toBeInstanceOf(BudgetError);
    expect(error.message).toMatch(/\$20\.00.*midnight \(Asia\/Seoul\), in 2 h 30 min.*\/budget <dollars>/);
    const midnight = Date.now() + 150 * 60_000;
    vi.setSystemTime(midnight - 1);
    expect(await refusal(open())).toBeInstanceOf(BudgetError);
    vi.setSystemTime(midnight);
    expect(await refusal(open())).toBeUndefined();
  });

  test.each([
    ["America/New_York", "2027-03-14T05:00:00Z", "2027-03-15T04:00:00Z"],
    ["America/New_York", "2027-11-07T04:00:00Z", "2027-11-08T05:00:00Z"],
    ["Asia/Kathmandu", "2027-01-02T18:14:59Z", "2027-01-02T18:15:00Z"],
  ])("lifts at midnight in %s after %s", (timeZone, now, midnight) => {
    expect(nextDayAt(Date.parse(now), timeZone)).toBe(Date.parse(midnight));
  });

  test("gives each user who is no owner a cap of their own, in all their chats", async () => {
    const ledger = open();
    await ledger.book(booking(2, { payer: guest }));
    await ledger.book(booking(5));
    expect((await refusal(ledger, { payer: guest, chatId: "b" })).message).toMatch(/^Your budget.*\/budget guests/);
    expect(await refusal(ledger, { payer: member })).toBeUndefined();
    expect(await refusal(ledger)).toBeUndefined();
    await ledger.book(booking(2, { payer: member }));
    expect(await refusal(ledger, { payer: member })).toBeInstanceOf(BudgetError);
  });

  test("of 0 allows no paid call, promises no midnight, and lets free models run", async () => {
    const ledger = open({ dailyUsd: 0 });
    expect((await refusal(ledger)).message).not.toContain("midnight");
    const free = { input: 0, output: 0, cacheRead: 0, cacheWrite5m: 0, cacheWrite1h: 0 };
    for (const each of [undefined, free]) {
      await expect(ledger.check(account(), { prices: each, promptTokens: 1000 })).resolves.toBeUndefined();
    }
  });

  test("is raised by an owner for today only", async () => {
    const ledger = open({ dailyUsd: 0, guestDailyUsd: 0 });
    await ledger.raise({ dollars: 30 });
    expect(await refusal(ledger)).toBeUndefined();
    expect(await refusal(ledger, { payer: guest })).toBeInstanceOf(BudgetError);
    await ledger.raise({ dollars: 2.5, guests: true });
    expect(await refusal(ledger, { payer: guest })).toBeUndefined();
    expect(await ledger.caps()).toEqual({ dailyUsd: 30, guestDailyUsd: 2.5 });
    vi.setSystemTime(NOW + DAY);
    expect(await refusal(ledger)).toBeInstanceOf(BudgetError);
  });

  test.each([-1, Number.NaN, Number.POSITIVE_INFINITY])("cannot be set to %s", async (dollars) => {
    await expect(open().raise({ dollars })).rejects.toThrow("from 0 to 100,000");
  });

  test("warns owners once at 80% and once at the cap, and anew after a raise", async () => {
    const spend = (count) => Promise.all(Array.from({ length: count }, () => open().book(booking(1))));
    await spend(15);
    expect(warnings).toEqual([]);
    await spend(7);
    await open().raise({ dollars: 30 });
    await spend(3);
    expect(warnings).toEqual([
      expect.stringMatching(/\$16\.00 of .* \$20\.00.*80%/),
      expect.stringMatching(/\$20\.00 of .* \$20\.00.*stop/),
      expect.stringMatching(/\$24\.00 of .* \$30\.00/),
    ]);
  });

  test("names the guest who nears a cap", async () => {
    await open().book(booking(1.6, { payer: guest }));
    expect(warnings).toEqual([expect.stringMatching(/^Guest \(telegram:2\) has spent \$1\.60.*\/budget guests/)]);
  });
});

describe("calls in flight", () => {
  test.each([
    ["an owner", owner, 5],
    ["a guest", guest, 2],
  ])("of %s, forty at once, do not pass the cap", async (_who, payer, cap) => {
    const outcomes = await Promise.allSettled(
      Array.from({ length: 40 }, async (_, index) => {
        const ledger = open({ dailyUsd: 5 });
        await ledger.check(account({ chatId: `c${index}`, payer }), largeCall);
        await ledger.book(booking(1, { chatId: `c${index}`, payer }));
      }),
    );
    expect((await open().today()).dollars).toBe(cap);
    expect(outcomes.filter(({ reason }) => reason instanceof BudgetError)).toHaveLength(40 - cap);
  });

  test.each([
    ["costs less than was feared", (ledger) => ledger.book(booking(0.1))],
    ["fails", (ledger) => ledger.release(account())],
    ["dies with its worker", () => vi.setSystemTime(NOW + 181_000)],
  ])("hold the next one back, without refusing it, until the first %s", async (_ending, end) => {
    const ledger = open({ dailyUsd: 1 });
    await ledger.check(account(), largeCall);
    const checks = vi.spyOn(server.redis, "ledgerCheck");
    const waiting = ledger.check(account({ chatId: "b" }), call);
    await until(() => checks.mock.calls.length > 1);
    checks.mockRestore();
    await end(ledger);
    await expect(waiting).resolves.toBeUndefined();
  });

  test("do not hold back their own retry, and a wait can be stopped", async () => {
    const ledger = open({ dailyUsd: 1 });
    await ledger.check(account(), largeCall);
    await ledger.check(account(), largeCall);
    const stop = new AbortController();
    const waiting = ledger.check(account({ chatId: "b" }), { ...call, signal: stop.signal });
    stop.abort(new Error("stopped"));
    await expect(waiting).rejects.toThrow("stopped");
  });

  test("write nothing while they are small beside what is left", async () => {
    await open().check(account(), call);
    expect(await server.redis.dbsize()).toBe(0);
  });
});

test("all who are not owners can spend half of the day's budget together, and the owners the rest", async () => {
  const ledger = open();
  for (let id = 0; id < 10; id++) await ledger.book(booking(1, { payer: { ...member, id: `discord:${id}` } }));
  expect((await refusal(ledger, { payer: guest })).message).toMatch(/all who are not owners \(\$10.00\) is spent/);
  expect(warnings.at(-1)).toMatch(/not owners has spent \$10.00/);
  expect(await refusal(ledger)).toBeUndefined();
  await ledger.raise({ dollars: 30 });
  expect(await refusal(ledger, { payer: guest })).toBeUndefined();
});

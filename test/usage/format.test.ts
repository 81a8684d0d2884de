import { expect, test } from "vitest";
import { formatCost, formatDollars, formatUsage, formatUsageTable } from "../../src/usage/format.js";
import { totalsOf } from "../../src/usage/totals.js";

const tokens = {
  freeCalls: 0,
  input: 1000,
  cacheRead: 9000,
  cacheWrite5m: 0,
  cacheWrite1h: 0,
  output: 2000,
  cacheHitShare: 0.9,
};
const priced = { ...tokens, calls: 3, dollars: 1.234, unpricedCalls: 0 };
const unpriced = { ...tokens, calls: 1, dollars: 0, unpricedCalls: 1 };
const mixed = { ...priced, calls: 4, unpricedCalls: 1 };
const report = {
  days: 7,
  total: mixed,
  byDay: [{ day: "2027-03-10", ...mixed }],
  byChat: [
    { chatId: "a", ...priced },
    { chatId: "b", ...unpriced },
  ],
  byPurpose: [{ purpose: "reply", ...mixed }],
};
const titleOf = (chatId) => ({ a: "Garden\nclub", b: "터미널\u001b" })[chatId];

test("a small cost is never shown as nothing", () => {
  const shown = [0, 0.00001, 0.0042, 0.01, 12.345678].map(formatDollars);
  expect(shown).toEqual(["$0.00", "<$0.0001", "$0.0042", "$0.01", "$12.35"]);
});

test("a free model shows tokens, and adds nothing to what others cost", () => {
  const free = { ...unpriced, unpricedCalls: 0, freeCalls: 1 };
  expect([free, { ...priced, calls: 4, freeCalls: 1 }].map(formatCost)).toEqual(["12K tokens (free)", "$1.23"]);
});

test("calls that were stored without a price are not shown as free", () => {
  const stored = { "reply:calls": "2", "reply:unpricedCalls": "2", "reply:input": "3000" };
  expect(formatCost(totalsOf([stored]))).toBe("3K tokens (no price)");
});

test("unpriced calls show tokens, and a mixed total says what it leaves out", () => {
  expect([priced, unpriced, mixed].map(formatCost)).toEqual([
    "$1.23",
    "12K tokens (no price)",
    "$1.23 + 1 unpriced call",
  ]);
});

test("the chat's report breaks the cost down by day, chat and purpose", () => {
  expect(formatUsage(report, titleOf)).toBe(`Usage in the last 7 days: $1.23 + 1 unpriced call · 12K tokens
4 calls · 90% from the cache

By day
2027-03-10: $1.23 + 1 unpriced call · 12K tokens

By chat
Garden club: $1.23 · 12K tokens
터미널: 12K tokens (no price)

By purpose
reply: $1.23 + 1 unpriced call · 12K tokens`);
});

test("the chat's report fits one message, however many chats there are", () => {
  const byChat = Array.from({ length: 500 }, (_, index) => ({ chatId: `${index}`, ...mixed }));
  const text = formatUsage({ ...report, byChat }, () => "long ".repeat(100));
  expect(text).toContain("…and 490 more");
  expect(text.length).toBeLessThan(2000);
});

test("the terminal's report lines up its columns and drops control characters", () => {
  expect(formatUsageTable(report, titleOf).split("\n\n")[1]).toBe(
    `                   cost  calls  tokens in  tokens out  cached  chat
                  $1.23      3     10,000       2,000     90%  Garden club
               no price      1     10,000       2,000     90%  터미널`,
  );
});

test("an empty report says so", () => {
  const empty = { days: 1, total: { ...priced, calls: 0 }, byDay: [], byChat: [], byPurpose: [] };
  for (const format of [formatUsage, formatUsageTable]) expect(format(empty, titleOf)).toBe("No model calls today.");
});

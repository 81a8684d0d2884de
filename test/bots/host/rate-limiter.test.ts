import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { RateLimiter } from "../../../bots/host/rate-limiter.js";
import { TelegramAdapter } from "../../../bots/telegram/adapter.js";
import { silentLog } from "../../support/log.js";

const adapter = new TelegramAdapter({ token: "1:a", apiRoot: "http://127.0.0.1", log: silentLog });
const target = (chat, thread?) => ({ chatId: `${chat}:${thread}`, address: { chat, thread } });

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

/** How many of these messages go without a wait. */
async function promptMessages(limiter, count) {
  let sent = 0;
  for (let chat = 1; chat <= count; chat++) void limiter.message({ chat }).then(() => sent++);
  await new Promise(setImmediate);
  return sent;
}

test("messages wait for the overall limit alone, whatever previews have used, unless it is lifted", async () => {
  const limiter = new RateLimiter(adapter, undefined);
  for (let chat = 1; chat <= 40; chat++) limiter.preview(target(chat), "first", 1);
  expect(await promptMessages(limiter, 40)).toBe(30);
  expect(limiter.preview(target(99), "first", 1)).toBeGreaterThan(0);
  expect(await promptMessages(new RateLimiter(adapter, 0), 500)).toBe(500);
});

test("previews leave room for the messages that they will end in", () => {
  const limiter = new RateLimiter(adapter, undefined);
  const chats = Array.from({ length: 20 }, (_, index) => index + 1);
  expect(chats.filter((chat) => limiter.preview(target(chat), "first", 20) === 0)).toHaveLength(10);
});

test.each(["first", "update"])("a forum's topics together make at most 20 %s previews a minute", (kind) => {
  const limiter = new RateLimiter(adapter, undefined);
  let calls = 0;
  for (let tick = 0; tick < 600; tick++) {
    if (limiter.preview(target(-5, tick % 3), kind, 3) === 0) calls++;
    vi.advanceTimersByTime(100);
  }
  expect(calls).toBeGreaterThan(10);
  expect(calls).toBeLessThanOrEqual(20);
});

test("a first text goes at once after a message, but not while the platform has asked for a wait", () => {
  const limiter = new RateLimiter(adapter, undefined);
  limiter.count(target(7));
  expect(limiter.preview(target(7), "update", 1)).toBeGreaterThan(0);
  expect(limiter.preview(target(7), "first", 1)).toBe(0);
  limiter.pausePreviews(target(7), 9000);
  expect(limiter.preview(target(7), "first", 1)).toBe(9000);
});

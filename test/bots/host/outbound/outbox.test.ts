import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { uncertainSendsKey } from "../../../../bots/store/delivery.js";
import { until } from "../../../support/until.js";
import { BAD_GATEWAY, GUEST, inGroup, OWNER, SECOND_OWNER, useTelegram } from "../../telegram/setup.js";

const { start } = useTelegram();
afterEach(() => void vi.useRealTimers());

const threePieces = ["a", "b", "c"].map((letter) => letter.repeat(4000)).join("\n\n");
const initials = (texts) => texts.map((text) => text[0]).join("");

test("a long wait in one chat holds up no other, and new messages there wait their turn", async () => {
  const { telegram, post, chatWith, calls } = await start();
  const [owner, guest] = [await chatWith(OWNER), await chatWith(GUEST)];
  const limited = { error_code: 429, description: "Too Many Requests", parameters: { retry_after: 600 } };
  telegram.fault = (_method, { chat_id }) => chat_id === OWNER && limited;
  await post(owner, "one");
  await until(() => calls("sendMessage").length);
  await post(owner, "two");
  await post(guest, "other");
  await until(() => telegram.textsIn(GUEST).length);
  expect(calls("sendMessage")).toHaveLength(2);

  telegram.fault = undefined;
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 601_000 });
  await until(() => telegram.textsIn(OWNER).length === 2);
  expect(telegram.textsIn(OWNER)).toEqual(["one", "two"]);
});

test("another process goes on from the piece at which a reply broke off", async () => {
  const { telegram, post, chatWith, bots, calls, redis } = await start();
  const chat = await chatWith();
  telegram.fault = (method, { text }) => method === "sendMessage" && text.startsWith("b") && BAD_GATEWAY;
  await post(chat, threePieces);
  await until(() => calls("sendMessage").length > 1);
  await bots.close(5000);
  telegram.fault = undefined;
  await (await start(telegram)).drained(chat);
  expect(initials(telegram.textsIn(OWNER))).toBe("abc");
  expect(await redis.get(uncertainSendsKey("telegram"))).toBeNull();
  expect(await redis.keys("*sent-pieces")).toEqual([]);
});

test("a send whose answer was lost is made again, and counted", async () => {
  const { telegram, post, chatWith, drained, redis } = await start();
  const chat = await chatWith();
  const faults = [{ loseAnswer: true }];
  telegram.fault = (method) => method === "sendMessage" && faults.shift();
  await post(chat, "once or twice");
  await drained(chat);
  expect(telegram.textsIn(OWNER)).toEqual(["once or twice", "once or twice"]);
  expect(await redis.get(uncertainSendsKey("telegram"))).toBe("1");
});

test("an edit of a message that is gone or unknown is sent anew, and names expire", async () => {
  const { telegram, post, chatWith, drained, redis } = await start();
  const chat = await chatWith();
  await post(chat, { text: "Working", key: "job" });
  await drained(chat);
  expect(await redis.ttl((await redis.keys("*:message:job"))[0])).toBeGreaterThan(0);
  telegram.messages.length = 0;
  await post(chat, { kind: "edit", key: "job", text: "Done" });
  await post(chat, { kind: "edit", key: "unknown", text: "Also done" });
  await post(chat, { kind: "nothing" });
  await post(chat, "  \n");
  await drained(chat);
  expect(telegram.textsIn(OWNER)).toEqual(["Done", "Also done"]);
});

test("a picture goes as a photo or else as a file, a long caption follows it, and a missing file is explained", async () => {
  const { telegram, post, chatWith, drained, mediaFolder } = await start();
  const chat = await chatWith();
  mkdirSync(mediaFolder(chat.id));
  writeFileSync(join(mediaFolder(chat.id), "f"), "pixels");
  const faults = [undefined, { error_code: 400, description: "Bad Request: PHOTO_INVALID_DIMENSIONS" }];
  telegram.fault = (method) => method === "sendPhoto" && faults.shift();
  await post(chat, { kind: "file", file: "f", name: "chart.png", caption: "x".repeat(1500) });
  await post(chat, { kind: "file", file: "f", name: "wide\r\n표.png" });
  await post(chat, { kind: "file", file: "gone", name: "gone.txt" });
  await drained(chat);
  expect(telegram.messages).toMatchObject([
    { text: "", file: { kind: "photo" } },
    { text: "x".repeat(1500) },
    { file: { kind: "document", name: "wide__표.png" } },
    { text: expect.stringContaining("could not send gone.txt") },
  ]);
});

test("sends that keep failing raise one alert", async () => {
  const { telegram, post, chatWith, calls } = await start();
  const chat = await chatWith(GUEST);
  telegram.fault = (_method, { chat_id }) => chat_id === GUEST && BAD_GATEWAY;
  const attempts = () => calls("sendMessage").filter(({ fault }) => fault).length;
  await post(chat, "stuck");
  await until(() => attempts() === 2);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 6 * 60_000, shouldAdvanceTime: true });
  await until(() => attempts() >= 4 && telegram.textsIn(SECOND_OWNER).length);
  expect(telegram.textsIn(SECOND_OWNER)).toEqual([expect.stringContaining("Telegram does not take messages")]);
});

test("a flood of strangers puts few messages ahead of an owner's reply", async () => {
  const { telegram, post, chatWith, drained } = await start();
  for (let id = 0; id < 1200; id++) telegram.say(500_000 + id, "/start");
  const chat = await chatWith();
  const before = telegram.messages.length;
  await post(chat, "Here");
  await drained(chat);
  expect(before).toBeGreaterThan(0);
  expect(telegram.messages.findIndex(({ text }) => text === "Here") - before).toBeLessThan(30);
});

test("typing names a forum's General topic, and messages do not", async () => {
  const { telegram, post, live, chatWith, drained, calls } = await start();
  const chat = await chatWith(OWNER, { chat: { ...inGroup.chat, is_forum: true } });
  await live(chat, "p", { kind: "typing" });
  expect((await until(() => calls("sendChatAction")[0])).params.message_thread_id).toBe(1);
  await post(chat, "Hello");
  await drained(chat);
  expect(telegram.messages).toMatchObject([{ text: "Hello", threadId: undefined }]);
});

import { readdirSync, writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { LIMITS, REFUSALS } from "../../../../bots/port/limits.js";
import { AdmissionStore } from "../../../../bots/store/admissions.js";
import { Lane } from "../../../../queue/lane.js";
import { chatOf } from "../../../fakes/telegram.js";
import { gate } from "../../../support/script.js";
import { until } from "../../../support/until.js";
import { GUEST, inGroup, mention, OWNER, SECOND_OWNER, useTelegram } from "../../telegram/setup.js";

const { start, fake, host, channel } = useTelegram();

test("only the first owner's private chat is home, and its id survives a wiped Redis", async () => {
  const { chatWith, redis } = await start();
  const chat = await chatWith(OWNER);
  expect(chat).toMatchObject({ home: true, id: expect.stringMatching(/^[a-z\d-]+$/) });
  expect((await chatWith(SECOND_OWNER)).home).toBe(false);
  await redis.del(await redis.keys("besom:chat:*"));
  expect((await chatWith(OWNER)).id).toBe(chat.id);
});

test("an unlisted group gets one code when it addresses the bot, and is answered once that is approved", async () => {
  const { telegram, stored, redis, chatWith, confirmed } = await start();
  const there = { chat: chatOf(-777) };
  telegram.say(5, "just talk", there);
  await confirmed();
  expect(await new AdmissionStore(redis).pending()).toEqual([]);
  telegram.say(OWNER, mention("hello?"), there);
  telegram.say(5, "/status", there);
  const notice = await until(() => telegram.textsIn(-777)[0]);
  await confirmed();
  expect(await stored()).toEqual([]);
  await new AdmissionStore(redis).approve(/pair (\w+)/.exec(notice)[1]);
  expect(await chatWith(5, there)).toMatchObject({ kind: "group" });
  expect(telegram.textsIn(-777)).toEqual([expect.stringContaining("-777")]);
});

test("a slow download keeps its chat in order, and holds up neither /stop nor 150 messages of another chat", async () => {
  const { telegram, received, stored, find } = await start();
  const download = gate();
  telegram.say(OWNER, undefined, { caption: "slow", document: telegram.file("x", download.opened) });
  telegram.say(OWNER, "after");
  telegram.say(OWNER, "/stop");
  for (let index = 0; index < 150; index++) telegram.say(GUEST, `other ${index}`);
  await received(1, "control");
  await received(150);
  const owners = async () => (await stored()).filter(({ chat }) => chat.home).map(({ text }) => text);
  expect(await owners()).toEqual([]);
  download.open();
  await find("after");
  expect(await owners()).toEqual(["slow", "after"]);
});

test("a download is tried again, and one that keeps failing or is too large becomes a reason", async () => {
  const { telegram, find, log } = await start();
  const [flaky, broken] = [telegram.file("a"), telegram.file("b")];
  const once = [{ hangUp: true }];
  telegram.fault = (method, { file_id }) =>
    method === "download" && (file_id === broken.file_id ? { hangUp: true } : once.shift());
  telegram.say(OWNER, undefined, { caption: "flaky", document: flaky });
  telegram.say(GUEST, undefined, { caption: "broken", document: broken });
  telegram.say(OWNER, undefined, { caption: "huge", document: { ...telegram.file("c"), file_size: 2 ** 30 } });
  telegram.say(OWNER, undefined, { caption: "big", document: telegram.file(Buffer.alloc(21 * 2 ** 20)) });
  const attachmentOf = async (text) => (await find(text)).attachments[0];
  expect((await attachmentOf("flaky")).kind).toBe("file");
  expect((await attachmentOf("broken")).reason).toContain("download failed");
  expect((await attachmentOf("huge")).reason).toContain("25 MB");
  expect((await attachmentOf("big")).reason).toContain("20 MB");
  expect(JSON.stringify(log.lines)).not.toContain(telegram.token);
});

/** Gives the test the host's side of the port, for events that Telegram cannot produce. */
async function startBare() {
  const telegram = await fake();
  const { adapter, access } = channel(telegram);
  const settled = [];
  let receiver;
  adapter.settled = (ids) => settled.push(...ids);
  adapter.listen = async (given) => {
    receiver = given;
  };
  const running = await host.start({ adapter, access });
  await until(() => receiver);
  const address = { chat: OWNER };
  const platformChat = { key: "p", kind: "private", title: "", groupIds: [], address };
  const base = {
    kind: "message",
    platformChat,
    address,
    author: { id: `${OWNER}`, name: "" },
    text: "hi",
    files: [],
    at: 0,
  };
  return { ...running, telegram, settled, offer: (id, fields = {}) => receiver.receive({ ...base, id, ...fields }) };
}

test("a file that grows past the limit while it comes in is refused, and leaves nothing on disk", async () => {
  const { offer, received, mediaFolder } = await startBare();
  async function* endless() {
    for (;;) yield Buffer.alloc(2 ** 22);
  }
  await offer("a", { files: [{ kind: "file", name: "a", open: async () => endless() }] });
  const [{ chat, attachments }] = await received();
  expect(attachments).toMatchObject([{ kind: "unreadable", reason: expect.stringContaining("25 MB") }]);
  expect(readdirSync(mediaFolder(chat.id))).toEqual([]);
});

test("a full disk is named to the sender's turn and to the owners", async () => {
  const { offer, received, telegram } = await startBare();
  const open = async () => writeFileSync("/dev/full", "x");
  await offer("a", { files: [{ kind: "file", name: "a", open }] });
  expect((await received())[0].attachments[0].reason).toContain("disk is full");
  expect(await until(() => telegram.textsIn(SECOND_OWNER)[0])).toContain("disk is full");
});

test("messages that are too long are refused once, and settled", async () => {
  const { offer, telegram, settled, stored } = await startBare();
  const text = "x".repeat(LIMITS.messageCharacters);
  await offer("a", { text: `${text}x` });
  await offer("b", { text: `${text}x` });
  await offer("c", { text });
  await until(() => settled.length === 2);
  expect(telegram.textsIn(OWNER)).toEqual([REFUSALS.size]);
  expect(await stored()).toMatchObject([{ id: "c" }]);
});

test("a flood is cut off with one notice, while /stop and other users still get through", async () => {
  const { telegram, received, stored, find } = await start();
  for (let index = 0; index < 260; index++) telegram.say(GUEST, `flood ${index}`);
  telegram.say(GUEST, "/stop");
  telegram.say(OWNER, "still here");
  await Promise.all([received(1, "control"), find("still here"), until(() => telegram.textsIn(GUEST).length)]);
  expect(await stored()).toHaveLength(LIMITS.unansweredPerMinute + 1);
  expect(telegram.textsIn(GUEST)).toEqual([REFUSALS.rate]);
});

test("quick messages that are answered as they come are never refused", async () => {
  const { offer, redis, bus, received } = await startBare();
  await offer("first");
  const stream = bus.lane("inbox").streamKey((await received())[0].chat.id);
  for (let index = 0; index < 300; index++) {
    await redis.del(stream);
    await offer(`${index}`);
    expect(await redis.xlen(stream)).toBe(1);
  }
});

test("a group's backlog after downtime is taken whole and in order, many to a write", async () => {
  const telegram = await fake();
  const texts = Array.from({ length: 1200 }, (_, index) => (index % 4 ? `talk ${index}` : mention(`ask ${index}`)));
  for (const [index, text] of texts.entries()) telegram.say(5, text, { ...inGroup, date: 1_700_000_000 + index * 20 });
  const writes = vi.spyOn(Lane.prototype, "pushAll");
  const { stored, confirmed } = await start(telegram);
  await confirmed();
  expect((await stored()).map(({ text }) => text)).toEqual(texts);
  expect(writes.mock.calls.length).toBeLessThan(texts.length / 20);
  writes.mockRestore();
  expect(telegram.messages).toEqual([]);
});

test("a full lane refuses more with one notice", async () => {
  const { telegram, stored, confirmed } = await start();
  for (let index = 0; index < LIMITS.backlog.control + 5; index++) telegram.say(OWNER, "/status");
  await Promise.all([confirmed(), until(() => telegram.messages.length)]);
  expect(await stored("control")).toHaveLength(LIMITS.backlog.control);
  expect(telegram.textsIn(OWNER)).toEqual([REFUSALS.backlog]);
});

test("with Redis full, senders and owners are told once, and the messages are taken when there is room", async () => {
  const { telegram, redis, received, chatWith } = await start();
  await chatWith(OWNER);
  await redis.config("SET", "maxmemory", "1");
  telegram.say(GUEST, "one");
  telegram.say(GUEST, "two");
  telegram.say(OWNER, undefined, { caption: "album", media_group_id: "g", photo: [telegram.file("p")] });
  const polls = telegram.polls;
  await until(() => telegram.messages.length >= 4 && telegram.polls > polls);
  expect(telegram.unconfirmed).toHaveLength(3);
  await redis.config("SET", "maxmemory", "0");

  const texts = (await received(4)).map(({ text }) => text);
  expect(texts.filter((text) => /one|two/.test(text))).toEqual(["one", "two"]);
  expect(telegram.textsIn(GUEST)).toEqual([REFUSALS.storage]);
  expect(telegram.textsIn(OWNER)).toContain(REFUSALS.storage);
  expect(telegram.textsIn(SECOND_OWNER)).toEqual([expect.stringContaining("Redis has run out")]);
});

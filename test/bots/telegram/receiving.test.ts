import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { key } from "../../../queue/keys.js";
import { chatOf } from "../../fakes/telegram.js";
import { gate } from "../../support/script.js";
import { until } from "../../support/until.js";
import { GROUP, GUEST, inGroup, mention, OWNER, useTelegram } from "./setup.js";

const { start, fake, host, channel } = useTelegram();

test("an album that spans several polls is one message, each photo with its caption", async () => {
  const { telegram, received, confirmed, mediaFolder, redis } = await start();
  for (const caption of ["one", "two", "three"]) {
    const photo = [telegram.file("small"), telegram.file(`large ${caption}`)];
    telegram.say(OWNER, undefined, { media_group_id: "a", caption, photo });
    await confirmed();
  }
  telegram.say(OWNER, "which is best?");
  const [{ chat, attachments }, question] = await received(2);
  const read = ({ file }) => readFileSync(join(mediaFolder(chat.id), file), "utf8");
  expect(attachments.map((each) => [each.kind, each.caption, read(each)])).toEqual([
    ["image", "one", "large one"],
    ["image", "two", "large two"],
    ["image", "three", "large three"],
  ]);
  expect(question.text).toBe("which is best?");
  await until(async () => !(await redis.exists(key("adapter", "telegram"))));
});

test("a split paste is joined, and nothing else is held back or joined to it", async () => {
  const { telegram, received, stored, confirmed } = await start();
  telegram.say(OWNER, "x".repeat(3000));
  await confirmed();
  expect(await stored()).toHaveLength(1);
  const [a, b] = ["a".repeat(4096), "b".repeat(4050)];
  for (const text of [a, b, "end", "separate", a, "/new"]) telegram.say(OWNER, text);
  telegram.say(OWNER, b, { date: 1000 });
  telegram.say(OWNER, "hours later", { date: 9000 });
  const items = (await received(7)).slice(1);
  expect(items.map((item) => item.text ?? item.name)).toEqual([
    `${a}${b}\nend`,
    "separate",
    a,
    "new",
    b,
    "hours later",
  ]);
});

test("what was being gathered or downloaded at a stop is stored by the next process, once", async () => {
  const { telegram, bots, confirmed, stored } = await start();
  const download = gate();
  telegram.say(OWNER, undefined, { caption: "slow", document: telegram.file("x", download.opened) });
  telegram.say(OWNER, "behind");
  telegram.say(GUEST, undefined, {
    media_group_id: "a",
    caption: "album",
    photo: [telegram.file("1", download.opened)],
  });
  await confirmed();
  await bots.close(0);
  expect(await stored()).toEqual([]);
  download.open();
  const items = await (await start(telegram)).received(3);
  expect(items.filter(({ chat }) => chat.home).map(({ text }) => text)).toEqual(["slow", "behind"]);
  expect(items.find(({ chat }) => !chat.home)).toMatchObject({ text: "album", attachments: [{ kind: "image" }] });
});

test("each topic is a chat of its own, and only a real topic's sends carry a thread id", async () => {
  const { telegram, chatWith, post, drained } = await start();
  const topic = (id) => ({ is_topic_message: true, message_thread_id: id });
  const general = await chatWith(OWNER, inGroup);
  const twelve = await chatWith(OWNER, { ...inGroup, ...topic(12) });
  const inPrivate = await chatWith(OWNER, topic(7));
  expect(new Set([general, twelve, inPrivate, await chatWith(OWNER)].map(({ id }) => id)).size).toBe(4);
  expect((await chatWith(OWNER, { ...inGroup, ...topic(1) })).id).toBe(general.id);
  expect((await chatWith(OWNER, { ...inGroup, message_thread_id: 55 })).id).toBe(general.id);
  for (const chat of [general, twelve, inPrivate]) await post(chat, "hi").then(() => drained(chat));
  expect(telegram.messages.map(({ threadId }) => threadId)).toEqual([undefined, 12, 7]);
});

test("a group that becomes a supergroup keeps its chat and its admission, and queued sends follow it", async () => {
  const first = await start();
  const { telegram } = first;
  const before = await first.chatWith(5, inGroup);
  telegram.migrate(GROUP, -100999);
  expect((await first.chatWith(5, { chat: chatOf(-100999) })).id).toBe(before.id);
  await first.bots.close(1000);

  await first.post(before, "queued");
  const second = await start(telegram);
  telegram.say(5, "after a restart", { chat: chatOf(-100999) });
  expect((await second.find("after a restart")).chat).toMatchObject({ id: before.id, address: { chat: -100999 } });
  await until(() => telegram.textsIn(-100999).includes("queued"));
});

test("an edit comes in as an edit, unless nothing visible has changed", async () => {
  const { telegram, find, stored } = await start();
  const { message } = telegram.say(OWNER, "at 5");
  for (const text of ["at 5", "/new", "/new"]) telegram.push({ edited_message: { ...message, text, edit_date: 9 } });
  telegram.push({ message: { message_id: 99, text: "no chat at all" } });
  telegram.say(OWNER, "last");
  await find("last");
  expect(await stored()).toMatchObject([{ text: "at 5" }, { text: "/new", edited: true, at: 9000 }, { text: "last" }]);
});

test("polling starts though the menu hangs, removes a webhook, and outlasts dropped connections", async () => {
  const telegram = await fake();
  telegram.webhook = true;
  const faults = [{ hangUp: true }];
  telegram.fault = (method) => (method === "setMyCommands" ? gate().opened : faults.length && faults.shift());
  const { chatWith, log } = await start(telegram);
  await chatWith();
  expect(telegram.webhook).toBe(false);
  expect(JSON.stringify(log.lines)).not.toContain(telegram.token);
});

test("a second poller is reported to the owners, and polling goes on", async () => {
  const telegram = await fake();
  const conflict = { error_code: 409, description: "Conflict: terminated by other getUpdates request" };
  const faults = [conflict, undefined, conflict, undefined, conflict];
  telegram.fault = (method) => method === "getUpdates" && faults.shift();
  const { chatWith } = await start(telegram);
  for (let index = 0; index < 3; index++) await chatWith();
  expect(await until(() => telegram.textsIn(OWNER)[0])).toContain("Another program is polling");
});

test("a token that is malformed, or revoked while it runs, stops it with the fix", async () => {
  const { telegram, bots } = await start();
  telegram.fault = () => ({ error_code: 401, description: "Unauthorized" });
  telegram.say(OWNER, "hello");
  expect((await bots.stopped).message).toContain("@BotFather");
  const malformed = await host.start(channel(telegram, '"123:abc"'));
  expect((await malformed.bots.stopped).message).toContain("malformed");
});

test("privacy mode is explained once, in an admitted group", async () => {
  const telegram = await fake();
  telegram.me.can_read_all_group_messages = false;
  const { chatWith, redis, bots } = await start(telegram);
  telegram.say(5, "talk", { chat: chatOf(-777) });
  await chatWith(5, inGroup);
  await until(() => redis.hexists(key("adapter", "telegram"), `privacy:${GROUP}`));
  await bots.close(1000);
  const second = await start(telegram);
  telegram.say(5, mention("again"), inGroup);
  await second.post((await second.find("again")).chat, "reply");
  await until(() => telegram.textsIn(GROUP).includes("reply"));
  expect(telegram.messages.map(({ text }) => text)).toEqual([expect.stringContaining("privacy mode"), "reply"]);
});

test("markup that is refused in other words goes plain too, with its links' addresses", async () => {
  const { telegram, chatWith, post, drained } = await start();
  const chat = await chatWith();
  telegram.fault = (_method, { parse_mode }) => parse_mode && { error_code: 400, description: "Bad Request: bad tag" };
  await post(chat, "See [the **map**](https://example.com/map) or https://example.com/a");
  await drained(chat);
  expect(telegram.textsIn(OWNER)).toEqual(["See the map (https://example.com/map) or https://example.com/a"]);
});

test("every character arrives, as plain text if the markup is refused, and a press is acknowledged", async () => {
  const { telegram, chatWith, post, drained, calls } = await start();
  const chat = await chatWith();
  const text = "if a<b && c>d use <slot> **now";
  await post(chat, text);
  await drained(chat);
  const refusal = { error_code: 400, description: "Bad Request: can't parse entities" };
  telegram.fault = (_method, { parse_mode }) => parse_mode && refusal;
  await post(chat, { text, buttons: [{ label: "Yes", action: "y" }] });
  await drained(chat);
  expect(telegram.textsIn(OWNER)).toEqual([text, text]);
  telegram.press(OWNER, telegram.messages[1], "Yes");
  await until(() => calls("answerCallbackQuery").length);
});

test("after a restart, an edit still counts only if it changed something", async () => {
  const first = await start();
  const { telegram } = first;
  const edit = (message, text) => telegram.push({ edited_message: { ...message, text, edit_date: 9 } });
  const [plain, changed] = ["add milk", "at 5"].map((text) => telegram.say(OWNER, text).message);
  const parts = ["a".repeat(4096), "the end"].map((text) => telegram.say(OWNER, text).message);
  const update = edit(changed, "at 6");
  await first.received(4);
  await first.confirmed();
  await first.bots.close(5000);

  const { find, stored } = await start(telegram);
  telegram.redeliver(update);
  for (const message of [plain, ...parts]) edit(message, message.text);
  edit(changed, "at 6");
  edit(changed, "at 5");
  edit({ ...plain, message_id: 9999 }, "too old to be remembered");
  await find("too old");
  expect((await stored()).slice(4)).toMatchObject([
    { text: "at 5", edited: true, addressed: true },
    { text: "too old to be remembered", addressed: false },
  ]);
});

test("a name, or a group that needs no mention, addresses the bot, but not from a bot or in a strange group", async () => {
  const OPEN = -100777;
  const groups = [{ id: `${GROUP}` }, { id: `${OPEN}`, requireMention: false, memberTools: true }];
  const { telegram, received } = await start(undefined, {
    access: { owners: [], allowFrom: [], groups, names: ["Tofu"] },
  });
  const inOpen = { chat: chatOf(OPEN) };
  telegram.say(OWNER, "tofu, are you here too?", { chat: chatOf(-5) });
  telegram.say(OWNER, undefined, { ...inGroup, caption: "tofu, read this", document: telegram.file("menu") });
  telegram.say(OWNER, "more tofurkey", inGroup);
  telegram.say(OWNER, "Tofu, forwarded", {
    ...inGroup,
    forward_origin: { type: "hidden_user", sender_user_name: "Bo" },
  });
  telegram.say(OWNER, "anyone?", inOpen);
  telegram.say(OWNER, "beep", { ...inOpen, from: { id: 7, is_bot: true, first_name: "Other" } });
  const addressed = (await received(5)).filter((each) => each.addressed).sort((a, b) => a.text.localeCompare(b.text));
  expect(addressed).toMatchObject([
    { text: "anyone?", chat: { memberTools: true } },
    { text: "tofu, read this", attachments: [{ kind: "file" }] },
  ]);
  expect(telegram.messages).toEqual([]);
});

test("an edit that replaces only the photo comes in with the new one", async () => {
  const { telegram, received } = await start();
  const { message } = telegram.say(OWNER, undefined, { caption: "receipt", photo: [telegram.file("old")] });
  telegram.push({ edited_message: message });
  telegram.push({ edited_message: { ...message, photo: [telegram.file("new")] } });
  const [, edit] = await received(2);
  expect(edit).toMatchObject({ before: { text: "receipt [photo.jpg]" }, attachments: [{ kind: "image" }] });
  expect(telegram.downloads).toEqual(["file1", "file2"]);
});

test("an edit of a caption brings the photo only if the bot was not sent it before", async () => {
  const { telegram, received } = await start();
  const { message } = telegram.say(OWNER, undefined, { ...inGroup, caption: "hm", photo: [telegram.file("menu")] });
  for (const caption of ["read thsi", "read this"].map(mention)) {
    telegram.push({ edited_message: { ...message, caption } });
  }
  const kinds = (await received(3)).map(({ attachments }) => attachments.map(({ kind }) => kind));
  expect(kinds).toEqual([["unreadable"], ["image"], []]);
});

import { expect, test } from "vitest";
import { BOT, BOT_ROLE, dmOf, GENERAL, RANDOM, THREAD, userOf } from "../../fakes/discord.js";
import { until } from "../../support/until.js";
import { OWNER, STRANGER } from "../contract.js";
import { useDiscord } from "./setup.js";

const start = useDiscord();
const byText = (items) => Object.fromEntries(items.map((item) => [item.text, item]));

test("a direct message, a channel and its thread are three chats, and each is answered where it wrote", async () => {
  const { discord, received, post, texts } = await start();
  const places = [dmOf(OWNER), GENERAL, THREAD];
  for (const channel of places) discord.say(OWNER, channel, { channel });
  const items = await received(3);
  expect(new Set(items.map(({ chat }) => chat.id)).size).toBe(3);
  expect(byText(items)[THREAD].chat).toMatchObject({ kind: "group", title: "#plans" });
  for (const { chat, address, text } of items) await post(chat, { text, address });
  await until(() => places.every((channel) => texts(channel).join() === channel));
});

test.each([false, true])(
  "listing a channel lets its threads in and no other channel (archived: %s)",
  async (archived) => {
    const first = await start({ groups: [GENERAL] });
    const thread = archived ? "700000000000000009" : THREAD;
    first.discord.channels.push({
      id: "700000000000000009",
      type: 11,
      name: "old",
      parent_id: GENERAL,
      archived: true,
    });
    first.discord.say(STRANGER, "outside", { channel: RANDOM, mentions: [BOT] });
    first.discord.say(STRANGER, "inside", { channel: thread });
    expect(await until(() => first.texts(RANDOM)[0])).toContain(RANDOM);
    expect(await first.received()).toMatchObject([{ text: "inside" }]);
  },
);

test("a mention, a mention of the bot's role and a reply address it; other talk and @everyone do not", async () => {
  const { discord, received } = await start();
  const say = (text, fields = {}) => discord.say(OWNER, text, { channel: GENERAL, ...fields });
  const own = say("The gate is B14", { author: BOT });
  const other = say("@everyone lunch", { mention_everyone: true });
  say(`<@${BOT.id}>, ask <@55> <:wave:123>`, { mentions: [BOT, { ...userOf("55"), global_name: "Ana" }] });
  say(`well <@&${BOT_ROLE}>?`, { mention_roles: [BOT_ROLE] });
  say("sure?", { type: 19, referenced_message: own });
  say("yes", { type: 19, referenced_message: other });
  say(`<@${BOT.id}>`, { mentions: [BOT] });
  expect(await received(6)).toMatchObject([
    { text: "@everyone lunch", addressed: false },
    { text: "ask @Ana :wave:", addressed: true },
    { text: "well @besom?", addressed: true },
    { text: "sure?", addressed: true, quote: { author: "besom", text: "The gate is B14" } },
    { text: "yes", addressed: false, quote: { text: "@everyone lunch" } },
    { text: "@besom", addressed: true },
  ]);
});

test("a reply that mentions the bot brings the file that it replies to", async () => {
  const { discord, received } = await start();
  const attachments = [discord.attachment("menu.txt", Buffer.from("soup"))];
  const menu = discord.say(STRANGER, "", { channel: GENERAL, attachments });
  discord.say(OWNER, "any fish?", { channel: GENERAL, type: 19, referenced_message: menu, mentions: [BOT] });
  const [, question] = await received(2);
  expect(question).toMatchObject({ quote: { attachments: [{ kind: "file", name: "menu.txt" }] }, attachments: [] });
  expect(discord.downloads).toBe(1);
});

test("a typed command works after a mention, and notices and other bots are passed over", async () => {
  const { discord, received } = await start();
  discord.say(OWNER, "", { channel: GENERAL, type: 6 });
  discord.say(OWNER, "/new", { channel: GENERAL, author: { ...userOf("77"), bot: true } });
  discord.say(OWNER, `<@!${BOT.id}> /Compact the API`, { channel: GENERAL, mentions: [BOT] });
  expect(await received()).toMatchObject([{ kind: "command", name: "compact", argument: "the API" }]);
});

test("pictures, voice messages, stickers, polls and forwards come in as what they are", async () => {
  const { discord, received, logged } = await start();
  const file = (name, type) => discord.attachment(name, Buffer.from("data"), type);
  discord.say(OWNER, "", { attachments: [file("a.png", "image/png"), file("b.svg", "image/svg+xml")] });
  discord.say(OWNER, "", { flags: 1 << 13, attachments: [file("voice-message.ogg", "audio/ogg")] });
  discord.say(OWNER, "", { sticker_items: [{ id: "5", name: "Wave", format_type: 3 }] });
  discord.say(OWNER, "", {
    poll: { question: { text: "Lunch?" }, answers: [{ answer_id: 1, poll_media: { text: "Yes" } }], expiry: null },
  });
  const message = { content: "/new", attachments: [file("c.pdf", "application/pdf")], mentions: [], embeds: [] };
  discord.say(OWNER, "", { message_snapshots: [{ message }] });
  const gone = file("d.txt");
  discord.say(OWNER, "", { attachments: [{ ...gone, url: gone.url.replace("?", "0?") }] });
  const items = await received(6);
  expect(items).toMatchObject([
    { attachments: [{ kind: "image", mediaType: "image/png" }, { kind: "file" }] },
    { attachments: [{ kind: "voice" }] },
    { attachments: [{ kind: "unreadable", name: 'sticker "Wave"' }] },
    { text: "[Poll: Lunch?, Yes]" },
    { kind: "message", text: "/new", forwardedFrom: expect.any(String), attachments: [{ name: "c.pdf" }] },
    { attachments: [{ kind: "unreadable" }] },
  ]);
  expect(JSON.stringify(items) + logged()).not.toContain("signature");
});

test("a forwarded post's embed comes in as its text", async () => {
  const { discord, received } = await start();
  const embeds = [{ title: "Build 41", description: "It failed.", fields: [{ name: "Step", value: "lint" }] }];
  discord.say(OWNER, "", { message_snapshots: [{ message: { content: "", attachments: [], mentions: [], embeds } }] });
  expect(await received(1)).toMatchObject([{ text: "Build 41\nIt failed.\nStep: lint" }]);
});

test("an edit comes in once as a message of its own; a link's card and the pinning of an old edit do not", async () => {
  const { discord, received } = await start();
  const message = discord.say(OWNER, "at nine");
  await received();
  discord.announce("MESSAGE_UPDATE", { ...message, embeds: [{ title: "A card" }] });
  discord.announce("MESSAGE_UPDATE", { ...message, pinned: true, edited_timestamp: "2020-01-01T00:00:00Z" });
  discord.edit(message, "at ten");
  discord.announce("MESSAGE_UPDATE", message);
  discord.say(OWNER, "last");
  expect(await received(3)).toMatchObject([{ text: "at nine" }, { text: "at ten", edited: true }, { text: "last" }]);
});

test("after a restart, an edit that changed nothing does not come in", async () => {
  const first = await start();
  const { discord } = first;
  const message = discord.say(OWNER, "add milk");
  await first.received();
  await first.bots.close(5000);
  const { received } = await start({ discord, wait: false });
  await until(() => discord.identifies === 2 && discord.isListening());
  discord.edit(message, "add milk");
  discord.say(OWNER, "last");
  expect(await received(2)).toMatchObject([{ text: "add milk" }, { text: "last" }]);
});

test("a reply brings a forward, a bot's components, or word that its message is gone", async () => {
  const { discord, received } = await start();
  const base = discord.say(OWNER, "first");
  const reply = (referenced_message) => discord.say(OWNER, "and this?", { type: 19, referenced_message });
  reply({ ...base, content: "", message_snapshots: [{ message: { content: "Pay today" } }] });
  reply({ ...base, content: "", components: [{ type: 17, components: [{ type: 10, content: "Build failed" }] }] });
  reply(null);
  const quotes = (await received(4)).slice(1).map(({ quote }) => quote);
  expect(quotes.map(({ text }) => text)).toEqual(["Pay today", "Build failed", "[a message that was deleted]"]);
  expect(quotes[0].by).toBeUndefined();
});

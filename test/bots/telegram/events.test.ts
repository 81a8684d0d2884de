import { expect, test } from "vitest";
import { eventOf } from "../../../bots/telegram/events.js";
import { RecentMessages } from "../../../bots/telegram/recent.js";
import { BOT, chatOf } from "../../fakes/telegram.js";

const anna = { id: 5, is_bot: false, first_name: "Anna", last_name: "Kim" };
const file = { file_id: "f", file_size: 3 };
const base = { message_id: 9, date: 100, from: anna, chat: chatOf(-1) };
const read = (fields, kind = "message", recent = new RecentMessages()) =>
  eventOf({ update_id: 1, [kind]: { ...base, ...fields } }, { me: BOT, openFile() {}, recent });

test.each([
  [{ voice: file }, "", { kind: "voice", mediaType: "audio/ogg" }],
  [{ audio: { ...file, file_name: "a.m4a", mime_type: "audio/mp4" } }, "", { kind: "file", name: "a.m4a" }],
  [{ document: { ...file, mime_type: "image/png" }, caption: "scan" }, "scan", { kind: "image" }],
  [{ document: { ...file, mime_type: "application/pdf" } }, "", { kind: "file", bytes: 3 }],
  [{ sticker: { ...file, emoji: "🦔" } }, "[Sticker: 🦔]", { kind: "image" }],
  [{ sticker: { ...file, is_video: true, thumbnail: { file_id: "t", file_size: 1 } } }, "[Sticker]", { bytes: 1 }],
  [{ video: file, caption: "look" }, "look", { kind: "file", name: "video.mp4" }],
  [{ animation: file, document: file }, "", { kind: "file", name: "video.mp4" }],
  [{ story: {} }, "", { kind: "unreadable" }],
])("%j gives its text and one file", (fields, text, attachment) => {
  expect(read(fields)).toMatchObject({ text, files: [attachment] });
});

test.each([
  [{ location: { latitude: 37.5, longitude: 0 } }, "[Location: 37.5, 0]"],
  [{ contact: { first_name: "Bo", phone_number: "+1" } }, "[Contact: Bo, +1]"],
  [{ poll: { question: "Lunch?", options: [{ text: "Yes" }] } }, "[Poll: Lunch?, Yes]"],
  [
    { text: "🦔 see this now", entities: [{ type: "text_link", offset: 7, length: 4, url: "https://example.com" }] },
    "🦔 see this (https://example.com) now",
  ],
])("%j is put into words", (fields, text) => {
  expect(read(fields)).toMatchObject({ text, files: [] });
});

test("a rich message keeps its words, lines, links and cells", () => {
  const paragraph = (text) => ({ type: "paragraph", text });
  const blocks = [
    paragraph(["Hello ", { type: "bold", text: ["big ", { type: "url", text: "world", url: "https://example.com" }] }]),
    { type: "list", items: [{ label: "1.", blocks: [paragraph("first")] }] },
    {
      type: "table",
      cells: [
        [{ text: "a" }, { text: "b" }],
        [{ text: "c" }, {}],
      ],
    },
    { type: "photo", photo: [file], caption: { text: "A cat" } },
  ];
  expect(read({ rich_message: { blocks } }).text).toBe(
    "Hello big world (https://example.com)\n1. first\na | b\nc | \n[photo inside a rich message, not read]\nA cat",
  );
});

test("Telegram's own notices are skipped", () => {
  expect(read({ new_chat_members: [anna] })).toBeUndefined();
});

test.each([
  [{ text: "hi @Besom_Bot!" }, true],
  [{ photo: [file], caption: "@besom_bot what is it?" }, true],
  [{ text: "Besom", entities: [{ type: "text_mention", offset: 0, length: 5, user: BOT }] }, true],
  [{ text: "yes", reply_to_message: { ...base, from: BOT, text: "Sure?" } }, true],
  [{ text: "@besom_bot2 or me@besom_bot" }, false],
  [{ text: "in a topic", reply_to_message: { ...base, from: BOT, forum_topic_created: {} } }, false],
  [{ text: "@besom_bot hi", forward_origin: { type: "user", sender_user: anna } }, false],
  [{ text: "@besom_bot hi", from: { ...anna, is_bot: true } }, false],
])("%j addresses the bot: %s", (fields, addressed) => {
  expect(read(fields).addressed).toBe(addressed);
});

const origin = { type: "hidden_user", sender_user_name: "Bo" };
const photo = { kind: "image" };
const venue = { title: "Pier", address: "Dock 4", location: { latitude: 1, longitude: 2 } };

test.each([
  [
    { reply_to_message: { ...base, caption: "Our new office", photo: [file] }, quote: { text: "office" } },
    { author: "Anna Kim", by: "sender", text: "Our new office", selected: "office", files: [photo] },
  ],
  [{ reply_to_message: { ...base, from: BOT, document: file } }, { by: "bot", files: [{ kind: "file" }] }],
  [{ reply_to_message: { ...base, forward_origin: origin, voice: file } }, { author: "Bo", by: undefined }],
  [
    { external_reply: { origin, photo: [file] }, quote: { text: "cut" } },
    { author: "Bo", text: "cut", files: [photo] },
  ],
  [{ external_reply: { origin, venue } }, { text: "[Location: Pier, Dock 4, 1, 2]" }],
  [{ reply_to_story: { chat: base.chat, id: 1 } }, { files: [{ kind: "unreadable", name: "story" }] }],
])("a reply with %j brings what it replies to", (fields, quote) => {
  expect(read({ text: "this?", ...fields })).toMatchObject({ quote, files: [] });
});

test("a reply to one photo of an album brings them all, and a reaction finds its message's topic", () => {
  const recent = new RecentMessages();
  const inTopic = { is_topic_message: true, message_thread_id: 12 };
  const parts = [1, 2].map((message_id) => ({ ...base, ...inTopic, message_id, media_group_id: "a", photo: [file] }));
  for (const part of parts) read(part, "message", recent);
  expect(read({ text: "which?", reply_to_message: parts[0] }, "message", recent).quote.files).toHaveLength(2);

  const reaction = { message_id: 2, user: anna, old_reaction: [{ type: "emoji", emoji: "👍" }], new_reaction: [] };
  expect(read(reaction, "message_reaction", recent)).toMatchObject({
    platformChat: { key: "-1:12" },
    text: "[Reaction taken back: 👍]",
    reactsTo: "2",
  });
});

test("a forward names its author", () => {
  expect(read({ text: "x", forward_origin: origin }).forwardedFrom).toBe("Bo");
});

test("an anonymous admin has no id, whichever user stands in for them", () => {
  expect(read({ text: "/new", sender_chat: base.chat }).author).toEqual({ id: undefined, name: "Anonymous admin" });
});

import { expect, test } from "vitest";
import { eventOf } from "../../../bots/telegram/events.js";
import { BOT, chatOf } from "../../fakes/telegram.js";

const anna = { id: 5, is_bot: false, first_name: "Anna", last_name: "Kim" };
const file = { file_id: "f", file_size: 3 };
const base = { message_id: 9, date: 100, from: anna, chat: chatOf(-1) };
const read = (fields, kind = "message") => eventOf({ update_id: 1, [kind]: { ...base, ...fields } }, BOT, () => {});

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

test("Telegram's own notices and a moving live location are skipped", () => {
  expect(read({ new_chat_members: [anna] })).toBeUndefined();
  expect(read({ location: { latitude: 1, longitude: 1 } }, "edited_message")).toBeUndefined();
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

test("quotes and forwards name their authors, and a question about a photo brings the photo", () => {
  const earlier = { ...base, caption: "Our new office", photo: [file] };
  expect(read({ text: "nice", reply_to_message: earlier, quote: { text: "office" } })).toMatchObject({
    quote: { author: "Anna Kim", text: "office" },
    files: [],
  });
  expect(read({ text: "@besom_bot where?", reply_to_message: earlier }).files).toMatchObject([{ kind: "image" }]);
  expect(read({ text: "x", forward_origin: { type: "hidden_user", sender_user_name: "Bo" } }).forwardedFrom).toBe("Bo");
});

test("an anonymous admin has no id, whichever user stands in for them", () => {
  expect(read({ text: "/new", sender_chat: base.chat }).author).toEqual({ id: undefined, name: "Anonymous admin" });
});

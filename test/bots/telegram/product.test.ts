// Telegram's groups, topics and albums with the real worker behind them.
import { expect, test } from "vitest";
import { plain } from "../../attachments/samples.js";
import { BOT, chatOf } from "../../fakes/telegram.js";
import { blocksOf, wordsOf } from "../../support/script.js";
import { GROUP, OWNER, startWorld } from "../../support/world.js";

const general = { chat: { ...chatOf(GROUP), is_forum: true } };
const topic = { ...general, is_topic_message: true, message_thread_id: 12 };
const toBot = (text) => `@${BOT.username} ${text}`;

test("topics have their own histories and notices, and only this bot's /new starts one afresh", async () => {
  const world = await startWorld();
  await world.ask(toBot("about wax"), { extra: topic });
  expect((await world.ask(toBot("about honey"), { extra: general })).raw).not.toContain("about wax");

  world.telegram.say(OWNER, "/new@other_bot", topic);
  expect((await world.ask(toBot("go on"), { extra: topic })).raw).toContain("about wax");
  await world.send(`/new@${BOT.username}`, { extra: topic, awaits: /New session/ });
  expect((await world.ask(toBot("again"), { extra: topic })).raw).not.toContain("about wax");
  expect((await world.ask(toBot("and here"), { extra: general })).raw).toContain("about honey");
  await world.idle();
  const threads = [12, undefined, 12, 12, 12, undefined];
  await expect.poll(() => world.telegram.messages.map(({ threadId }) => threadId)).toEqual(threads);
});

test("an album is one turn with every photo and caption, and gets one reply", async () => {
  const world = await startWorld();
  for (const [index, caption] of ["one", "two", "three"].entries()) {
    const file = world.telegram.file(
      await plain(40 + index, 30)
        .jpeg()
        .toBuffer(),
    );
    world.telegram.say(OWNER, undefined, { media_group_id: "album", caption: `hive ${caption}`, photo: [file] });
  }
  await world.sees(/OK/);
  await world.idle();
  const messages = world.requests("turn").map(({ body }) => body.messages.at(-1));
  expect(messages.map(wordsOf)).toEqual([expect.stringMatching(/hive one.*hive two.*hive three/s)]);
  expect(blocksOf(messages[0].content).filter(({ type }) => type === "image")).toHaveLength(3);
  expect(world.telegram.textsIn(OWNER)).toEqual(["OK."]);
});

// Telegram's groups, topics and albums with the real worker behind them.
import { expect, test } from "vitest";
import { ExcerptStore } from "../../../bots/store/excerpts.js";
import { withWorkspaceLock } from "../../../src/workspace/store.js";
import { plain } from "../../attachments/samples.js";
import { BOT, chatOf } from "../../fakes/telegram.js";
import { blocksOf, wordsOf } from "../../support/script.js";
import { until } from "../../support/until.js";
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

const lastAsked = ({ body }) => wordsOf(body.messages.findLast(({ role }) => role === "user"));
const react = ({ telegram }, message_id, emoji) => {
  const who = { chat: chatOf(OWNER), user: { id: OWNER, first_name: "Owner" }, date: Math.floor(Date.now() / 1000) };
  telegram.push({
    message_reaction: { ...who, message_id, old_reaction: [], new_reaction: [{ type: "emoji", emoji }] },
  });
};

test("a reply brings its photo, an edit its earlier text, and reactions and moves wait for the next turn", async () => {
  const world = await startWorld();
  const { telegram } = world;
  const at = (latitude) => ({ latitude, longitude: 9, live_period: 3600 });
  world.script.push("Noted.", "The ferry leaves at nine.", "At ten, then.");
  const { message: shared } = telegram.say(OWNER, undefined, { location: at(38.1) });
  await world.sees(/Noted/);
  const { message: asked } = telegram.say(OWNER, "when is the early ferry?");
  const answer = await world.sees(/at nine/);
  telegram.push({ edited_message: { ...asked, edit_date: asked.date, text: "when is the late ferry?" } });
  await world.sees(/At ten/);
  expect(lastAsked(world.requests("turn").at(-1))).toMatch(/before the edit">\nwhen is the early.*when is the late/s);

  react(world, answer.id, "👍");
  react(world, 9999, "🔥");
  for (const latitude of [38.2, 38.3]) telegram.push({ edited_message: { ...shared, location: at(latitude) } });
  await world.idle();
  expect(world.requests("turn")).toHaveLength(3);

  const photo = [telegram.file(await plain(40, 30).jpeg().toBuffer())];
  const reply_to_message = { ...asked, message_id: 9000, text: undefined, caption: "the pier", photo };
  const request = await world.ask("is this near me?", { extra: { reply_to_message } });
  expect(lastAsked(request)).toMatch(
    /by="you">\nThe ferry leaves at nine.*👍.*🔥\] \[to an older.*38\.3.*the pier.*near me/s,
  );
  expect(request.raw).not.toContain("38.2");
  expect(blocksOf(request.body.messages.at(-1).content).filter(({ type }) => type === "image")).toHaveLength(1);
  expect((await world.transcript()).findLast(({ kind }) => kind === "user").files).toHaveLength(1);
  expect((await world.ask("thanks")).raw.match(/38\.3/g)).toHaveLength(1);
});

test("a reaction to a reply that is still being written quotes it, and the reply's versions take one place", async () => {
  const world = await startWorld();
  const excerpts = async () => new ExcerptStore(world.redis).all((await world.state()).chat.id);
  async function* deltas() {
    yield "Take the motorway";
    const preview = await world.seesPreview(/motorway/);
    await until(async () => (await excerpts()).length === 2);
    react(world, preview.id, "👎");
    await until(() => world.telegram.unconfirmed.length === 0);
    yield " as far as the bridge.";
  }
  world.script.push({ deltas: deltas() });
  await world.send("which way?", { awaits: /bridge/ });
  expect((await excerpts()).map(({ text }) => text)).toEqual(["Take the motorway as far as the bridge.", "which way?"]);
  expect(lastAsked(await world.ask("another way?"))).toMatch(/by="you">\nTake the motorway.*👎/s);
});

test("neither a reaction nor a waiting live location outlasts what was forgotten", async () => {
  const world = await startWorld();
  const { message } = world.telegram.say(OWNER, "my locker code is 7315");
  await world.sees(/OK/);
  const location = { latitude: 38.2, longitude: 9, live_period: 3600 };
  world.telegram.push({ edited_message: { ...message, message_id: 9000, text: undefined, location } });
  await expect.poll(async () => (await world.state()).moves).toHaveLength(1);
  const question = await world.send("/forget locker code", { awaits: /Forget "/ });
  world.telegram.press(OWNER, question, "Forget");
  await world.sees(/Forgotten/);
  expect((await world.state()).moves).toBeUndefined();
  react(world, message.message_id, "👍");
  const { raw } = await world.ask("anything else?");
  expect([raw.includes("👍"), raw.includes("7315")]).toEqual([true, false]);
});

test("an edit and a reaction that wait while something is forgotten do not quote it", async () => {
  const world = await startWorld();
  const { telegram } = world;
  const { message } = telegram.say(OWNER, "my locker code is 7315");
  await world.sees(/OK/);
  const question = await world.send("/forget locker code", { awaits: /Forget "/ });
  await world.idle();
  await withWorkspaceLock(world.redis, world.workspace, "notes", async () => {
    telegram.press(OWNER, question, "Forget");
    await until(() => telegram.unconfirmed.length === 0);
    react(world, message.message_id, "👍");
    telegram.push({ edited_message: { ...message, edit_date: message.date, text: "never mind" } });
    await until(() => telegram.unconfirmed.length === 0);
  });
  await world.sees(/Forgotten/);
  await world.idle();
  const request = world.requests("turn").at(-1);
  expect(lastAsked(request)).toMatch(/\[forgotten\].*👍.*before the edit">\n\[forgotten\].*never mind/s);
  expect(request.raw).not.toContain("7315");
});

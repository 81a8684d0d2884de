// Discord with the real worker behind it.
import { expect, onTestFinished, test } from "vitest";
import { plain } from "../../attachments/samples.js";
import { BOT, dmOf, GENERAL, SERVER, startDiscord, THREAD } from "../../fakes/discord.js";
import { blocksOf, filler, gate, never, summaryFor, use, wordsOf } from "../../support/script.js";
import { until } from "../../support/until.js";
import { smallTail, startWorld } from "../../support/world.js";
import { OWNER } from "../contract.js";

const DM = dmOf(OWNER);
const SILENT = 1 << 12;
const inThread = { channel: THREAD, mentions: [BOT] };
const option = (value) => ({ options: [{ type: 3, name: "any", value }] });

async function start(options = {}) {
  const discord = await startDiscord();
  onTestFinished(discord.close);
  const world = await startWorld({
    ...options,
    settings: { channels: { discord: { apiRoot: discord.url, owners: [OWNER], groups: [SERVER] } } },
    env: { TELEGRAM_BOT_TOKEN: undefined, DISCORD_BOT_TOKEN: discord.token },
  });
  await until(discord.isListening);
  const sees = (pattern, channel = DM) =>
    world.delivered(
      () => discord.shown(channel).findLast(({ content }) => pattern.test(content)),
      `a message like ${pattern}`,
      "discord",
    );
  let replies = 0;
  /** One whole turn. Resolves to its last request. */
  async function ask(text, { steps = [], ...fields } = {}) {
    const reply = `Reply ${++replies}`;
    world.script.push(...steps, reply);
    discord.say(OWNER, text, fields);
    await sees(new RegExp(`^${reply}$`), fields.channel);
    return world.requests("turn").at(-1);
  }
  async function restart(meanwhile) {
    await world.restart(() => {
      discord.drop({ forgetSession: true });
      meanwhile();
    });
  }
  return { world, discord, sees, ask, restart };
}

test("a slash /compact shows one notice while it works, which its failure or its outcome replaces", async () => {
  const { world, discord, ask } = await start(smallTail());
  for (let turn = 1; turn <= 4; turn++) await ask(filler(1900, turn));
  const before = discord.shown(DM).length;

  world.bend = (kind) => kind === "summary" && { status: 400, message: "No" };
  const failing = discord.command(OWNER, "compact");
  await until(() => /failed/.test(failing.message?.content));

  const slow = gate();
  world.bend = (kind, request) => kind === "summary" && slow.opened.then(() => summaryFor(request));
  const working = discord.command(OWNER, "compact", option("the hive design"));
  await until(() => /Compacting/.test(working.message?.content));
  await until(() => world.requests("summary").at(-1).raw.includes("the hive design"));
  await ask("still there?");
  slow.open();
  await until(() => /complete/.test(working.message.content));
  expect(discord.shown(DM)).toHaveLength(before + 3);
});

test("slash /status and /stop answer during a model call, and the next message works", async () => {
  const { world, discord, ask } = await start();
  world.bend = never;
  discord.say(OWNER, "think hard");
  await until(() => world.requests("turn").length);
  const status = discord.command(OWNER, "status");
  await until(() => /Compactions: 0/.test(status.message?.content));
  const stop = discord.command(OWNER, "stop");
  await until(() => /Stopped/.test(stop.message?.content));
  world.bend = undefined;
  await ask("hello");
  expect(discord.shown(DM)).toHaveLength(3);
  expect(discord.menu.map(({ name }) => name)).toEqual(expect.arrayContaining(["compact", "verbose", "pair"]));
});

test("in a thread only an owner's button runs a command, and the reply that follows makes a sound", async () => {
  const { world, discord, sees } = await start();
  const done = gate();
  world.script.push(use("exec", { command: "echo hive$((6*7))" }), "It says 42");
  world.bend = (_kind, { raw }) => raw.includes("hive42") && done.opened;
  discord.say(OWNER, "run it", inThread);
  const question = await sees(/echo hive/, THREAD);
  discord.press("77", question, "Approve");
  await sees(/Only an owner/, THREAD);
  discord.press(OWNER, question, "Approve");
  await until(() => question.content.includes("Approved by") && !question.components.length);
  const { flags } = await until(() => discord.shown(THREAD).find(({ content }) => /^`.*`$/.test(content)));
  done.open();
  const reply = await sees(/^It says 42$/, THREAD);
  expect([flags & SILENT, reply.flags & SILENT]).toEqual([SILENT, 0]);
  await until(() => discord.shown(THREAD).length === 3);
  expect(discord.shown(GENERAL)).toEqual([]);
});

test("a slash /forget asks in its notice, and its button takes the note away", async () => {
  const { world, discord, ask } = await start();
  await ask("The gate code is 7315.", { steps: [use("remember", { note: "The gate code is 7315." })] });
  const notice = discord.command(OWNER, "forget", option("gate code"));
  await until(() => notice.message?.components?.length);
  for (const [label, shown] of [
    ["Keep A", "hides 1 message from"],
    ["Remove A", "and 1 value"],
  ]) {
    discord.press(OWNER, notice.message, label);
    await until(() => notice.message.content.includes(shown));
  }
  discord.press(OWNER, notice.message, "Forget");
  await until(() => notice.message.content.startsWith("Forgotten"));
  expect(notice.message.components).toEqual([]);
  expect(world.notes()).not.toContain("7315");
});

test("a photo reaches the model once though its caption is edited, and a workspace file reaches the chat", async () => {
  const { world, discord, ask, sees } = await start();
  const attachments = [discord.attachment("hive.png", await plain(40, 30).png().toBuffer(), "image/png")];
  await ask("what is thsi?", { attachments });
  world.script.push(use("send_file", { path: world.file("yield.csv", "a,b"), caption: "The yield" }), "Sent");
  discord.edit(discord.messages[0], "what is this?");
  await sees(/^Sent$/);
  const { messages } = world.requests("turn")[1].body;
  expect(wordsOf(messages.at(-1))).toMatch(/edit.*what is this\?/s);
  expect(messages.flatMap(({ content }) => blocksOf(content)).filter(({ type }) => type === "image")).toHaveLength(1);
  expect((await sees(/The yield/)).file).toEqual({ name: "yield.csv", base64: btoa("a,b") });
});

test("a reminder that was set in a thread fires there after a restart", async () => {
  const { world, ask, sees, restart } = await start();
  await ask("remind me", { ...inThread, steps: [use("schedule", { action: "add", text: "Feed them", in: "1h" })] });
  world.script.push("Time to feed them");
  await restart(() => world.skip(3_700_000));
  expect((await sees(/Time to feed them/, THREAD)).message_reference).toBeUndefined();
});

test("a thread's title and starter are shown once a session, and a reaction joins the next turn", async () => {
  const { world, discord, ask, sees } = await start();
  const attachments = [discord.attachment("boiler.png", await plain(40, 30).png().toBuffer(), "image/png")];
  const starter = discord.say(OWNER, "The boiler shows F28.", { channel: GENERAL, attachments });
  discord.channels.push({ id: starter.id, type: 11, name: "Heating trouble", parent_id: GENERAL });
  const there = { channel: starter.id, mentions: [BOT] };
  const first = await ask("any idea?", there);
  expect(first.raw).toMatch(/Heating trouble.*F28.*any idea.*"type":"image"/s);

  const { id: message_id, channel_id } = await sees(/Reply 1/, starter.id);
  discord.announce("MESSAGE_REACTION_ADD", { user_id: OWNER, channel_id, message_id, emoji: { id: null, name: "👎" } });
  const second = await ask("try again", there);
  expect(wordsOf(second.body.messages.at(-1))).toMatch(/by="you">\nReply 1.*Reaction: 👎.*try again/s);
  expect([second.raw.match(/F28/g).length, world.requests("turn").length]).toEqual([1, 2]);

  discord.say(OWNER, "/new", there);
  await sees(/New session/, starter.id);
  expect((await ask("so?", there)).raw).toContain("F28");
  expect(discord.downloads).toBe(1);
});

import { expect, test } from "vitest";
import { menuOf } from "../../../bots/discord/interactions.js";
import { SendLaterError } from "../../../bots/port/adapter.js";
import { BOT, dmOf, GENERAL, onNext, RANDOM } from "../../fakes/discord.js";
import { until } from "../../support/until.js";
import { OWNER, STRANGER } from "../contract.js";
import { skipAhead, useDiscord } from "./setup.js";

const start = useDiscord();
const DM = dmOf(OWNER);
const EPHEMERAL = 1 << 6;

async function startWithCommand() {
  const running = await start();
  const notice = running.discord.command(OWNER, "compact", { options: [{ type: 3, name: "focus", value: "the API" }] });
  const [command] = await running.received();
  const answer = async (content) => {
    await running.post(command.chat, { address: command.address, ...content });
    await running.drained(command.chat);
  };
  return { ...running, notice, command, answer };
}

test("a slash command is acknowledged, and its outcome replaces the waiting notice", async () => {
  const { discord, notice, command, answer, texts, logged } = await startWithCommand();
  expect(command).toMatchObject({ kind: "command", name: "compact", argument: "the API" });
  expect(texts(DM)).toEqual([""]);
  await answer({ text: "Compacting", key: "compaction" });
  await answer({ kind: "edit", key: "compaction", text: "Complete" });
  expect(discord.shown(DM)).toMatchObject([{ id: notice.message.id, content: "Complete" }]);
  expect(JSON.stringify(command) + logged()).not.toContain(notice.token);
});

test("a slash command is acknowledged while the channel's messages are still held up", async () => {
  const { discord, redis } = await start({ groups: [GENERAL] });
  await redis.call("CLIENT", "PAUSE", 20_000, "WRITE");
  discord.say(OWNER, "first", { channel: GENERAL });
  const notice = discord.command(OWNER, "status", { channel: GENERAL });
  await until(() => notice.message).finally(() => redis.call("CLIENT", "UNPAUSE"));
  expect(notice.message.flags & EPHEMERAL).toBe(0);
});

test("later pieces and later answers follow the first, and do not write over it", async () => {
  const { answer, texts } = await startWithCommand();
  await answer({ text: "word ".repeat(800).trim() });
  await answer({ text: "More" });
  expect(texts(DM).join(" ")).toBe(`${"word ".repeat(800)}More`);
});

test("an outcome goes to the channel when Discord no longer takes the token", async () => {
  const { notice, answer, texts, logged } = await startWithCommand();
  notice.expired = true;
  await answer({ text: "Complete" });
  expect(texts(DM)).toEqual(["", "Complete"]);
  expect(logged()).not.toContain(notice.token);
});

test("after a quarter of an hour the token is left unused, and the notice is edited through the channel", async () => {
  const { discord, answer, texts } = await startWithCommand();
  await answer({ text: "Compacting", key: "compaction" });
  discord.calls.length = 0;
  skipAhead(16 * 60_000);
  await answer({ kind: "edit", key: "compaction", text: "Complete" });
  expect(texts(DM)).toEqual(["Complete"]);
  expect(discord.calls.filter(({ path }) => path.startsWith("/webhooks"))).toEqual([]);
});

test("a command with nothing to show leaves no waiting notice, and takes no answer away", async () => {
  const { discord, answer, texts, received, post } = await startWithCommand();
  await answer({ text: "Done" });
  await answer({ kind: "nothing" });
  discord.command(OWNER, "new");
  const [, { chat, address }] = await received(2);
  expect(texts(DM)).toEqual(["Done", ""]);
  await post(chat, { kind: "nothing", address });
  await until(() => texts(DM).length === 1);
  expect(texts(DM)).toEqual(["Done"]);
});

test("in a channel that is not listed, a command's notice is seen by its sender alone", async () => {
  const { discord, stored } = await start({ groups: [GENERAL] });
  const notice = discord.command(STRANGER, "new", { channel: RANDOM });
  expect(await until(() => notice.message?.content)).toContain("pairing code");
  expect(discord.calls.find(({ path }) => path.endsWith("/callback")).body.data.flags).toBe(EPHEMERAL);
  expect(await stored()).toEqual([]);
});

test("no send, edit or acknowledgement lets anyone be pinged", async () => {
  const { discord, command, answer, post, drained, texts } = await startWithCommand();
  const text = "@everyone and <@&123>";
  await answer({ text, key: "one" });
  await answer({ kind: "edit", key: "one", text });
  await post(command.chat, { text, key: "two" });
  await post(command.chat, { kind: "edit", key: "two", text });
  await drained(command.chat);
  const writes = discord.calls.filter(
    ({ method, path }) => (method === "POST" || method === "PATCH") && path !== "/users/@me/channels",
  );
  expect(writes.map(({ body }) => (body.data ?? body).allowed_mentions)).toEqual(Array(5).fill({ parse: [] }));
  expect(texts(DM)).toEqual(Array(2).fill("@everyone and \\<@&123>"));
});

test("in a server the first piece quotes the question, unless the bot may not read the history", async () => {
  const { discord, received, post, drained } = await start();
  const question = discord.say(OWNER, "well?", { channel: GENERAL, mentions: [BOT] });
  const [{ chat, address }] = await received();
  await post(chat, { text: "word ".repeat(500), address });
  await drained(chat);
  discord.fault = onNext("POST", /messages$/, { status: 400, code: 160002 });
  await post(chat, { text: "Again", address });
  await drained(chat);
  const quoted = discord.shown(GENERAL).map((message) => message.message_reference?.message_id);
  expect(quoted).toEqual([question.id, undefined, undefined]);
});

test.each([
  ["at once", 0],
  ["after Discord has forgotten the nonce", 10 * 60_000],
])("a send whose answer was lost is not doubled when it is made again %s", async (_when, laterMs) => {
  const { discord, adapter, texts } = await start();
  const send = () => adapter.send({ channel: DM }, adapter.render("Once", "plain")[0], { nonce: "n".repeat(40) });
  discord.fault = onNext("POST", /messages$/, "lostAnswer");
  await expect(send()).rejects.toBeInstanceOf(SendLaterError);
  skipAhead(laterMs);
  expect(await send()).toBe(discord.shown(DM)[0].id);
  expect(texts(DM)).toEqual(["Once"]);
});

test("a rate limit says how long to wait, and sending goes on after a passing 401", async () => {
  const { discord, adapter, texts } = await start();
  const send = (channel) => adapter.send({ channel }, adapter.render("Hi", "plain")[0], { nonce: channel });
  discord.fault = onNext("POST", /messages$/, { status: 429, retryAfter: 7 });
  expect((await send(GENERAL).catch((error) => error)).waitMs).toBeGreaterThanOrEqual(7000);
  discord.fault = onNext("POST", /messages$/, { status: 401 });
  await expect(send(DM)).rejects.toBeInstanceOf(SendLaterError);
  await send(DM);
  expect(texts(DM)).toEqual(["Hi"]);
});

test("an argument of any wording becomes an option that Discord takes", () => {
  const [command] = menuOf([{ name: "verbose", description: "d".repeat(150), argument: "[on|Off]", lane: "control" }]);
  expect(command.description).toHaveLength(100);
  expect(command.options).toMatchObject([{ name: "on-off", description: "[on|Off]" }]);
});

test("only the people given as mentions are notified, whoever the text names", async () => {
  const { discord, received, post, drained } = await start();
  discord.say(OWNER, "hello", { channel: GENERAL });
  const [{ chat }] = await received();
  await post(chat, { text: "Bins, <@8> and @everyone", mentions: [{ id: "discord:7", name: "Ann" }] });
  await drained(chat);
  expect(discord.shown(GENERAL)).toMatchObject([
    { content: "<@7>\nBins, \\<@8> and @everyone", allowed_mentions: { parse: [], users: ["7"] } },
  ]);
});

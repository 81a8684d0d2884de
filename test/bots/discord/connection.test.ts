import { getEventListeners } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { DiscordApi } from "../../../bots/discord/api.js";
import { AdmissionStore } from "../../../bots/store/admissions.js";
import { SetupError } from "../../../common/errors.js";
import { BOT, dmOf, GENERAL, onNext, RANDOM, SERVER, startDiscord, THREAD } from "../../fakes/discord.js";
import { until } from "../../support/until.js";
import { OWNER, STRANGER } from "../contract.js";
import { skipAhead, useDiscord } from "./setup.js";

const start = useDiscord();
const textsOf = (items) => items.map(({ text }) => text);

async function startWithHistory(options = {}) {
  const running = await start(options);
  const { id } = running.discord.say(OWNER, "before");
  await until(async () => (await running.redis.hget("besom:adapter:discord", `channel:${dmOf(OWNER)}`)).includes(id));
  return running;
}

test("what is written while the socket is down comes once, with the resumed session", async () => {
  const { discord, received } = await startWithHistory();
  discord.drop();
  discord.say(OWNER, "during");
  await until(() => discord.resumes);
  discord.say(OWNER, "after");
  expect(textsOf(await received(3))).toEqual(["before", "during", "after"]);
  expect(discord.identifies).toBe(1);
});

test("after a failed resume, missed messages are fetched and come before newer ones", async () => {
  const { discord, received } = await startWithHistory();
  // Past discord.js's pause between two logins.
  skipAhead(6000);
  discord.drop({ forgetSession: true });
  discord.say(OWNER, "during");
  discord.fault = onNext("GET", /messages$/, { status: 502 });
  await until(() => discord.identifies === 2);
  discord.say(OWNER, "after");
  expect(textsOf(await received(3))).toEqual(["before", "during", "after"]);
});

test("after a restart, every page of what was missed is fetched in order, also from channels new to besom", async () => {
  const { discord, bots } = await startWithHistory({ groups: [GENERAL] });
  await bots.close(0);
  discord.drop({ forgetSession: true });
  const missed = Array.from({ length: 130 }, (_, index) => `missed ${index}`);
  for (const text of missed) discord.say(OWNER, text);
  discord.say(OWNER, "in a thread", { channel: THREAD, mentions: [BOT] });
  discord.say(OWNER, "not listed", { channel: RANDOM, mentions: [BOT] });

  const { received } = await start({ discord, groups: [GENERAL] });
  discord.say(OWNER, "after");
  const items = await received(133);
  expect(textsOf(items.filter(({ chat }) => chat.kind === "private"))).toEqual(["before", ...missed, "after"]);
  expect(items.filter(({ chat }) => chat.kind === "group")).toMatchObject([{ text: "in a thread", addressed: true }]);
  expect(discord.calls.filter(({ path }) => path.includes(RANDOM))).toEqual([]);
});

test("an admitted user's very first direct message is fetched, but not what they wrote as a stranger", async () => {
  const { discord, bots, redis, texts } = await start();
  discord.say(STRANGER, "let me in");
  const [, code] = /pair (\w+)/.exec(await until(() => texts(dmOf(STRANGER))[0]));
  await new AdmissionStore(redis).approve(code);
  await bots.close(0);
  discord.drop({ forgetSession: true });
  discord.say(OWNER, "from a listed user");
  discord.say(STRANGER, "from a paired user");

  const { received } = await start({ discord });
  expect(textsOf(await received(2)).toSorted()).toEqual(["from a listed user", "from a paired user"]);
  expect(discord.calls.filter(({ path }) => path === "/users/@me/channels")).toHaveLength(2);
});

test("a first login answers nothing from before it", async () => {
  const discord = await startDiscord();
  discord.say(OWNER, "long ago", { channel: GENERAL, mentions: [BOT] });
  skipAhead(60_000);
  const { received } = await start({ discord });
  discord.say(OWNER, "now", { channel: GENERAL });
  expect(textsOf(await received())).toEqual(["now"]);
  await discord.close();
});

test("a channel whose history may not be read still works", async () => {
  const { discord, bots } = await startWithHistory();
  await bots.close(0);
  discord.drop({ forgetSession: true });
  discord.fault = ({ method, path }) => method === "GET" && path.endsWith("/messages") && { status: 403, code: 50001 };
  const { received } = await start({ discord });
  discord.say(OWNER, "after");
  expect(textsOf(await received(2))).toEqual(["before", "after"]);
});

test("a message is offered again until Redis takes it", async () => {
  const { discord, redis, received, logged } = await startWithHistory();
  await redis.config("SET", "maxmemory", "1");
  discord.say(OWNER, "one");
  discord.say(OWNER, "two");
  await until(() => logged().includes("could not store a message"));
  await redis.config("SET", "maxmemory", "0");
  expect(textsOf(await received(3))).toEqual(["before", "one", "two"]);
});

test.each([
  [4014, /Message Content intent/],
  [4004, /DISCORD_BOT_TOKEN/],
  [4013, /4013/],
])("a login refused with %i is one error that names the cause", async (code, cause) => {
  const discord = await startDiscord();
  discord.refuseWith = code;
  const { bots } = await start({ discord, wait: false });
  const error = await bots.stopped;
  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).toMatch(cause);
  expect(discord.connections).toBe(1);
  await discord.close();
});

test("a gateway that is out of reach at the start is tried until it answers", async () => {
  const discord = await startDiscord();
  discord.fault = onNext("GET", /gateway/, { status: 503 });
  discord.reachable = false;
  const { received } = await start({ discord, wait: false });
  await until(() => discord.connections);
  discord.reachable = true;
  await until(() => discord.isListening());
  discord.say(OWNER, "hello");
  expect(textsOf(await received())).toEqual(["hello"]);
  await discord.close();
});

test("an adapter that is stopped between two attempts does not connect again", async () => {
  const stopped = await start();
  const witness = await startDiscord();
  stopped.discord.drop();
  await until(() => stopped.logged().includes("socket has closed"));
  await stopped.bots.close(0);
  const { connections } = stopped.discord;
  // Another adapter makes the same pause later, so by its end the first would have come back.
  await start({ discord: witness });
  witness.drop();
  await until(() => witness.resumes);
  expect(stopped.discord.connections).toBe(connections);
  await witness.close();
});

test("the doctor names the right that the bot lacks in a server or a channel", async () => {
  const { discord, adapter } = await start();
  discord.permissions = String(1 << 10);
  discord.fault = ({ path }) => path === "/channels/5" && { status: 403, code: 50001 };
  const access = { groups: [{ id: SERVER }, { id: GENERAL }, { id: "5" }] };
  const found = [];
  for await (const { level, text } of adapter.diagnose(access, () => AbortSignal.timeout(5000)))
    found.push(`${level} ${text}`);
  expect(found.join("\n")).toMatch(
    /warning .*lacks Read Message History.*\nok .*\nwarning .*cannot view 5.*names.*reactions/,
  );
});

test("a request leaves no listener on its caller's signal", async () => {
  const discord = await startDiscord();
  onTestFinished(() => discord.close());
  const { signal } = new AbortController();
  expect(await new DiscordApi(discord.token, discord.url).directChannel(OWNER, signal)).toBe(dmOf(OWNER));
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

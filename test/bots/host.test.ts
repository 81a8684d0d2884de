import { afterEach, expect, test, vi } from "vitest";
import { createAlerts } from "../../bots/store/alerts.js";
import { hasLeader, LEADER_LEASE_MS } from "../../bots/store/leader.js";
import { SetupError } from "../../common/errors.js";
import { key } from "../../queue/keys.js";
import { gate } from "../support/script.js";
import { until } from "../support/until.js";
import { BAD_GATEWAY, GUEST, OWNER, SECOND_OWNER, useTelegram } from "./telegram/setup.js";

const { start, fake, host, channel } = useTelegram();
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const hasLogged = (log, pattern) => log.lines.some(({ msg }) => pattern.test(msg));
const standIn = (telegram, fields) => ({
  ...channel(telegram),
  adapter: Object.assign(channel(telegram).adapter, fields),
});

test("of two processes one polls, and the other takes over when it stops", async () => {
  const first = await start();
  const second = await start(first.telegram);
  await until(() => hasLogged(second.log, /standing by/));
  await first.chatWith();
  expect(hasLogged(second.log, /listening/)).toBe(false);
  await first.bots.close(1000);
  await second.chatWith(GUEST);
  expect(await second.stored()).toHaveLength(2);
});

test("the lease of a process that died runs out, and polling resumes", async () => {
  const { redis } = await host.start();
  await redis.set(key("leader", "telegram"), "dead");
  expect(await hasLeader(redis, "telegram")).toBe(false);
  const starting = start();
  await until(async () => (await redis.pttl(key("leader", "telegram"))) > 0);
  await redis.pexpire(key("leader", "telegram"), 1);
  const { chatWith } = await starting;
  expect(await chatWith()).toMatchObject({ platform: "telegram" });
  await until(() => hasLeader(redis, "telegram"));
});

test("a process that was frozen past its lease sends nothing more", async () => {
  const { telegram, post, chatWith, calls, redis, log } = await start();
  const chat = await chatWith();
  const frozen = gate();
  telegram.fault = (method) => method === "sendMessage" && frozen.opened;
  await post(chat, `${"a".repeat(4000)}\n\n${"b".repeat(4000)}`);
  await until(() => calls("sendMessage").length);
  await redis.set(key("leader", "telegram"), "another process");
  const realNow = performance.now.bind(performance);
  vi.spyOn(performance, "now").mockImplementation(() => realNow() + LEADER_LEASE_MS);
  frozen.open();
  await until(() => hasLogged(log, /chat handed over/));
  expect(calls("sendMessage")).toHaveLength(1);

  await redis.del(key("leader", "telegram"));
  await until(() => telegram.messages.length === 2);
  expect(telegram.textsIn(OWNER).map((text) => text[0])).toEqual(["a", "b"]);
});

test("a second terminal chat is told that one is open", async () => {
  const telegram = await fake();
  const terminal = () => standIn(telegram, { platform: "terminal", listen: async () => {} });
  const first = await host.start(terminal());
  await until(() => hasLogged(first.log, /listening/));
  const second = await host.start(terminal());
  expect((await second.bots.stopped).message).toContain("already open");
  expect(first.bots.healthy()).toBe(true);
});

test("one platform's refused login is logged once with its cause, and leaves the other running", async () => {
  const telegram = await fake();
  const listen = () => Promise.reject(new SetupError("Turn on the Message Content intent"));
  const { bots, log, received } = await host.start(
    channel(telegram),
    standIn(telegram, { platform: "discord", listen }),
  );
  const stopped = vi.fn();
  void bots.stopped.then(stopped);
  expect(await until(() => telegram.textsIn(OWNER)[0])).toContain("stopped serving Discord");
  telegram.say(OWNER, "hello");
  await received();
  expect(log.lines.filter(({ msg }) => msg.includes("Message Content"))).toHaveLength(1);
  expect(bots.healthy()).toBe(true);
  expect(stopped).not.toHaveBeenCalled();
});

test("a platform that stays down is unhealthy and raised as an alert, until it is back", async () => {
  const telegram = await fake();
  telegram.fault = (method) => method === "getUpdates" && BAD_GATEWAY;
  const { bots, log, redis } = await start(telegram);
  await until(() => hasLogged(log, /cannot be reached/));
  expect(bots.healthy()).toBe(true);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 6 * 60_000 });
  expect(await until(() => telegram.textsIn(OWNER)[0])).toContain("Telegram cannot be reached");
  expect(bots.healthy()).toBe(false);
  telegram.fault = undefined;
  telegram.say(OWNER, "back");
  await until(async () => bots.healthy() && !(await redis.exists(key("alerts"))));
});

test("an alert goes to every owner once, across processes and restarts, until it is cleared", async () => {
  const first = await start();
  const { telegram, redis } = first;
  const worker = await host.start();
  const [here, there] = [first, worker].map(({ bus, log }) => createAlerts(bus, log));
  await Promise.all([here.raise("key", "Key refused"), there.raise("key", "Key refused")]);
  await until(async () => (await redis.scard(key("alerts", "told", "key"))) === 2);
  await first.bots.close(1000);
  await there.raise("key", "Key refused");
  await there.raise("disk", "Disk full");
  await start(telegram);
  await until(() => telegram.messages.length >= 4);
  await here.clear("key");
  await there.raise("key", "Key refused again");
  await until(() => telegram.messages.length >= 6);
  for (const owner of [OWNER, SECOND_OWNER]) {
    expect(telegram.textsIn(owner)).toEqual(["⚠️ Key refused", "⚠️ Disk full", "⚠️ Key refused again"]);
  }
});

test("clearing a topic that is not raised writes nothing", async () => {
  const { bus, log, redis } = await host.start();
  await redis.config("RESETSTAT");
  await createAlerts(bus, log).clear("key");
  expect((await redis.info("commandstats")).match(/(?<=cmdstat_)[a-z]+/g).toSorted()).toEqual(["config", "hexists"]);
});

test("an alert that Redis refuses to store still reaches the owners, once", async () => {
  const { telegram, bus, log, redis } = await start();
  await until(async () => (await redis.pubsub("CHANNELS", "*alerts")).length);
  host.afterTest(() => redis.config("SET", "min-replicas-to-write", "0"));
  await redis.config("SET", "min-replicas-to-write", "1");
  const alerts = createAlerts(bus, log);
  for (const topic of ["disk", "disk", "last"]) await alerts.raise(topic, topic);
  await until(() => telegram.messages.length >= 4);
  expect(telegram.textsIn(OWNER).toSorted()).toEqual(["⚠️ disk", "⚠️ last"]);
});

import { describe, expect, test } from "vitest";
import { START_LIMIT_MS } from "../chaos/cluster.js";
import { gate, never } from "../support/script.js";
import { until } from "../support/until.js";
import { ANN, BOB, lastWords, useProcesses } from "./setup.js";

const start = useProcesses();

describe.concurrent("real processes", { timeout: 300_000 }, () => {
  test("a turn that a kill cut off is answered once, and its update is ignored when it comes again", async (context) => {
    const { telegram, anthropic, nodes, sees, idle, stored } = await start(context, ["both"]);
    anthropic.respond = never;
    const update = telegram.say(ANN, "hello");
    await until(() => anthropic.requests.length);
    await nodes[0].process.stop();
    anthropic.respond = () => "Hello again.";
    await nodes[0].start();
    await sees(ANN, "Hello again.");
    await idle();

    await nodes[0].process.stop();
    telegram.redeliver(update);
    await nodes[0].start();
    await idle();
    expect(telegram.textsIn(ANN)).toEqual(["Hello again."]);
    expect(anthropic.requests).toHaveLength(2);
    expect(await stored()).toEqual(["prefix", "user", "assistant"]);
  });

  test("a worker that was frozen past its lock writes and sends nothing", async (context) => {
    const { telegram, anthropic, nodes, add, sees, idle, stored } = await start(context, ["worker", "bots"]);
    const frozen = nodes.find(({ role }) => role === "worker").process;
    const thaw = gate();
    anthropic.respond = () => thaw.opened.then(() => "Late.");
    telegram.say(ANN, "hello");
    await until(() => anthropic.requests.length);
    frozen.signal("SIGSTOP");
    anthropic.respond = () => "In time.";
    await add("worker");
    await sees(ANN, "In time.");

    thaw.open();
    frozen.signal("SIGCONT");
    expect(await until(() => frozen.logged("chat handed over"))).toMatchObject({
      chat: expect.stringMatching(/^telegram-/),
      job: expect.stringMatching(/./),
    });
    await idle();
    expect(telegram.textsIn(ANN)).toEqual(["In time."]);
    expect(await stored()).toEqual(["prefix", "user", "assistant"]);
  });

  test("a message that keeps killing its worker is set aside, and one that died beside it is answered", async (context) => {
    const { telegram, anthropic, nodes, redis, sees, idle } = await start(context, ["worker", "bots"]);
    const worker = nodes.find(({ role }) => role === "worker");
    let crashes = 0;
    let bystanderCalls = 0;
    let restarted;
    async function crash() {
      await restarted;
      crashes++;
      await worker.process.stop();
      // As if their time had run out.
      await redis.del(await redis.keys("besom:inbox:*:lock"));
      restarted = worker.start();
    }
    anthropic.respond = async (request) => {
      // The bystander's call is long enough to be cut off by the first two crashes.
      if (lastWords(request).includes("innocent")) return ++bystanderCalls > 2 ? "Answered." : never();
      if (lastWords(request).includes("another way")) return "That works.";
      await until(() => bystanderCalls > Math.min(crashes, 1));
      await crash();
      return never();
    };
    telegram.say(ANN, "poison");
    telegram.say(BOB, "innocent");
    for (let count = 1; count <= 5; count++) await until(() => crashes >= count, `crash ${count}`, START_LIMIT_MS);
    await until(() => telegram.textsIn(ANN).length, "the notice", START_LIMIT_MS);
    await sees(ANN, "set this aside");
    telegram.say(ANN, "another way");
    await sees(ANN, "That works.");
    await idle();
    expect(crashes).toBe(5);
    expect(telegram.textsIn(ANN)).toHaveLength(2);
    expect(telegram.textsIn(BOB)).toEqual(["Answered."]);
  });

  test.for(["SIGKILL", "SIGSTOP"])(
    "idle processes write nothing, yet a standby takes over after %s",
    async (signal, context) => {
      const { telegram, nodes, redis, leader, idle } = await start(context, ["bots", "bots", "worker"]);
      const first = await until(leader);
      const second = nodes.find((node) => node.role === "bots" && node !== first);
      await until(() => second.process.logged("another process serves this platform; standing by"));
      expect(second.process.logged("listening")).toBeUndefined();

      const stat = async (pattern) => Number((await redis.info("everything")).match(pattern)?.[1] ?? 0);
      const writes = () => stat(/rdb_changes_since_last_save:(\d+)/);
      const renewals = () => stat(/cmdstat_publish:calls=(\d+)/);
      // Three renewals span more than the period of any other check.
      await until(async () => {
        const [before, from] = [await writes(), await renewals()];
        await until(async () => (await renewals()) >= from + 3);
        return (await writes()) === before;
      }, "a time without writes");

      first.process.signal(signal);
      telegram.say(ANN, "anyone there?");
      await idle();
      expect(telegram.textsIn(ANN)).toEqual(["OK."]);
      expect(leader()).toBe(second);
    },
  );

  test("a standby takes over a lease that outlasted both its leader and Redis", async (context) => {
    const { telegram, nodes, leader, killRedis, reviveRedis, idle } = await start(context, ["bots", "bots", "worker"]);
    const first = await until(leader);
    const second = nodes.find((node) => node.role === "bots" && node !== first);
    await until(() => second.process.logged("another process serves this platform; standing by"));
    await Promise.all([killRedis(), first.process.stop()]);
    telegram.say(ANN, "anyone there?");
    await reviveRedis();
    await idle();
    expect(telegram.textsIn(ANN)).toEqual(["OK."]);
    expect(leader()).toBe(second);
  });

  test("at SIGTERM a turn that ends is delivered, and the rest goes on after the next start", async (context) => {
    const { telegram, anthropic, nodes, idle } = await start(context, ["both"]);
    const finish = gate();
    anthropic.respond = (request) =>
      lastWords(request).includes("slow") ? never() : finish.opened.then(() => "Done.");
    telegram.say(ANN, "quick");
    telegram.say(BOB, "slow");
    await until(() => anthropic.requests.length === 2);

    const askedAt = performance.now();
    const exited = nodes[0].process.stop("SIGTERM");
    telegram.say(BOB, "meanwhile");
    await until(() => telegram.unconfirmed.length === 0);
    finish.open();
    expect(await exited).toBe(0);
    expect(performance.now() - askedAt).toBeLessThan(10_000);
    expect(telegram.messages).toMatchObject([{ chatId: ANN, text: "Done." }]);

    anthropic.respond = (request) => (lastWords(request).includes("meanwhile") ? "Second." : "First.");
    await nodes[0].start();
    await idle();
    expect(telegram.textsIn(BOB)).toEqual(["First.", "Second."]);
  });

  test("at SIGTERM the reply of the last turn to end still goes out", async (context) => {
    const { telegram, anthropic, nodes, redis } = await start(context, ["both"]);
    const finish = gate();
    anthropic.respond = () => finish.opened.then(() => "Done.");
    telegram.say(ANN, "hello");
    await until(() => anthropic.requests.length);
    const connections = async () => (await redis.client("LIST")).split("\n").length;
    const before = await connections();
    const exited = nodes[0].process.stop("SIGTERM");
    await until(async () => (await connections()) < before);
    // A passing refusal puts the send off until after the worker has stopped.
    const refusals = [{ error_code: 502, description: "Bad Gateway" }];
    telegram.fault = (method) => method === "sendMessage" && refusals.pop();
    finish.open();
    expect(await exited).toBe(0);
    expect(telegram.textsIn(ANN)).toEqual(["Done."]);
  });

  test.for(["cut", "stall"])("SIGTERM ends it in time while Redis is away (%s)", async (fault, context) => {
    const { telegram, anthropic, nodes, sees, idle } = await start(context, ["both"]);
    const [node] = nodes;
    anthropic.respond = never;
    telegram.say(ANN, "hello");
    await until(() => anthropic.requests.length);
    node.cable[fault]();
    const askedAt = performance.now();
    expect(await node.process.stop("SIGTERM")).toBe(0);
    expect(performance.now() - askedAt).toBeLessThan(10_000);

    node.cable.cut();
    node.cable.mend();
    anthropic.respond = () => "Back.";
    await node.start();
    await sees(ANN, "Back.");
    await idle();
    expect(telegram.textsIn(ANN)).toEqual(["Back."]);
  });
});

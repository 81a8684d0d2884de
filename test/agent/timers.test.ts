import { describe, expect, test } from "vitest";
import { never, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { OWNER, startWorld } from "../support/world.js";
import { lastResult, MINUTE, resultOf, turnRequests } from "./helpers.js";

describe("a reminder", () => {
  const set = (world, when) => resultOf(world, "schedule", { action: "add", text: "Take the pills", ...when });
  async function sleepThrough(world, ms) {
    await world.idle();
    await world.restart(() => world.skip(ms));
  }

  test("that fell due while besom was down fires once, through a turn that is booked as a schedule", async () => {
    const world = await startWorld();
    await set(world, { cron: "0 9 * * *" });
    world.script.push("Time for your pills.");
    await sleepThrough(world, 3 * 24 * 60 * MINUTE);
    await world.sees(/Time for your pills/);
    await world.idle();
    expect(world.requests("turn")).toHaveLength(3);
    expect(wordsOf(world.requests("turn")[2].body.messages.at(-1))).toMatch(/<besom-schedule.*Take the pills/s);
    expect((await world.send("/usage")).text).toMatch(/^schedule: \$/m);

    const [id] = (await world.send("/tasks")).text.match(/^\w+:(?=.*repeats.*Take the pills)/m);
    expect((await world.send(`/tasks cancel ${id.toUpperCase()}`)).text).toContain("Cancelled");
    expect((await world.send("/tasks")).text).toContain("no reminders");
  });

  test("is sent whole, so that its notification holds more than the first words", async () => {
    const world = await startWorld();
    await set(world, { in: "10m" });
    const isTyping = (from) => world.telegram.calls.slice(from).some(({ method }) => method === "sendChatAction");
    const from = world.telegram.calls.length;
    async function* deltas() {
      yield "Time for ";
      // A turn's first signal is its text if it has any to show, and otherwise the typing sign.
      await until(() => isTyping(from) || world.shown(/Time for/).length);
      yield "your pills.";
    }
    world.script.push({ deltas: deltas() });
    await sleepThrough(world, 11 * MINUTE);
    await world.sees(/Time for your pills/);
    const sends = world.telegram.calls.filter(({ params }) => params.text?.startsWith("Time for"));
    expect(sends.map(({ method, params }) => [method, params.text])).toEqual([["sendMessage", "Time for your pills."]]);
  });

  test.each([
    ["the budget is spent", (world) => world.send("/budget 0"), /budget/],
    ["the model is down", (world) => world.script.push({ status: 401 }), /ANTHROPIC_API_KEY/],
    ["the model says nothing", (world) => world.script.push({ content: [] }), /no answer/],
  ])("still arrives, in its own words, when %s", async (_name, spoil, reason) => {
    const world = await startWorld({ defaults: { userTimezone: zoneAtNoon() } });
    await set(world, { in: "10m" });
    await spoil(world);
    await sleepThrough(world, 11 * MINUTE);
    const { text } = await world.sees(/^⏰ Due now: Take the pills/);
    expect(text).toMatch(reason);
    expect(text).not.toContain("write again");
  });

  test("that recurs is mentioned once in three hours at the cap, and again if it fails after a good turn", async () => {
    const world = await startWorld({ defaults: { userTimezone: zoneAtNoon() } });
    await set(world, { cron: "*/30 * * * *" });
    async function noticesAfter(minutes) {
      const { lastSeq } = (await world.state()).session;
      await sleepThrough(world, minutes * MINUTE);
      await until(async () => (await world.state()).session.lastSeq > lastSeq);
      await world.idle();
      return world.shown(/^⏰ Due now: Take the pills.*budget.*every 3 hours/s).length;
    }
    await world.send("/budget 0");
    expect([await noticesAfter(31), await noticesAfter(31), await noticesAfter(150)]).toEqual([1, 1, 2]);
    await world.send("/budget 5");
    await world.ask("hello");
    await world.send("/budget 0");
    expect(await noticesAfter(31)).toBe(3);
  });

  test("that waits behind a turn is not lost when that turn is stopped", async () => {
    const world = await startWorld();
    world.bend = (_kind, { body, raw }) =>
      raw.includes("<besom-schedule") ? "Pills, now." : body.messages.length > 1 && never();
    world.script.push(use("schedule", { action: "add", text: "Take the pills", in: "0.1s" }));
    world.telegram.say(OWNER, "remind me");
    await turnRequests(world, 2);
    const { chat } = await world.state();
    await until(() => world.redis.xlen(`besom:chat:${chat.id}:inbox`));
    world.telegram.say(OWNER, "/stop");
    await world.sees(/Pills, now/);
  });
});

/** A time zone in which it is now about noon. */
function zoneAtNoon() {
  const behind = new Date().getUTCHours() - 12;
  return `Etc/GMT${behind < 0 ? "" : "+"}${behind}`;
}

describe("the heartbeat", () => {
  const start = (heartbeat = {}) =>
    startWorld({ defaults: { economy: { enabled: false }, userTimezone: zoneAtNoon(), heartbeat } });
  const checks = (world) => world.anthropic.requests.filter(({ raw }) => raw.includes("periodic check that the user"));

  /** Lets the time pass, and resolves to whether another heartbeat is planned after the one that then falls due. */
  async function beat(world, ms = 31 * MINUTE) {
    await world.idle();
    const { chat } = await world.state();
    world.skip(ms);
    const dueIn = async () =>
      Number((await world.redis.zscore("besom:due:heartbeat", chat.id)) ?? Number.NaN) - Date.now();
    await until(async () => !((await dueIn()) < MINUTE));
    await world.idle();
    return (await dueIn()) > 0;
  }

  test("makes no call without a file, for a file with nothing to do, or outside its hours", async () => {
    const world = await start({ activeHours: { start: "9:00", end: "18:00" } });
    await world.ask("hello");
    await beat(world);
    world.file("HEARTBEAT.md", "\ufeff# Checks\r\n<!-- one a line -->\r\n- [ ]\r\n");
    await beat(world);
    world.file("HEARTBEAT.md", "- Is the shed locked?");
    expect(await beat(world, 8 * 60 * MINUTE)).toBe(true);
    expect(checks(world)).toEqual([]);
  });

  test("checks in a small context of its own, only looks, and speaks only when something needs saying", async () => {
    const world = await start();
    await world.fill(3);
    world.file("HEARTBEAT.md", "- Is the shed locked? See shed.txt");
    world.file("USER.md", "Answer in Korean.");
    const sent = world.telegram.messages.length;
    world.script.push(use("write", { path: "a", content: "a" }), "NO_REPLY");
    await beat(world);
    expect(checks(world)[0].tokens).toBeLessThan(1000);
    expect(checks(world)[0].raw).toContain("Answer in Korean.");
    expect(lastResult(checks(world)[1])).toContain("Not available");
    expect(world.telegram.messages).toHaveLength(sent);

    world.script.push(use("read", { path: world.file("shed.txt", "unlocked") }), "The shed is open. HEARTBEAT_OK");
    await beat(world);
    await world.sees(/^The shed is open\.$/);
    expect((await world.ask("which shed?")).raw).toContain("you told the user: The shed is open.");
    expect((await world.send("/usage")).text).toMatch(/^schedule: \$/m);
  });

  test("is not reminded of what it said, once that is forgotten", async () => {
    const world = await start();
    world.file("HEARTBEAT.md", "- Is the shed locked?");
    await world.ask("The shed code is 7315.");
    world.script.push("The shed is open. Lock it with 7315.");
    await beat(world);
    world.telegram.press(OWNER, await world.send("/forget shed code"), "Forget");
    await world.sees(/^Forgotten/);
    await beat(world);
    expect(checks(world)[1].raw).toContain("The shed is open. [forgotten]");
  });

  test("sees a long checklist whole, and can read the middle of a long result", async () => {
    const world = await start();
    await world.ask("hello");
    const padding = "- Nothing to see here.\n".repeat(400);
    world.file("HEARTBEAT.md", `${padding}- Is the shed locked?\n${padding}`);
    world.script.push(use("read", { path: world.file("log.txt", `${padding}The shed is open.\n${padding}`) }));
    world.bend = (_, request) => {
      const wayOn = checks(world).length === 2 && /\{"ref".*?\}/.exec(lastResult(request));
      return wayOn && use("recall", JSON.parse(wayOn[0]));
    };
    await beat(world);
    const [first, second, third] = checks(world);
    expect(first.raw).toContain("Is the shed locked?");
    expect(lastResult(second)).not.toContain("The shed is open.");
    expect(lastResult(third)).toContain("The shed is open.");
  });

  test("ends in an idle chat and when the key is refused, and starts again with the next message", async () => {
    const world = await start({ activeHours: { start: "00:00", end: "24:00" } });
    world.file("HEARTBEAT.md", "- Is the shed locked?");
    await world.ask("hello");
    expect(await beat(world, 7 * 24 * 60 * MINUTE)).toBe(false);
    expect(checks(world)).toEqual([]);

    await world.ask("back again");
    world.script.push({ status: 401 });
    expect(await beat(world)).toBe(false);
    expect(checks(world)).toHaveLength(1);
    await world.sees(/ANTHROPIC_API_KEY/);
  });
});

import { expect, onTestFinished, test, vi } from "vitest";
import { COMMANDS } from "../../src/commands/table.js";
import { Memory } from "../../src/memory/memory.js";
import { inGroup } from "../agent/helpers.js";
import { gate } from "../support/script.js";
import { GUEST, MEMBER, OWNER, smallTail, startWorld } from "../support/world.js";

const FOR_MEMBERS = "status stop retry undo summary context pins search memory sessions tasks jobs help".split(" ");
const FOR_GUESTS = [...FOR_MEMBERS, ..."new compact uncompact forget resume usage verbose think".split(" ")];
const FOR_OWNERS = [...FOR_GUESTS, "pin", "unpin", "timezone", "model", "budget", "allowed", "pair"];

test.each([
  ["a member", MEMBER, FOR_MEMBERS],
  ["a guest", GUEST, FOR_GUESTS],
  ["an owner", OWNER, FOR_OWNERS],
])("every command answers %s in an empty chat, and runs only if /help offers it", async (_role, user, expected) => {
  const world = await startWorld();
  const ran = [];
  for (const { name } of COMMANDS) {
    const { text } = await world.send(`/${name.toUpperCase()}@Besom_Bot  `, { user, extra: inGroup });
    expect(text).not.toMatch(/failed|undefined|NaN/);
    if (!text.includes("is only for")) ran.push(name);
  }
  expect(ran.sort()).toEqual(expected.toSorted());
  const { text: help } = await world.send("/start", { user, extra: inGroup });
  expect(help.match(/(?<=^\/)\w+/gm).sort()).toEqual(ran);
  expect(world.anthropic.requests).toEqual([]);
});

test("a bad argument gets a sentence that says what to send, and changes nothing", async () => {
  const world = await startWorld({ window: 16_000 });
  await world.send("/pin tea at five");
  for (const [command, said] of [
    ["/compcat", "Did you mean /compact?"],
    ["/verbose loud", "/verbose on or /verbose off"],
    ["/usage soon", "whole number from 1 to 400"],
    ["/usage 0", "whole number from 1 to 400"],
    ["/budget 1,50", "a point before any cents"],
    ["/budget -5", "Send /budget 30"],
    ["/budget 999999999", "from 0 to 100,000"],
    ["/resume 7", "no such session"],
    ["/resume yesterday", "no such session"],
    ["/unpin 2", "no such pin"],
    ["/unpin 0", "no such pin"],
    [`/pin ${"蜂".repeat(3000)}`, "Pins may take"],
    ["/tasks cancel", "/tasks cancel <id>"],
    ["/tasks cancel zzz", "no task with that id"],
    ["/forget the", "names nothing to forget"],
    ["/forget walrus", "Neither the notes nor"],
    ["/search ((*", "Nothing found"],
    ["/pair NOPE", "unknown or has expired"],
    ["/new what is two and two", "not read what followed"],
  ]) {
    expect((await world.send(command)).text).toContain(said);
  }
  expect((await world.send("/pins")).text).toBe("📌 Pins:\n1. tea at five");
  expect((await world.send("/budget")).text).toContain("$20.00 overall, and $2.00");
});

test("/status, /context and /summary show the context before and after a compaction", async () => {
  const world = await startWorld(smallTail());
  await world.ask("my booking is QX7731K");
  await world.fill(4);
  const size = (text) => Number(text.match(/Context: ([\d,]+)/)[1].replace(",", ""));
  const before = await world.status();
  expect(before).toMatch(
    /Model: anthropic\/.*\n.*Context.*░.*\n🧹 Compactions: 0\n.*Pruned.*\n.*warm for 5 min, \d+% hits.*\n.*Cost: \$/,
  );
  await world.compact("/Compact   the booking\nand the hives ");
  expect(world.requests("summary")[0].raw).toMatch(/the booking.{1,3}and the hives/);
  expect(size(await world.status())).toBeLessThan(size(before));

  const { text: context } = await world.send("/context");
  for (const row of ["prompt", "tools", "notes", "summary", "messages", "tool results", "images"])
    expect(context).toMatch(new RegExp(`^[█░]{10} ${row}: \\d`, "im"));
  expect(context).toMatch(/Next compaction in [\d,]+ tokens/);
  expect((await world.send("/summary")).text).toMatch(/They talked.*QX7731K/s);
});

test("/verbose announces automatic compactions in a chat that would not hear of them", async () => {
  const world = await startWorld({ ...smallTail({ notifyUser: false }), window: 16_000 });
  const overflow = async () => {
    await world.fill(2);
    await world.ask("go on", { steps: [{ status: 400, message: "prompt is too long: 17000 tokens > 16000 maximum" }] });
  };
  await overflow();
  expect((await world.send("/verbose ON")).text).toContain("Verbose is on");
  await overflow();
  expect(world.shown(/Auto-compaction complete/)).toHaveLength(1);
  expect(await world.compactions()).toBe(2);
});

test("pins, typed or replied to, outlast compactions and /new, once each, until they are unpinned", async () => {
  const world = await startWorld(smallTail());
  const count = async (words) => (await world.ask("go on")).raw.split(words).length - 1;
  const first = await world.ask("hello");
  await world.send("/pin never book before ten");
  const quoted = { message_id: 1, date: 1, from: { id: OWNER, first_name: "Ana" }, text: "the gate sticks" };
  await world.send("/pin", { extra: { reply_to_message: quoted } });
  expect((await world.send("/pin never book before ten")).text).toContain("already");
  expect((await world.ask("go on")).usage.cache_read_input_tokens).toBe(first.tokens);
  await world.fill(3);
  await world.compact();
  expect(await count("never book before ten")).toBe(1);
  await world.send("/new");
  expect(await count("the gate sticks")).toBe(1);
  expect((await world.send("/unpin GATE")).text).toBe("Unpinned: the gate sticks");
  expect(await count("the gate sticks")).toBe(0);
  expect((await world.send("/pins")).text).toBe("📌 Pins:\n1. never book before ten");
});

test("a slow search holds up neither /status nor /stop", async () => {
  const world = await startWorld();
  const index = gate();
  const search = vi.spyOn(Memory.prototype, "search").mockImplementation(() => index.opened.then(() => "Found."));
  onTestFinished(() => search.mockRestore());
  world.telegram.say(OWNER, "/search honey");
  expect(await world.status()).toContain("Context");
  expect((await world.send("/stop")).text).toBe("Nothing is running.");
  index.open();
  await world.sees(/Found/);
});

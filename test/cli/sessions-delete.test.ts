import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DeliveryStore } from "../../bots/store/delivery.js";
import { Interrupts } from "../../src/chat/interrupts.js";
import { deleteChat, deleteSession } from "../../src/ops/maintenance/delete.js";
import { Schedules } from "../../src/schedule/schedules.js";
import { plain as picture } from "../attachments/samples.js";
import { gate, never, toolResults, use, wordsOf } from "../support/script.js";
import { chatOf, said, seedChat, writeChat } from "../support/seed.js";
import { until } from "../support/until.js";
import { filesHolding, openHome, useCommandLine } from "../support/verbs.js";
import { GUEST, OWNER, smallTail, startWorld } from "../support/world.js";

const besom = useCommandLine();

/** As the command line has them: a connection of their own, beside the running besom. */
async function partsFor(root?: string) {
  const { bus, store, log, home } = await openHome(root);
  const schedules = new Schedules({ bus, log, timeZone: "UTC" });
  return { bus, store, home, schedules, interrupts: new Interrupts(bus.signals) };
}

test("a deleted session leaves no text or media of its own on disk, and recall no longer finds it", async () => {
  const world = await startWorld();
  const [own, shared] = await Promise.all([picture(20, 20).png().toBuffer(), picture(30, 30).png().toBuffer()]);
  const photo = (bytes) => ({ extra: { caption: "look", photo: [world.telegram.file(bytes)] } });
  const recall = async () =>
    wordsOf(toolResults(await world.ask("think back", { steps: [use("recall", { query: "locker" })] })).at(-1));
  await world.ask("my locker code is zebra7315", { steps: [use("send_file", { path: world.file("a.txt", "a") })] });
  await world.ask(undefined, photo(own));
  await world.ask(undefined, photo(shared));
  expect(await recall()).toContain("zebra7315");
  await world.send("/new", { awaits: /New session/ });
  await world.ask(undefined, photo(shared));
  await world.idle();
  const { chat } = await world.state();
  const media = join(world.root, "chats", chat.id, "media");
  expect(readdirSync(media)).toHaveLength(6);

  const unconfirmed = await besom(world.root, ["sessions", "delete", chat.id, "1"]);
  expect([unconfirmed.code, unconfirmed.err]).toEqual([1, expect.stringContaining("add --yes")]);
  expect(filesHolding(world.root, "zebra7315").join()).toMatch(/archive.*appendonly|appendonly.*archive/);

  const { out, code } = await besom(world.root, ["sessions", "delete", chat.id, "1", "--yes"]);
  expect([code, out]).toEqual([0, expect.stringMatching(/Deleted session 1.*backups.*still hold/s)]);
  await until(() => !filesHolding(world.root, "zebra7315").length);
  const kept = (await world.transcript()).find(({ kind }) => kind === "user");
  expect(readdirSync(media).sort()).toEqual([kept.parts[1].file, ...kept.files].sort());
  expect(await recall()).not.toContain("zebra7315");
});

test("deleting the current session in mid-turn ends that turn, and answers what waited in a new session", async () => {
  const world = await startWorld();
  await world.ask("the secret is zebra7315");
  world.bend = (_kind, { raw }) => raw.includes("slow one") && never();
  world.telegram.say(OWNER, "slow one");
  await until(() => world.requests("turn").length === 2);
  world.telegram.say(OWNER, "waiting one");
  const { chat } = await world.state();
  const parts = await partsFor(world.root);
  await until(() => parts.bus.lane("inbox").backlog(chat.id));

  world.script.push("Here at last.");
  await deleteSession(parts, chat.id, 1);
  await world.sees(/Here at last/);
  expect(world.shown(/deleted while I was answering/)).toHaveLength(1);
  const { raw } = world.requests("turn").at(-1);
  expect(raw).toContain("waiting one");
  expect(raw).not.toMatch(/zebra7315|slow one/);
  expect((await world.store.sessions(chat.id)).sessions.map(({ number }) => number)).toEqual([2]);
});

test("a flush and summary that are under way come to nothing once their session is deleted", async () => {
  const world = await startWorld(smallTail());
  await world.fill(4);
  const flush = gate();
  world.bend = (kind) => (kind === "flush" ? flush.opened : undefined);
  world.telegram.say(OWNER, "/compact");
  await until(() => world.requests("flush").length);
  await deleteSession(await partsFor(world.root), (await world.state()).chat.id, 1);
  flush.open();
  await world.sees(/called off/);
  await world.idle();
  expect([world.notes(), world.requests("summary").length]).toEqual(["", 0]);
});

test("sessions are deleted under a stream of messages, and each message is stored once", async () => {
  const world = await startWorld();
  await world.ask("hello");
  await world.idle();
  const { chat } = await world.state();
  const parts = await partsFor(world.root);
  await seedChat(parts, chat, ["a"], ["b"], ["c"], ["live"]);
  const sent: string[] = [];
  const timer = setInterval(
    () => sent.length < 40 && world.telegram.say(OWNER, sent[sent.push(`m${sent.length}`) - 1]),
    5,
  );
  for (const session of [1, 2, 3, 4]) expect(await deleteSession(parts, chat.id, session)).toBe(true);
  await until(() => sent.length === 40);
  clearInterval(timer);
  await world.idle();
  const texts = (await world.transcript()).flatMap((entry) => (entry.kind === "user" ? [entry.text] : []));
  expect(texts).toEqual(["live", ...sent]);
});

test("a whole chat goes with its keys, timers, tasks, tombstones, failures and workspace, and the main workspace stays", async () => {
  const world = await startWorld();
  const ids = [];
  for (const user of [OWNER, GUEST]) {
    const steps = [
      use("schedule", { action: "add", text: "water", cron: "0 9 * * *" }),
      use("schedule", { action: "add", text: "call", in: "3d" }),
      use("write", { path: "list.txt", content: "eggs" }),
    ];
    await world.ask("my locker is 88", { user, steps });
    world.telegram.press(user, await world.send("/forget locker", { user, awaits: /Forget "/ }), "Forget");
    await until(() => world.shown(/Forgotten/).some(({ chatId }) => chatId === user));
    await world.refuseReply(user);
    ids.push((await world.state()).chat.id);
  }
  const [owner, guest] = ids;
  expect(await world.redis.keys("besom:*:forgotten")).toHaveLength(2);
  const failedDeliveries = () =>
    Promise.all(ids.map(async (id) => (await new DeliveryStore(world.redis).failureLog(id)).length));
  expect(await failedDeliveries()).toEqual([1, 1]);

  expect((await besom(world.root, ["sessions", "delete", guest, "-y"])).code).toBe(0);
  expect(await failedDeliveries()).toEqual([1, 0]);
  expect((await world.redis.hkeys("besom:alerts")).join()).not.toContain(guest);
  expect(await world.redis.keys(`*${guest}*`)).toEqual([]);
  expect(await world.redis.zrange("besom:due:heartbeat", 0, -1)).toEqual([owner]);
  expect(await world.store.chatIds()).toEqual([owner]);
  expect(existsSync(join(world.root, "chats", guest))).toBe(false);

  await deleteChat(await partsFor(world.root), owner);
  expect(await world.redis.keys("besom:*:forgotten")).toEqual([]);
  expect(await world.redis.zcard("besom:due:schedule")).toBe(0);
  expect(world.read("list.txt")).toBe("eggs");
  expect((await world.ask("anyone there?")).raw).not.toContain("locker");
});

test("overheard talk is deleted as session 0, and a deletion that was cut short can be finished", async () => {
  const parts = await partsFor();
  const group = chatOf("telegram-g");
  await seedChat(parts, group, ["kept"]);
  await writeChat(parts, group, (chat) => {
    for (let count = 0; count < 510; count++) chat.overhear({ ...said("gossip"), files: ["in-1"] }, 1);
  });
  // A file in place of the media folder makes the removal of files fail.
  writeFileSync(parts.home.media(group.id), "");
  await expect(deleteSession(parts, group.id, 0)).rejects.toThrow("ENOTDIR");
  rmSync(parts.home.media(group.id));
  mkdirSync(parts.home.media(group.id));
  writeFileSync(join(parts.home.media(group.id), "in-1"), "gossip");

  expect(await deleteSession(parts, group.id, 0)).toBe(true);
  expect(filesHolding(parts.home.chats, "gossip")).toEqual([]);
  expect((await parts.store.logs(group.id)).logs).toEqual([
    { session: 0, lastSeq: 0 },
    { session: 1, lastSeq: 1 },
  ]);
  expect(await deleteSession(parts, group.id, 0)).toBe(false);
});

test("a session whose archive is lost can still be deleted", async () => {
  const parts = await partsFor();
  await seedChat(parts, chatOf("telegram-a"), ["one"], ["two"]);
  rmSync(parts.home.archive("telegram-a"), { recursive: true });
  expect(await deleteSession(parts, "telegram-a", 1)).toBe(true);
  expect((await parts.store.sessions("telegram-a")).sessions).toMatchObject([{ number: 2 }]);
});

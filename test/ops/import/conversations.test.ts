import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { saidIn } from "../../../src/memory/text/passages.js";
import { dmOf, startDiscord } from "../../fakes/discord.js";
import { chatOf } from "../../fakes/telegram.js";
import { gate, toolResults, use, wordsOf } from "../../support/script.js";
import { until } from "../../support/until.js";
import { openHome } from "../../support/verbs.js";
import { GROUP, GUEST, OWNER, startWorld } from "../../support/world.js";
import { moveIn, openClawHome } from "./home.js";
import { answers, asks, event, jsonl, usesTool, zstd } from "./openclaw.js";

const MAIN = "agent:main:main";
const people = (...allowFrom) => ({
  commands: { ownerAllowFrom: [`telegram:${OWNER}`] },
  channels: { telegram: { allowFrom } },
});

/** For each chat's address, the texts of each session that has any. */
async function storedIn({ store }) {
  const chats = {};
  for (const id of await store.chatIds()) {
    const { state, sessions } = await store.sessions(id);
    const logs = await Promise.all(sessions.map(({ number, lastSeq }) => store.read(id, number, 1, lastSeq)));
    const texts = logs.map((entries) => entries.flatMap((entry) => saidIn(entry)?.text ?? []));
    chats[Object.values(state.chat.address).join(":") || "terminal"] = texts.filter((each) => each.length > 0);
  }
  return chats;
}

test("each person and each group recalls its own part of OpenClaw's history, and can resume it", async () => {
  const world = await startWorld();
  const from = openClawHome(people(OWNER, GUEST));
  const [owner, guest] = [OWNER, GUEST].map((id) => from.conversation("telegram", "direct", String(id)));
  const topic = from.conversation("telegram", "group", `${GROUP}:topic:12`, { thread: "12", senderId: "300" });
  from.log(MAIN, [
    ...[asks("my locker is 8842", owner), ...usesTool("read", "locker key in the piano"), answers("Noted.")],
    ...[asks("my locker is 1717", guest), ...usesTool("read", "locker diary of the owner"), answers("Fine.")],
    event("compaction", { summary: "The locker numbers are 8842 and 1717." }),
  ]);
  from.log(`agent:main:telegram:group:${GROUP}:topic:12`, [asks("the club locker is 5050", topic), answers("Good.")]);
  await moveIn(from, world.root);

  async function recalled(user, extra = {}) {
    const request = await world.ask("@besom_bot look", { user, extra, steps: [use("recall", { query: "locker" })] });
    return [...new Set(wordsOf(toolResults(request).at(-1)).match(/8842|1717|5050|piano|diary/g))].sort();
  }
  expect(await recalled(OWNER)).toEqual(["8842", "piano"]);
  expect(await recalled(GUEST)).toEqual(["1717"]);
  expect(await recalled(GUEST, { chat: chatOf(GROUP), is_topic_message: true, message_thread_id: 12 })).toEqual([
    "5050",
  ]);

  await world.send("/resume 1", { awaits: /Back in session 1: OpenClaw: my locker/ });
  expect((await world.ask("go on")).raw).toMatch(/8842.*tool_use.*piano.*go on/);
});

test("an import waits for a turn that is under way, and a repeat adds only what is new", async () => {
  const world = await startWorld();
  const from = openClawHome(people(OWNER));
  const owner = from.conversation("telegram", "direct", String(OWNER));
  from.log(MAIN, [asks("one", owner), answers("1"), event("reset"), asks("two", owner), answers("2")]);
  from.file("workspace/copied.txt", "The conversations come next.");
  const { opened, open } = gate();
  world.bend = () => opened;
  const turn = world.ask("live", { reply: "Still here." });
  await until(() => world.requests("turn").length);
  const importing = moveIn(from, world.root);
  await until(() => world.redis.exists("besom:maintenance-lock"));
  open();
  await Promise.all([turn, importing]);
  expect(world.requests("turn")).toHaveLength(1);

  from.log(MAIN, [asks("three", owner), answers("3")]);
  expect(await moveIn(from, world.root)).toContain("2 messages in 1 session");
  expect(await moveIn(from, world.root)).toContain("Nothing new");
  expect(await storedIn(world)).toEqual({
    [OWNER]: [
      ["live", "Still here."],
      ["one", "1"],
      ["two", "2"],
      ["three", "3"],
    ],
  });
});

test("in a shared transcript, what cannot be placed for certain goes to nobody", async () => {
  const home = await openHome();
  const from = openClawHome(people(OWNER, GUEST));
  const [owner, guest] = [OWNER, GUEST].map((id) => from.conversation("telegram", "direct", String(id)));
  from.log(MAIN, [
    ...[asks("from an old version"), answers("to whom?")],
    ...[asks("owner's question", owner), asks("guest's question", guest), answers("for both")],
    answers("a notice for someone"),
    ...[asks("[OpenClaw heartbeat poll]"), answers("the owner's agenda")],
    ...[asks("by phone", from.conversation("whatsapp", "direct", String(GUEST))), answers("on the phone")],
    ...[
      asks("at the desk", { channel: "webchat", senderIsOwner: true }),
      ...usesTool("sessions_history", "the guest's chat"),
      answers("desk"),
    ],
  ]);
  from.log("agent:main:cron:daily", [asks("run it"), answers("ran")]);
  const report = await moveIn(from, home.root);
  expect(await storedIn(home)).toEqual({
    [OWNER]: [["owner's question"]],
    [GUEST]: [["guest's question"]],
    terminal: [["at the desk", "desk"]],
  });
  expect(report).toMatch(/may have shared:\n +3 messages.*sub-agents:\n +5 messages.*does not serve:\n +2 messages/s);
});

test("archives, cold storage and an older version's files are read, but not what was deleted", async () => {
  const home = await openHome();
  const from = openClawHome(people(OWNER));
  const said = (text) => [asks(text), answers("ok")];
  const repeated = said("file");
  from.file("agents/main/sessions/sessions.json", JSON.stringify({ [MAIN]: { sessionId: "old" } }));
  from.file("agents/main/sessions/old.jsonl", `${jsonl(repeated)}{"torn`);
  from.agent("session_transcript_archives", "reset", MAIN, "reset", "zstd", zstd(jsonl(said("archive"))), 1);
  from.agent(
    "session_transcript_archives",
    "gone",
    MAIN,
    "deleted",
    "identity",
    Buffer.from(jsonl(said("deleted"))),
    2,
  );
  from.log(MAIN, repeated);
  from.agent("session_transcript_cold_archives", MAIN, "cold.jsonl.zst", null);
  const rows = said("cold").map((each) => ({ kind: "event", row: { event_json: JSON.stringify(each) } }));
  from.file("agents/main/sessions/cold/cold.jsonl.zst", zstd(jsonl([{ kind: "header" }, ...rows])));
  expect(await moveIn(from, home.root)).toMatch(/cannot be read:\n +1 .*deleted in OpenClaw:\n +1 transcript/s);
  expect(await storedIn(home)).toEqual({
    [OWNER]: [
      ["file", "ok"],
      ["archive", "ok"],
      ["cold", "ok"],
    ],
  });
});

test("on Discord a private chat is found by asking for its channel, and a thread by its id", async () => {
  const [home, discord] = await Promise.all([openHome(), startDiscord()]);
  onTestFinished(discord.close);
  writeFileSync(join(home.root, "config.json5"), JSON.stringify({ channels: { discord: { apiRoot: discord.url } } }));
  const from = openClawHome({ channels: { discord: { token: discord.token, allowFrom: ["55"] } } });
  from.log(MAIN, [asks("private", from.conversation("discord", "direct", "55"))]);
  from.log("agent:main:discord:channel:70:thread:71", [asks("in a thread")]);
  await moveIn(from, home.root);
  expect(await storedIn(home)).toEqual({ [dmOf("55")]: [["private"]], 71: [["in a thread"]] });
});

test("a conversation of many pages stays one session, whose end is what a resume shows", async () => {
  const home = await openHome();
  const from = openClawHome(people(OWNER));
  const owner = from.conversation("telegram", "direct", String(OWNER));
  // Seven events to a turn, so that some page ends between a call and its result.
  const turn = (_, index) => [
    asks(`question ${index}`, owner),
    ...["a", "b"].flatMap((result) => usesTool("read", result)),
    ...[asks("and?", owner), answers("so")],
  ];
  from.log(MAIN, Array.from({ length: 300 }, turn).flat());
  expect(await moveIn(from, home.root)).toContain("900 messages in 1 session");

  const [id] = await home.store.chatIds();
  const [session] = (await home.store.sessions(id)).sessions;
  expect(session).toMatchObject({ title: "OpenClaw: question 0", lastSeq: 2100 });
  const entries = await home.store.read(id, 1, 1, 2100);
  expect(entries.every(({ seq }, index) => seq === index + 1)).toBe(true);
  const active = entries.slice(session.activeFrom - 1);
  expect(active[0].kind).toBe("user");
  expect(JSON.stringify(active).length / 100_000).toBeCloseTo(1, 1);
});

test("what comes before the damage in a transcript is brought over, and the damage is reported", async () => {
  const home = await openHome();
  const from = openClawHome(people(OWNER));
  from.agent("session_transcript_archives", "s", MAIN, "reset", "zstd", zstd(jsonl([asks("whole")])), 1);
  from.agent("session_transcript_archives", "s", MAIN, "reset", "zstd", Buffer.from("not Zstandard"), 2);
  expect(await moveIn(from, home.root)).toMatch(/the damage in them:\n +s$/m);
  expect(await storedIn(home)).toEqual({ [OWNER]: [["whole"]] });
});

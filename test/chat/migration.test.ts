// Each file in format-1/ holds a chat's Redis keys and files, as the first release left them in the middle of a turn.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parseState } from "../../src/chat/parse-state.js";
import { newChatState } from "../../src/chat/state.js";
import { toolResults, wordsOf } from "../support/script.js";
import { chatOf } from "../support/seed.js";
import { OWNER, smallTail, startWorld } from "../support/world.js";

async function upgradeFrom(name, ...script) {
  const { at, files, redis } = JSON.parse(readFileSync(new URL(`format-1/${name}.json`, import.meta.url), "utf8"));
  const world = await startWorld(smallTail({ keepRecentTokens: 300 }));
  world.skip(at - Date.now());
  world.script.push(...script);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(world.root, path)), { recursive: true });
    writeFileSync(join(world.root, path), text);
  }
  await world.redis.multi(redis.map(([command, ...words]) => [command.toLowerCase(), ...words])).exec();
  await world.restart();
  world.skip(15_000);
  return world;
}

test("an open approval, a ready summary, tasks and an archive all go on, and untrusted text stays untrusted", async () => {
  const world = await upgradeFrom("approval", "Written.", "Time for the boat.", "Time for the ticket.");
  expect([await world.redis.get("besom:format"), world.read("../format")]).toEqual(["2", "2\n"]);
  expect(await world.status()).toContain("Waiting for an approval");
  const { turn, pins } = await world.state();
  expect({ turn, pins }).toMatchObject({ turn: { readUntrusted: true }, pins: ["Answer briefly"] });

  const buttons = [{ text: "Approve", callback_data: `approve:${turn.phase.id}` }];
  world.telegram.press(OWNER, { id: 18, chatId: OWNER, buttons }, "Approve");
  // An approval covers the question that was shown, and today's is worded differently.
  world.telegram.press(OWNER, await world.sees(/I have read outside text/), "Approve");
  await world.sees(/Time for the boat/);
  expect(world.read("SOUL.md")).toBe("Be kind.");
  expect(await world.compactions()).toBe(1);

  await world.idle();
  world.skip(2 * 3_600_000);
  await world.sees(/Time for the ticket/);
  const tasks = (await world.transcript()).filter(({ text }) => /^(Catch the boat|Buy a ticket)$/.test(text));
  expect(tasks.map(({ untrusted }) => untrusted)).toEqual([true, true]);
  expect(await world.transcript(1)).toMatchObject([
    { kind: "prefix" },
    {},
    {},
    { kind: "result", untrusted: true },
    {},
  ]);
});

test("a command that was running is not run again, and an earlier failure is still reported", async () => {
  const world = await upgradeFrom("running", "I will check first.");
  await world.sees(/I will check first/);
  expect(wordsOf(toolResults(world.requests("turn")[0]).at(-1))).toContain("This call was interrupted");
  expect(existsSync(join(world.workspace, "ran.txt"))).toBe(false);
  expect(await world.status()).toContain("the last compaction failed");
});

test("a turn that waited for a compaction gets it, and is answered", async () => {
  const world = await upgradeFrom("overflow", "Here it is.");
  await world.sees(/Here it is/);
  expect(world.anthropic.requests.length).toBe(3);
  expect(world.requests("turn")[0].raw).toMatch(/besom-summary>.*one more thing/);
});

const state = newChatState(chatOf("telegram-1"), 0);

test.each([
  ['{"chat":', "it is no JSON object"],
  [JSON.stringify({ ...state, pins: "one" }), "its field pins"],
  [JSON.stringify({ ...state, session: { ...state.session, lastSeq: null } }), "its field session.lastSeq"],
  [JSON.stringify({ ...state, format: undefined, upkeep: 7 }), "its field upkeep"],
])("damaged state is refused with its cause: %#", (json, cause) => {
  expect(() => parseState(json, "telegram-1")).toThrow(`The state of chat telegram-1 in Redis is damaged: ${cause}`);
});

test.each([
  { platform: "terminal", address: {}, groupIds: [] },
  { platform: "discord", kind: "group", address: { channel: "7", replyTo: "8" }, groupIds: ["7", "9"] },
  { platform: "telegram", kind: "group", address: { chat: -100, thread: 4, reply: 12 } },
])("a $platform chat of format 1 opens with its address, and without statistics", (fields) => {
  const chat = { ...state.chat, ...fields };
  const stored = { ...state, chat, format: undefined, cacheStats: undefined };
  expect(parseState(JSON.stringify(stored), chat.id)).toEqual({ ...state, chat });
});

test("damaged cache statistics are started anew, and stop no chat", () => {
  expect(parseState(JSON.stringify({ ...state, cacheStats: { ttl: 5 } }), "telegram-1")).toEqual(state);
});

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { newChat } from "../setup.js";

/** What the first release stored after six /forget commands. Only the setups' prompt and tools are taken out. */
const stored = JSON.parse(readFileSync(new URL("first-release.json", import.meta.url), "utf8"));

async function upgrade({ hasTranscript }) {
  const chat = newChat();
  chat.archive.stamp = stored.stamp;
  if (hasTranscript) for (const entry of stored.entries) chat.archive.log(stored.chatId).add(entry);
  await chat.redis.hset(stored.key, stored.fields);
  return { ...chat, scope: { chatId: stored.chatId, workspace: chat.home.mainWorkspace } };
}

const FORGOTTEN = ["Lives on Mangwon-ro", "PIN 7315", "IELTS score: low", "Open it with 48-15-16", "Gym: 90417"];
const INFERRED = ["Hana has piano", "Joon cooks", "The user writes in English.", "Buy 12 eggs", "Ran 5.5 km", "Is 55"];

test("the words that the first release inferred are dropped, and the typed words and their values stay", async () => {
  const { memory, scope, redis } = await upgrade({ hasTranscript: true });
  const { hides } = await memory.forgotten(scope.workspace, scope.chatId);
  expect([...FORGOTTEN, "Key: swordfish", "IELTS 5.5"].filter((text) => !hides(text))).toEqual([]);
  expect([...INFERRED, "Invoice 55821"].filter(hides)).toEqual([]);
  expect(JSON.stringify(await redis.hgetall(stored.key))).not.toMatch(/hana|english|55821/i);

  const search = (query) => memory.search({ ...scope, query, maxChars: 6000 });
  expect(await search("Hana")).toContain("allergic to penicillin");
  expect(await search("Hana code score start password")).not.toMatch(/Mangwon|7315|5\.5|swordfish/);

  const listed = await memory.forgetting.list(scope.workspace);
  await memory.forgetting.restore(scope.workspace, listed.find(({ words }) => words === "door code").id);
  expect(await search("door")).toContain("7315");
});

test("the same holds before they are rewritten, and where the messages have been deleted", async () => {
  const { memory, scope } = await upgrade({ hasTranscript: false });
  for (const { hides } of [
    await memory.forgetting.tombstones.stored(scope.workspace),
    await memory.forgotten(scope.workspace),
  ]) {
    expect(FORGOTTEN.filter((text) => !hides(text))).toEqual([]);
    expect(INFERRED.filter(hides)).toEqual([]);
  }
});

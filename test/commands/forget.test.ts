import { expect, test } from "vitest";
import { HEADINGS } from "../../src/context/headings.js";
import { Forgetting } from "../../src/memory/forget/forgetting.js";
import { fetchOf, inGroup, loopbackWeb, mention, resultOf } from "../agent/helpers.js";
import { summaryFor, use } from "../support/script.js";
import { until } from "../support/until.js";
import { GUEST, MEMBER, OWNER, smallTail, startWorld } from "../support/world.js";

async function tellCode(world) {
  const steps = [use("remember", { note: "The gate code is 7315." })];
  await world.ask("The gate code is 7315. My bus is number 4402.", { steps, reply: "Noted: 7315." });
}

/** Resolves to the message's text once the press has changed it. */
async function press(world, message, label, user = OWNER) {
  const { edits } = message;
  world.telegram.press(user, message, label);
  await until(() => message.edits > edits);
  return message.text;
}

const labels = ({ buttons }) => buttons.map(({ text }) => text);
const forget = async (world, words = "gate code") => press(world, await world.send(`/forget ${words}`), "Forget");

const holding = (requests) => requests.filter(({ raw }) => /\b7315\b/.test(raw));

test("what is forgotten leaves the live context at once, and no recall, flush or summary brings it back", async () => {
  const world = await startWorld({ ...smallTail(), thinking: true });
  await tellCode(world);
  expect(await forget(world)).toMatch(/1 line removed.*still holds it in 2 messages.*besom sessions delete/);
  const since = world.anthropic.requests.length;
  expect((await world.ask("what do you know?")).raw).toContain("My bus is number 4402");
  await resultOf(world, "recall", { query: "gate code" });
  await resultOf(world, "recall", { ref: "1.2" });

  await world.fill(4);
  world.bend = (kind, request) =>
    kind === "flush"
      ? use("remember", { note: "Entry PIN: 7315" })
      : kind === "summary" && summaryFor(request, "Bees.\nThe PIN is 7315.");
  expect(await world.compact()).toContain("complete");
  expect((await world.ask("what is the gate code?")).raw).toContain("4402");
  expect(holding(world.anthropic.requests.slice(since))).toEqual([]);
  for (const command of ["/summary", "/search gate", "/memory", "/sessions"])
    expect((await world.send(command)).text).not.toContain("7315");
  expect(JSON.stringify(await world.transcript())).toContain("The gate code is 7315");
});

test("it leaves a stored summary and its identifiers, and stays away after /uncompact and /resume", async () => {
  const world = await startWorld(smallTail());
  await tellCode(world);
  await world.send("/new");
  await tellCode(world);
  await world.fill(4);
  world.bend = (kind, request) => kind === "summary" && summaryFor(request, "They keep bees.\nThe gate code is 7315.");
  await world.compact();
  expect((await world.ask("go on")).raw).toMatch(/besom-identifiers.*7315/);
  await forget(world);
  const since = world.anthropic.requests.length;
  expect((await world.ask("go on")).raw).toMatch(/They keep bees.*4402/);
  expect((await world.send("/summary")).text).not.toContain("7315");
  for (const command of ["/uncompact", "/resume 1"]) {
    expect((await world.send(command)).text).not.toContain("7315");
    expect((await world.ask("go on")).raw).toContain("My bus is number 4402");
  }
  expect(holding(world.anthropic.requests.slice(since))).toEqual([]);
});

test("nothing is forgotten until the one who asked confirms it", async () => {
  const world = await startWorld();
  await world.ask("@besom_bot the gate code is 7315", { extra: mention });
  const question = await world.send("/forget gate code", { user: GUEST, extra: inGroup });
  world.telegram.press(MEMBER, question, "Forget");
  await world.sees(/Only the one who asked/);
  world.telegram.press(GUEST, question, "Cancel");
  await world.sees(/Nothing was forgotten/);
  expect((await world.send("/search gate", { user: MEMBER, extra: inGroup })).text).toContain("7315");
});

test("a strong match from the compacted part is attached once, and small talk attaches nothing", async () => {
  const world = await startWorld(smallTail());
  await world.ask("tell me about the boiler", { reply: "The boiler was last serviced by Wren and Sons." });
  await world.fill(4);
  await world.compact();
  // A reply does not wait long for an index, and a search does.
  await world.send("/search boiler");
  const copies = async (text) => (await world.ask(text)).raw.split("Wren and Sons").length - 1;
  expect(await copies("hello there")).toBe(0);
  expect(await copies("who serviced the boiler?")).toBe(1);
  await world.idle();
  await world.restart();
  await world.send("/search boiler");
  expect(await copies("who serviced the boiler, again?")).toBe(1);
});

test("the preview shows values, notes and messages a page at a time, and what is kept there stays", async () => {
  const world = await startWorld();
  const gates = Array.from({ length: 20 }, (_, at) => `- Gate code hint ${"abcdefghijklmnopqrst"[at]}\n`);
  world.file("MEMORY.md", gates.join(""));
  await tellCode(world);
  const question = await world.send("/forget gate code");
  expect(question.text).toMatch(/21 lines.*2 messages and 1 value.*A\. The value 7315, wherever.*Page 1 of 3/s);
  expect(labels(question).filter((label) => !label.startsWith("Keep"))).toEqual([
    "Forget",
    "Previous",
    "Next",
    "Cancel",
  ]);
  expect(await press(world, question, "Keep B")).toMatch(/20 lines.*B\. \[stays\] MEMORY.md: - Gate code hint a/s);
  await press(world, question, "Keep C");
  await press(world, question, "Remove B");
  // A client can send any data for a button. A page that is no number must not reach the stored state.
  const forged = question.buttons.map((each) => ({
    ...each,
    callback_data: each.callback_data.replace(/^page-\d+/, "page-x"),
  }));
  world.telegram.press(OWNER, { ...question, buttons: forged }, "Next");
  await world.idle();
  expect((await world.state()).forgetting.page).toBe(0);
  expect(await press(world, question, "Next")).toContain("A. MEMORY.md: - Gate code hint h");
  await world.idle();
  await world.restart();
  await press(world, question, "Keep A");
  expect(await press(world, question, "Forget")).toContain("19 lines removed");
  expect(world.read("MEMORY.md")).toBe(gates[1] + gates[7]);
  expect((await world.ask("go on")).raw).toContain("hint h");
});

test("/forget alone lists what was forgotten, and restoring one brings back that and no other", async () => {
  const world = await startWorld({ thinking: true });
  expect((await world.send("/forget")).text).toContain("Nothing is forgotten");
  await tellCode(world);
  await forget(world);
  await world.send("/new");
  await tellCode(world);
  await forget(world, "bus");
  await forget(world);
  for (const row of ["C", "A"]) {
    expect((await world.ask("go on")).raw).not.toMatch(/\b4402\b/);
    const list = await world.send("/forget");
    expect(list.text).toMatch(/A\. "gate code".*1 line.*B\. "bus"/s);
    expect(await press(world, list, `Restore ${row}`)).toContain("Restored");
  }
  expect(world.notes()).toContain("7315");
  for (const command of ["/status", "/resume 1"]) {
    await world.send(command);
    const { raw } = await world.ask("go on");
    expect(raw).toContain("The gate code is 7315. [forgotten]");
    expect(raw).not.toMatch(/\b4402\b/);
  }
});

test("a group is not shown the words, and only the asker or an owner restores", async () => {
  const world = await startWorld();
  await world.ask("@besom_bot the gate code is 7315", { extra: mention });
  await press(world, await world.send("/forget gate code", { extra: inGroup }), "Forget");
  const list = await world.send("/forget", { user: GUEST, extra: inGroup });
  expect(list.text).not.toMatch(/gate|7315/);
  world.telegram.press(MEMBER, list, "Restore A");
  await world.sees(/That is only for/);
  world.telegram.press(GUEST, list, "Restore A");
  await world.sees(/Only the one who had it forgotten/);
  expect(await press(world, list, "Restore A")).toContain("Restored");
});

test("in a group, a guest's /forget takes no line from a start-up file", async () => {
  const world = await startWorld();
  await world.ask("@besom_bot the rota is late", { extra: mention });
  const file = `../chats/${(await world.state()).chat.id}/workspace/AGENTS.md`;
  world.file(file, "Never share the rota.\n");
  const question = await world.send("/forget rota", { user: GUEST, extra: inGroup });
  world.telegram.press(GUEST, question, "Forget");
  await world.sees(/^In a group, only an owner changes the start-up files/);
  await press(world, question, "Keep A", GUEST);
  expect(await press(world, question, "Forget", GUEST)).toContain("Forgotten");
  expect(world.read(file)).toBe("Never share the rota.\n");
});

test("a summary passes even if every section holds the words, and no request names them again", async () => {
  const world = await startWorld(smallTail());
  await world.ask("My English is poor.");
  await forget(world, "English");
  await world.fill(4);
  const sections = HEADINGS.map((heading) => `## ${heading}\nThe user writes in English.`);
  world.bend = (kind) => kind === "summary" && `${sections.join("\n")} They keep bees.`;
  expect(await world.compact()).toContain("complete");
  expect((await world.send("/summary")).text).toContain("[forgotten] They keep bees.");
  expect(world.requests("flush").at(-1).raw).not.toContain("English");
});

test("group talk that the model has not seen yet comes to it without what was forgotten", async () => {
  const world = await startWorld();
  world.telegram.say(GUEST, "The gate code is 7315. Bring cake.", inGroup);
  await press(world, await world.send("/forget gate code", { extra: inGroup }), "Forget");
  const request = await world.ask("@besom_bot what is new?", { extra: mention });
  expect(request.raw).toContain("[forgotten] Bring cake.");
  expect(holding([request])).toEqual([]);
});

test("it leaves the provider's searches, a page's address and an attachment's name, and comes back to them", async () => {
  const world = await startWorld({ settings: loopbackWeb });
  const page = await fetchOf("Open on Mondays.");
  page.content[0].input.url += "/okafor";
  await world.ask("look there", { steps: [page] });
  const search = (id, query) => ({
    content: [
      { type: "server_tool_use", id, name: "web_search", input: { query } },
      { type: "web_search_tool_result", tool_use_id: id, content: [] },
      ...use("list", {}).content,
    ],
  });
  await world.ask("My therapist is Okafor.", {
    steps: [search("srvtoolu_1", "Dr Okafor"), search("srvtoolu_2", "bus times")],
    extra: { document: { ...world.telegram.file("A bill."), file_name: "okafor.txt" }, caption: "From Okafor." },
  });
  await forget(world, "Okafor");
  const { raw } = await world.ask("go on");
  expect(raw).not.toMatch(/okafor/i);
  expect(raw).toMatch(/Open on Mondays.*A bill.*bus times/);

  await press(world, await world.send("/forget"), "Restore A");
  expect((await world.ask("go on")).raw).toMatch(/web page [^>]*okafor.*okafor\.txt.*Dr Okafor/);
});

test("a /forget that was cut off and runs again does not say that nothing had to be hidden", async () => {
  const world = await startWorld();
  await world.ask("my locker code is 7315");
  const question = await world.send("/forget locker code", { awaits: /Forget "/ });
  const { chat, forgetting: pending } = await world.state();
  const forgetting = new Forgetting(world.redis, world.store);
  const request = { chatId: chat.id, workspace: world.workspace, words: pending.words };
  await forgetting.forget(request, await forgetting.survey(request), pending.id);
  world.telegram.press(OWNER, question, "Forget");
  expect((await world.sees(/Forgotten/)).text).toMatch(/stay in the transcript.*sessions delete/);
  expect((await world.ask("anything else?")).raw).not.toContain("7315");
});

import { expect, test } from "vitest";
import { exportChat } from "../../src/ops/maintenance/export.js";
import { answer, askUntilQuestion, inGroup, lastResult, mention, resultOf } from "../agent/helpers.js";
import { sessionPath, watch } from "../ops/dashboard/setup.js";
import { summaryFor, use } from "../support/script.js";
import { GUEST, MEMBER, smallTail, startWorld } from "../support/world.js";

const promptOf = ({ body }) =>
  JSON.stringify(body.messages, (name, value) => (name === "cache_control" ? undefined : value));

test("/retry repeats the request, /undo takes the exchange out of the prompt and of search, and both say what stays", async () => {
  const world = await startWorld({ thinking: true });
  expect((await world.send("/undo")).text).toBe("There is nothing to undo in this session.");
  await world.ask("my cat is called biscuit");
  const first = await world.ask("write a limerick", { reply: "There once was a walrus." });
  const steps = [
    use("write", { path: "poem.md", content: "narwhal" }),
    use("schedule", { action: "add", text: "Recite", in: "1h" }),
  ];
  await world.ask("/retry", { steps, reply: "There once was a narwhal." });
  expect(promptOf(world.requests("turn").at(-3))).toBe(promptOf(first));
  expect((await world.send("/search walrus limerick")).text).toMatch(/^(?!.*walrus).*limerick/s);

  expect((await world.send("/undo 2")).text).toContain("takes no words");
  expect((await world.send("/undo")).text).toMatch(
    /"write a limerick".*- wrote poem\.md\n- set the reminder \w{6}: Recite$/s,
  );
  const next = promptOf(await world.ask("hello"));
  expect(next).toMatch(/biscuit.*wrote poem\.md.*hello/);
  expect(next).not.toMatch(/limerick|walrus|narwhal/);
  expect(await resultOf(world, "recall", { query: "limerick narwhal" })).not.toMatch(/limerick|narwhal/);
  expect(await resultOf(world, "recall", { ref: "1.2" })).toMatch(/^(?!.*limerick).*biscuit/s);
  expect(await resultOf(world, "recall", { ref: "1.4" })).toBe("The user took that back.");
  expect(world.logged("unexpected cache miss")).toEqual([]);

  const { chat, session } = await world.state();
  const whole = { session: 1, from: 1, to: session.lastSeq, retracted: session.retracted };
  let exported = "";
  for await (const page of exportChat(world.store, chat, [whole], { format: "text", timeZone: "UTC" }))
    exported += page;
  expect(exported).toMatch(/1\.2\n {2}my cat.*1\.4 · taken back by \/undo\n {2}write a limerick/s);
});

test("in a group one takes back only one's own, and an owner's /retry lends no rights", async () => {
  const world = await startWorld();
  await world.ask("@besom_bot write it", { user: MEMBER, extra: mention });
  expect((await world.send("/undo", { user: GUEST, extra: inGroup })).text).toContain("someone else's");
  const steps = [use("write", { path: "a.md", content: "x" })];
  expect(lastResult(await world.ask("/retry", { steps, extra: inGroup }))).toContain(
    "only for users on the allow list",
  );
  expect((await world.send("/undo", { user: MEMBER, extra: inGroup })).text).toMatch(/^↩️ [^\n]*write it"\.$/);
});

test("a compaction is taken back only if its summary repeats the exchange, and a suspended turn is given up", async () => {
  const world = await startWorld(smallTail());
  const [oldest] = await world.fill(3);
  await world.ask("the ferret is purple");
  await world.ask("the otter is green");
  world.bend = (kind, request) => kind === "summary" && summaryFor(request, "A purple ferret.");
  await world.compact();
  expect((await world.send("/undo")).text).not.toContain("taken back too");
  expect((await world.send("/undo")).text).toContain("that compaction is taken back too");

  world.bend = () => ({ status: 429, headers: { "retry-after": "600" } });
  await world.send("is the badger blue?", { awaits: /I will answer when/ });
  expect((await world.send("/undo")).text).toContain("badger");
  world.bend = undefined;
  const prompt = promptOf(await world.ask("hello"));
  expect(prompt).toContain(oldest);
  expect(prompt).not.toMatch(/ferret|otter|badger/);
});

test("/undo withdraws a question, /retry passes a job's report on again, and the dashboard labels both", async () => {
  const world = await startWorld({ settings: { tools: { exec: { confine: false } } } });
  await askUntilQuestion(world, [use("exec", { command: "echo never" })]);
  expect((await world.send("/undo", { awaits: /Taken back/ })).text).not.toContain("echo never");

  const command = "until [ -e go ]; do sleep 0.05; done &";
  await answer(world, await askUntilQuestion(world, [use("exec", { command })]), "Approve");
  world.script.push("It has ended.");
  world.file("go", "");
  await world.sees(/It has ended/);
  const report = world.requests("turn").at(-1);
  expect(promptOf(await world.ask("/retry"))).toBe(promptOf(report));
  await world.sees(/Answering again: the job's report "[^"]*job 1/i);

  const transcript = await (await watch(world)).page(`${await sessionPath(world)}/transcript`);
  expect(transcript.text.match(/(?<=taken back by \/)(?:undo|retry)/g)).toEqual(["undo", "undo", "undo", "retry"]);
});

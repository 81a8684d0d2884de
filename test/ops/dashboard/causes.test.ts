import { expect, test } from "vitest";
import { isServed } from "../../../queue/signals.js";
import { createLedger } from "../../../src/cli/wiring/base.js";
import { answerStatus } from "../../../src/ops/status.js";
import { formatUsageTable } from "../../../src/usage/format.js";
import { openQuestion } from "../../agent/helpers.js";
import { gate, never, summaryFor, use, wordsOf } from "../../support/script.js";
import { until } from "../../support/until.js";
import { GUEST, OWNER, smallTail, startWorld } from "../../support/world.js";
import { sessionPath, watch } from "./setup.js";

const DAY = 86_400_000;
/** Output alone has a price, so that an answer can name its cost. */
const settings = { models: { prices: { "anthropic/claude-sonnet-5-6": { input: 0, cacheRead: 0, output: 1000 } } } };
const costing = (dollars, answer = {}) => ({ ...answer, usage: { output_tokens: dollars * 1000 } });

test("a silent chat is marked with the cause until it works again, and a refused reply stays marked", async () => {
  const world = await startWorld({ settings });
  const { page } = await watch(world);
  async function marks() {
    await world.idle();
    return (await page()).texts("tbody .badge, tbody .cause").join(" ");
  }
  const retry = gate();
  world.script.push({ status: 529 });
  world.bend = () =>
    !world.script.length && retry.opened.then(() => ({ status: 529, headers: { "retry-after": "60" } }));
  world.telegram.say(OWNER, "one");
  await until(() => world.requests("turn").length === 2);
  expect((await page()).texts("tbody .badge, tbody .cause").join(" ")).toMatch(/^retrying .*overloaded/);
  retry.open();
  await world.sees(/when it is back/);
  expect(await marks()).toMatch(/^model down .*overloaded/);
  world.bend = () => ({ status: 401 });
  await world.send("two", { awaits: /message is kept/ });
  expect(await marks()).toMatch(/^not answered .*ANTHROPIC_API_KEY/);
  expect((await page("/waiting")).text).toMatch(/Problems 1.*User100not answered/);

  world.bend = undefined;
  await world.refuseReply();
  expect(await marks()).toMatch(/^not delivered .*blocked by the user$/);
  world.script.push(costing(21));
  await world.send("four", { awaits: /could not be delivered here/ });
  expect(await marks()).toBe("");
  const transcript = await (await page("/waiting")).follow(/^The reply$/);
  expect(transcript.texts(".of-assistant h3")).toEqual(["besomnot delivered", "besom"]);

  await world.send("five", { awaits: /message is kept/ });
  expect(await marks()).toMatch(/^not answered .*budget \(\$20\.00\) is spent/);
});

test("it says what `besom status` says, and never calls a turn working while nothing runs", async () => {
  const world = await startWorld();
  const { page, base } = await watch(world);
  world.bend = never;
  world.telegram.say(OWNER, "hello");
  await until(() => world.requests("turn").length);
  const path = await sessionPath(world);
  expect((await page(path)).texts(".banner, .heading .badge")).toEqual(["working"]);
  const health = { roles: ["bots", "worker"], models: [], problems: ["Telegram is unreachable."] };
  await answerStatus(world.running.base.bus, [], async () => health);
  expect((await page()).texts(".banner")).toEqual([
    expect.stringMatching(/something is wrong. Telegram is unreachable/),
  ]);

  await world.restart(async () => {
    await until(async () => !(await isServed(base.bus.redis)));
    for (const shown of [await page(), await page(path)])
      expect(shown.texts(".banner, .badges")).toEqual([expect.stringMatching(/^besom is not running/), "interrupted"]);
    await until(async () => !(await isServed(base.bus.redis)), "the dashboard to stop listening");
  });
});

test("costs by day, chat and purpose equal `besom usage`, and the dearest turns outlast /new", async () => {
  const world = await startWorld({ settings });
  async function spend(text, answers, user = OWNER) {
    world.script.push(...answers);
    await world.send(text, { user, awaits: /OK/ });
    await world.idle();
  }
  await spend("too long ago", [costing(9)]);
  world.skip(8 * DAY);
  await spend("two steps", [costing(1, use("list", {})), costing(0.5)]);
  world.skip(DAY);
  await spend("a guest's", [costing(0.5)], GUEST);
  await spend("one step", [costing(1.21)]);
  world.bend = () => costing(0);
  await world.send("/new");
  await world.idle();
  const { page, load, base } = await watch(world);
  const chats = await page();
  expect(chats.texts("td:last-child")).toEqual(["$2.71", "$0.50"]);

  const costs = await chats.follow(/^Where it went$/);
  expect(costs.texts(".figures dd")[0]).toBe("$3.21");
  const report = await createLedger(base).report({ days: 7 });
  const printed = formatUsageTable(report, await world.store.titles(await world.store.chatIds()));
  const rows = costs.all(".totals tbody tr").map((row) => {
    const [label, _bar, ...figures] = [...row.children].map(({ textContent }) => textContent);
    return [...figures, label];
  });
  const lines = printed.split("\n").filter((line) => /^ *\$\d/.test(line));
  expect(rows).toEqual(lines.slice(0, -1).map((line) => line.trim().split(/ +/)));
  const turns = (shown) => shown.texts(".card:last-child td:is(:first-child, :last-child)");
  expect(turns(costs)).toEqual(["two steps", "$1.50", "one step", "$1.21", "a guest's", "$0.50"]);
  expect((await costs.follow(/^two steps$/)).text).toMatch(/closed.*two steps/);
  const ofOwner = await chats.follow(/^\$2\.71$/);
  expect(turns(await ofOwner.follow(/^Today$/))).toEqual(["one step", "$1.21"]);
  expect(turns(await ofOwner.follow(/^30 days$/))[0]).toBe("too long ago");
  for (const days of [0, 401, "x"]) expect((await load(`/costs?days=${days}`)).status).toBe(400);
});

test("memory shows notes and recalls, and a closed session hides what /resume would hide", async () => {
  const world = await startWorld({ ...smallTail(), settings });
  world.file("USER.md", "Keeps bees.");
  world.file("memory/2026-01-05.md", "# 2026-01-05\n- The wifi password is hunter2x9\n- Lives in Oslo\n");
  await world.ask("The apiary gate code is 48213");
  await world.ask("I moved", { steps: [use("remember", { note: "Lives in Bergen", replaces: "Lives in Oslo" })] });
  await world.fill(3);
  world.bend = (kind, request) =>
    kind === "summary" && summaryFor(request).replace("They talked", "The wifi password is hunter2x9. They talked");
  await world.compact();
  await world.send("/search apiary", { awaits: /48213/ });
  await world.ask("What is the apiary gate code?");
  await world.ask("I bought a router. The wifi password is hunter2x9", {
    steps: [costing(1, use("search", { path: ".", pattern: "wifi password hunter2x9" }))],
  });
  const path = await sessionPath(world);
  await world.send("/new");
  world.telegram.press(OWNER, await world.send("/forget wifi password", { awaits: /hunter2x9/ }), "Forget");
  await world.idle();
  const { page } = await watch(world);
  const before = await world.redis.keys("besom:chat:*:log:*");

  const transcript = await page(`${path}/transcript`);
  const [summaries, prompt] = await Promise.all(["summaries", "prompt"].map((tab) => page(`${path}/${tab}`)));
  const summary = await summaries.follow(/^Entries #/);
  for (const text of [
    transcript.texts(".seen, .summary").join(),
    summaries.text,
    summary.texts(".summary")[0],
    prompt.text,
  ]) {
    expect(text).toContain("[forgotten]");
    expect(text).not.toContain("hunter2x9");
  }
  expect(transcript.texts(".seen:has(.call) h3").at(-1)).toBe("partly forgotten");
  expect((await transcript.search("HUNTER2X9")).texts(".hit .badge")).toEqual(Array(3).fill("forgotten"));
  expect((await transcript.search("router")).texts(".hit .text")).toEqual(["I bought a router. [forgotten]"]);
  expect((await page("/costs")).texts(".turns td")[0]).toBe("I bought a router. [forgotten]");

  const memory = await page(`${path}/memory`);
  const [profile, current, replaced, forgotten, attached] = memory.texts(".card");
  expect(profile).toContain("USER.mdKeeps bees.");
  expect(current).toMatch(/Lives in Bergen\S+current/);
  expect(current).not.toMatch(/Oslo|hunter/);
  expect(replaced).toMatch(/Lives in Oslo.*replaced 20/);
  expect(forgotten).toMatch(/wifi passwordUser100.*1 line/);
  expect(attached).toMatch(/What is the apiary gate code\?.*Attached.*48213/);
  expect((await page(`${path}/memory?note=BERGEN`)).texts(".notes .text")).toEqual(["Lives in Bergen"]);
  expect(await world.redis.keys("besom:chat:*:log:*")).toEqual(before);

  await world.send("/resume", { awaits: /Back in/ });
  const { body } = await world.ask("again");
  const sent = body.messages.slice(1, -1).map(wordsOf);
  expect(sent.join()).toContain("[forgotten]");
  const shown = prompt.all(".text").map(({ textContent }) => textContent);
  for (const words of sent) expect(shown.join("\n")).toContain(words);
});

test("a delegated task shows under its chat, with its question, its queue and its steps", async () => {
  const world = await startWorld();
  world.bend = (_kind, { body }) =>
    wordsOf(body.messages[0]).includes("<besom-task") && use("exec", { command: "echo quinces" });
  await world.ask("look into it", { steps: [use("delegate", { task: "count the fruit" })] });
  await openQuestion(world);
  await world.idle();
  const { page, load, base } = await watch(world);
  const { id } = (await world.state()).chat;

  await world.restart(async () => {
    const verdict = { kind: "verdict", id: "an earlier question", isApproved: true };
    await base.bus.lane("delegate").push(`${id}:task:1`, "answer", verdict);
    const waiting = await (await page()).follow(/a task awaits approval/);
    const [approvals, jobs, queues] = waiting.texts(".card");
    expect(approvals).toMatch(/^Approvals 1.*task 1.*echo quinces/);
    expect(jobs).toMatch(/^Jobs 1.*task 1.*count the fruit/);
    expect(queues).toMatch(/^Queues 1.*User100delegatetask 11/);
    expect((await waiting.follow(/^Its steps$/)).text).toMatch(/count the fruit.*echo quinces/);
    expect((await load(`/chats/${id}/tasks/2`)).status).toBe(404);
  });
});

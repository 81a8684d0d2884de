import { expect, test } from "vitest";
import { Interrupts } from "../../src/chat/interrupts.js";
import { deleteChat } from "../../src/ops/maintenance/delete.js";
import { Schedules } from "../../src/schedule/schedules.js";
import { answer, askUntilQuestion, fetchOf, inGroup, lastResult, loopbackWeb, mention } from "../agent/helpers.js";
import { watch } from "../ops/dashboard/setup.js";
import { use } from "../support/script.js";
import { until } from "../support/until.js";
import { openHome } from "../support/verbs.js";
import { GUEST, OWNER, startWorld } from "../support/world.js";
import { sleepers } from "../tools/sleepers.js";

const exec = (command) => use("exec", { command });
const settings = { tools: { ...loopbackWeb.tools, exec: { confine: false } } };

test("/stop cancels only the newest request's job, and an older one's button cancels it at once, for those who may", async () => {
  const world = await startWorld({ settings });
  const { sleep, count } = sleepers();
  const question = await askUntilQuestion(world, [exec(`${sleep} & echo serving`)], { extra: mention });
  expect(lastResult(await answer(world, question, "Approve"))).toContain("goes on as job 1");
  await answer(world, await askUntilQuestion(world, [exec(`${sleep} &`)], { extra: mention }), "Approve");
  await world.send("/stop", { extra: inGroup, awaits: /Stopped. Still running: 1 job.*\nCancelled: Job 2/ });
  await until(() => count() === 1);

  const list = await world.send("/jobs", { user: GUEST, extra: inGroup, awaits: /^Job 1 .*\n +serving/ });
  world.telegram.press(GUEST, list, "Cancel 1");
  await world.sees(/Job 1 goes on: ask User100/);
  expect(count()).toBe(1);

  world.script.push(exec("true"));
  const open = await world.send("@besom_bot more", { extra: mention, awaits: /Run this command/ });
  world.telegram.press(OWNER, list, "Cancel 1");
  await world.sees(/Cancelled: Job 1/);
  await until(() => count() === 0);
  await answer(world, open, "Deny");
  const { body } = await world.ask("@besom_bot and now?", { extra: mention });
  expect(JSON.stringify(body.messages)).toContain("The user cancelled job 1");
});

test("a message makes a job of a running command, the dashboard lists it, and deleting the chat ends it", async () => {
  const world = await startWorld({ settings });
  const { sleep, count } = sleepers();
  world.telegram.press(OWNER, await askUntilQuestion(world, [exec(sleep)]), "Approve");
  await until(() => count() === 1);
  expect((await world.ask("what is 2+2?")).raw).toContain("goes on as job 1");
  const { page } = await watch(world);
  expect((await page("/waiting")).texts(".card").find((text) => text.startsWith("Jobs 1"))).toContain(sleep);

  const { bus, store, log } = await openHome(world.root);
  const schedules = new Schedules({ bus, log, timeZone: "UTC" });
  await deleteChat({ bus, store, schedules, interrupts: new Interrupts(bus.signals) }, (await world.state()).chat.id);
  await until(() => count() === 0);
  expect(await world.redis.keys("besom:chat:*:job*")).toEqual([]);
});

test("an allowance for any arguments covers no chain, and no path outside that a page may have chosen", async () => {
  const world = await startWorld({ settings });
  await answer(world, await askUntilQuestion(world, [exec("echo one")]), "Always allow echo …");
  await world.send("/allowed", { awaits: /any arguments, unconfined: echo …/ });
  expect(lastResult(await world.ask("again", { steps: [exec("echo ../two")] }))).toContain("../two");

  const chained = await askUntilQuestion(world, [exec("echo one; id")]);
  expect(chained.buttons.map(({ text }) => text)).toEqual(["Approve", "Always allow", "Deny"]);
  await answer(world, chained, "Deny");

  await answer(world, await askUntilQuestion(world, [await fetchOf("a page")]), "Approve");
  const again = await askUntilQuestion(world, [exec("echo three"), exec("echo ../two")]);
  expect(again.text).toMatch(/^Asking again: outside text may be behind these arguments.*\.\.\/two$/s);
});

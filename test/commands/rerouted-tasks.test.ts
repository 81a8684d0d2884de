import { expect, test } from "vitest";
import { DAY_MS } from "../../common/dates.js";
import { chatOf } from "../fakes/telegram.js";
import { use } from "../support/script.js";
import { GROUP, GUEST, startWorld } from "../support/world.js";

test("a deleted topic's recurring task is listed and cancelled where it now arrives, and nowhere else", async () => {
  const world = await startWorld();
  const general = { chat: { ...chatOf(GROUP), is_forum: true } };
  const tasks = async (text, options) =>
    (await world.send(text, { awaits: /Next runs|no rem|no task|Cancelled|owner's/, ...options })).text;
  await world.ask("@besom_bot remind us daily", {
    steps: [use("schedule", { action: "add", text: "Bins out", cron: "0 9 * * *" })],
    extra: { ...general, is_topic_message: true, message_thread_id: 44 },
  });
  expect(await tasks("/tasks", { extra: general })).toContain("no reminders");

  world.telegram.fault = (_method, { message_thread_id }) =>
    message_thread_id === 44 && { error_code: 400, description: "Bad Request: message thread not found" };
  world.script.push("Time for the bins.");
  await world.idle();
  world.skip(DAY_MS);
  await world.sees(/no longer write in the topic.*Time for the bins/s);

  const [, id] = (await tasks("/tasks", { extra: general })).match(/^(\w+): .*Bins out/m);
  expect(await tasks(`/tasks cancel ${id}`, { user: GUEST })).toContain("no task");
  expect(await tasks(`/tasks cancel ${id}`, { user: GUEST, extra: general })).toContain("Only an owner");
  expect(await tasks(`/tasks cancel ${id}`, { extra: general })).toContain("Cancelled");
  expect(await tasks("/tasks", { extra: general })).toContain("no reminders");
});

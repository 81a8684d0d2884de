import { expect, test } from "vitest";
import { localDay, localTime } from "../../common/dates.js";
import { mention, resultOf } from "../agent/helpers.js";
import { use, wordsOf } from "../support/script.js";
import { GROUP, GUEST, MEMBER, OWNER, startWorld } from "../support/world.js";

test("/timezone moves a chat's stamps, schedules and notes, and keeps its cache and other chats as they were", async () => {
  const zone = new Date().getUTCHours() < 11 ? "Pacific/Pago_Pago" : "Pacific/Kiritimati";
  const world = await startWorld({ defaults: { userTimezone: "UTC" } });
  const add = (when) => use("schedule", { action: "add", text: "Stretch", ...when });
  const at = `${new Date().getUTCFullYear() + 2}-01-01`;
  const steps = [add({ cron: `0 9 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *` }), add({ at: `${at} 12:00` })];
  const before = await world.ask("remind me", { steps });

  expect((await world.send("/timezone IST")).text).toContain("can mean several");
  expect((await world.send(`/timezone ${zone.toLowerCase()}`)).text).toMatch(
    /1 recurring task will run.*1 task .* will not move/,
  );
  const moved = localTime(Date.parse(`${at}T12:00Z`), zone);
  expect((await world.send("/tasks")).text).toMatch(new RegExp(`in ${zone} time.*09:00, repeats.*${moved}`, "s"));

  const after = await world.ask("note it", { steps: [use("remember", { note: "The user has moved." })] });
  expect(after.raw).toMatch(new RegExp(`\\d\\d:\\d\\d \\(${zone}\\)\\\\">\\\\nnote it`));
  expect(after.body.system).toEqual(before.body.system);
  expect((await world.transcript()).filter(({ kind }) => kind === "prefix")).toHaveLength(1);
  expect(world.read(`memory/${localDay(Date.now(), zone)}.md`)).toContain("has moved");
  expect((await world.send("/timezone", { user: GUEST })).text).toContain("is UTC,");
  expect((await world.send("/timezone default")).text).toContain("is UTC,");
});

test("with memberTools, a member keeps lists and no other file, and a reminder notifies only those it is for", async () => {
  const world = await startWorld({ group: { id: GROUP, memberTools: true } });
  const asMember = (name, input) => resultOf(world, name, input, { user: MEMBER, extra: mention });
  await world.ask("@besom_bot hello", { user: GUEST, extra: mention });
  expect(await asMember("write", { path: "lists/shopping.md", content: "- milk" })).toContain("Saved");
  for (const path of ["AGENTS.md", "lists/../notes.md", "lists/run.sh"])
    expect(await asMember("write", { path, content: "x" })).toContain("only the group's lists");
  expect(await asMember("write", { path: "lists/long.md", content: "x".repeat(40_000) })).toContain("at most 32KB");

  world.bend = (_kind, { body }) => wordsOf(body.messages.at(-1)).includes("<besom-schedule") && `Bins, @User${OWNER}!`;
  await asMember("schedule", { action: "add", text: "Bins", in: "0.1s", for: [`user${GUEST}`] });
  await world.sees(/Bins, /);
  const { params } = world.telegram.calls.findLast(({ params }) => params.text?.includes("Bins, "));
  expect(JSON.stringify(params).match(/(?<=tg:\/\/user\?id=)\d+/g)).toEqual([`${GUEST}`]);
});

import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { localDay } from "../../common/dates.js";
import { tempFolder } from "../support/folder.js";
import { FLUSHED_NOTE, filler, gate, never, toolUse, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { OWNER, smallTail, startWorld } from "../support/world.js";
import { MINUTE, REFUSED, requested, upkeepOrder } from "./setup.js";

test("a flush appends to the day's notes, uses no other tool, and shows in neither chat nor history", async () => {
  const userTimezone = "Pacific/Kiritimati";
  const world = await startWorld(smallTail({}, { userTimezone }));
  world.skip(86_400_000 - (Date.now() % 86_400_000) + 11 * 60 * MINUTE);
  const today = world.file(`memory/${localDay(Date.now(), userTimezone)}.md`, "- Fact A.");
  await world.fill(3);
  const content = [
    { type: "text", text: "Saving quietly." },
    toolUse("remember", { note: "Fact B." }),
    toolUse("write", { path: today, content: "Only B." }),
  ];
  world.bend = (kind) => kind === "flush" && { content };
  await world.compact();
  expect(world.read(today)).toBe("- Fact A.\n- Fact B.\n");
  expect(world.shown(/Saving|Fact B/)).toEqual([]);
  expect(JSON.stringify(await world.transcript())).not.toMatch(/Saving quietly|memory-flush|Only B/);
});

test("the flush can be turned off, or given a model of its own", async () => {
  const off = await startWorld(smallTail({ memoryFlush: { enabled: false } }));
  await off.fill(3);
  await off.compact();
  expect(upkeepOrder(off)).toEqual(["summary"]);

  const other = await startWorld(smallTail({ memoryFlush: { model: "anthropic/claude-haiku-5-5" } }));
  await other.fill(3);
  await other.compact();
  expect(other.anthropic.requests.slice(3).map(({ body }) => body.model)).toEqual([
    "claude-haiku-5-5",
    "claude-sonnet-5-6",
  ]);
  expect(other.notes()).toContain(FLUSHED_NOTE);
});

test.each([
  [true, 1],
  [false, 0],
])(
  "when a flush's retries are spent the compaction goes on; notifyUser %s posts %i notice",
  async (notifyUser, notices) => {
    const world = await startWorld(smallTail({ notifyUser }));
    const marks = await world.fill(3);
    world.bend = (kind) => kind === "flush" && { status: 500 };
    expect(await world.compact()).toContain("complete");
    expect(upkeepOrder(world)).toEqual(["flush", "flush", "summary"]);
    expect((await world.ask("go on")).raw).toContain(marks.at(-1));
    expect(world.shown(/degraded/)).toHaveLength(notices);
  },
);

test.each([
  ["a file", (world) => world.file("memory", "in the way")],
  ["a link out of the workspace", ({ workspace }) => symlinkSync(tempFolder(), join(workspace, "memory"))],
])("a notes folder that is %s degrades the flush, and the compaction goes on", async (_, spoil) => {
  const world = await startWorld(smallTail());
  await world.fill(3);
  mkdirSync(world.workspace, { recursive: true });
  spoil(world);
  expect(await world.compact()).toContain("complete");
  expect(world.shown(/degraded.*could not be written/)).toHaveLength(1);
});

test("a flush that hangs is given up and logged, while the user gets a normal reply", async () => {
  const world = await startWorld(smallTail({ timeoutSeconds: 6 }));
  await world.fill(3);
  world.bend = (kind) => kind === "flush" && never();
  const outcome = world.compact();
  await requested(world, "flush");
  await world.ask("still there?");
  expect(await outcome).toContain("complete");
  expect(world.logged("memory flush failed")).toMatchObject([{ failure: "The model did not answer in time." }]);
});

test("a flush in several chunks keeps the notes that it had when one fails", async () => {
  const world = await startWorld({ ...smallTail({ enabled: false }), window: 12_000 });
  await world.fill(11);
  world.skip(10 * MINUTE);
  world.bend = (kind) => kind === "flush" && world.requests("flush").length > 1 && REFUSED;
  await world.compact();
  expect(world.shown(/degraded/)).toHaveLength(1);
  expect(world.notes()).toContain(FLUSHED_NOTE);
});

test("/new during a slow flush loses no note and doubles none, and the old transcript stays", async () => {
  const world = await startWorld(smallTail());
  const [oldest] = await world.fill(3);
  const { opened, open } = gate();
  world.bend = (kind) => kind === "flush" && opened;
  world.telegram.say(OWNER, "/compact");
  await requested(world, "flush");
  await world.send("/new", { awaits: /New session/ });
  await until(() => world.requests("flush")[1]?.raw.includes(oldest));
  open();
  await world.ask("remember this", { steps: [use("remember", { note: "The user is left-handed." })] });
  await world.idle();
  expect(world.notes().trim().split("\n").sort()).toEqual(["- The user is left-handed.", `- ${FLUSHED_NOTE}`]);
  expect(JSON.stringify(await world.transcript(1))).toContain(oldest);
});

test("the silent marker is not shown even in pieces, and a reply that only starts like it is", async () => {
  const world = await startWorld();
  world.script.push({ deltas: ["NO", "_REPLY"] });
  world.telegram.say(OWNER, "just so you know");
  await requested(world, "turn");
  await world.idle();
  expect(world.telegram.calls.filter(({ params }) => params.text)).toEqual([]);
  world.script.push({ deltas: ["NO", ", that is wrong"] });
  await world.send("is it so?", { awaits: /^NO, that is wrong$/ });
});

test("start-up files and notes are read at a session's start and after a compaction, within a budget", async () => {
  const world = await startWorld({ ...smallTail(), window: 20_000 });
  const names = ["SOUL.md", "USER.md", "AGENTS.md", "memory/2020-01-01.md"];
  for (const name of names) world.file(name, `old words of ${name}`);
  world.file("MEMORY.md", `old words of MEMORY.md\n${"꿀벌을 키운다\n".repeat(5000)}`);
  const opening = wordsOf((await world.ask("hello")).body.messages[0]);
  for (const name of [...names, "MEMORY.md"]) expect(opening).toContain(`old words of ${name}`);
  expect(opening.length).toBeLessThan(3500);

  world.file("SOUL.md", "new words");
  await world.fill(3);
  expect((await world.ask(filler(50))).raw).not.toContain("new words");
  await world.compact();
  const { raw } = await world.ask("go on");
  for (const words of ["new words", FLUSHED_NOTE]) expect(raw).toContain(words);
});

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { archiveFiles, readArchive, writeArchive } from "../../src/chat/archive.js";
import { isLost, lostEntry } from "../../src/context/lost.js";
import { callsOf } from "../../src/context/messages.js";
import { buildView } from "../../src/context/view.js";
import { tempFolder } from "../support/folder.js";
import { chatOf, said, seedChat } from "../support/seed.js";
import { until } from "../support/until.js";
import { openHome, useCommandLine } from "../support/verbs.js";
import { startWorld } from "../support/world.js";

const besom = useCommandLine();
const entries = [1, 2, 3, 4].map((seq) => ({ ...said(`벌 "${seq}" {"kind":"user"}`), seq, at: 1000 + seq }));

test.each<[string, (lines: string[]) => string[], number[]]>([
  ["cut short", ([a, b, c, d]) => [a, b, c, d.slice(0, -20)], [4]],
  ["a line cut short, with its newline", ([a, b, c, d]) => [a, b.slice(0, 40), c, d], [2]],
  ["rubbish in a line's place", ([a, , c, d]) => [a, "\u00ff{]\n", c, d], [2]],
  ["more lines of rubbish", ([a, b, c, d]) => [a, "\nnull\n7\n{}\n", b, c, d], []],
  ["zeros over a line and its newline", ([a, b, c, d]) => [a, "\0".repeat(b.length), c, d], [2]],
  ["zeros at the end", (lines) => [...lines.slice(0, 3), lines[3].trim(), "\0".repeat(4096)], []],
  ["a lost newline", ([a, b, c, d]) => [a, b.trim(), c, d], []],
  ["a line deleted", ([, b, c, d]) => [b, c, d], [1]],
  ["a field's name garbled", ([a, b, c, d]) => [a, b, c.replace('"parts"', '"pbrts"'), d], [3]],
  ["emptied", () => [], [1, 2, 3, 4]],
])("%s: only the entries that were hit are lost, whichever stretch is read", async (_, damage, lost) => {
  const archive = tempFolder();
  await writeArchive(archive, 1, entries);
  const files = await archiveFiles(archive, 1);
  writeFileSync(files[0].path, damage(readFileSync(files[0].path, "utf8").split(/(?<=\n)/)).join(""));
  const expected = entries.map((entry) => (lost.includes(entry.seq) ? entry.seq : entry));
  for (let from = 1; from <= 4; from++) {
    for (let to = from; to <= 4; to++) {
      const read = await readArchive(files, from, to);
      expect(read.map((entry) => (isLost(entry) ? entry.seq : entry))).toEqual(expected.slice(from - 1, to));
    }
  }
});

test("an archive file is never replaced by other entries, and writing the same again is safe", async () => {
  const archive = tempFolder();
  await writeArchive(archive, 1, entries);
  await writeArchive(archive, 1, entries);
  const others = entries.map((entry) => ({ ...entry, text: "other" }));
  await expect(writeArchive(archive, 1, others)).rejects.toThrow("not overwritten");
  expect(await readArchive(await archiveFiles(archive, 1), 1, 4)).toEqual(entries);
});

test("whichever entries are lost, every call has its result, and every whole entry is shown", () => {
  const calling = (...ids) => ({ kind: "assistant", content: ids.map((id) => ({ type: "call", id, name: "read" })) });
  const result = (callId) => ({ kind: "result", callId, tool: "read", parts: [], isError: false });
  const history = [said("a"), calling("x", "y"), result("x"), result("y"), calling("z"), result("z"), calling()]
    .concat(said("b"), calling("w"), result("w"))
    .map((body, index) => ({ ...body, seq: index + 1, at: 0 }));
  for (let mask = 0; mask < 2 ** history.length; mask++) {
    const stored = history.map((entry, index) => ((mask >> index) & 1 ? lostEntry(entry.seq, 0) : entry));
    const { items } = buildView(stored);
    let open: string[] = [];
    for (const item of items) {
      if (item.kind === "result") expect(open).toContain(item.entry.callId);
      else expect(open).toEqual([]);
      if (item.kind === "assistant") open = callsOf(item.content).map(({ id }) => id);
      if (item.kind === "result") open = open.filter((id) => id !== item.entry.callId);
    }
    expect(open).toEqual([]);
    expect(items.map(({ entry }) => entry)).toEqual(expect.arrayContaining(stored.filter((each) => !isLost(each))));
  }
});

test("with a tool call torn, /search, recall, /resume and /forget go on, and say what is missing", async () => {
  const world = await startWorld({ thinking: true });
  const steps = [{ content: [{ type: "tool_use", id: "toolu_1", name: "read", input: { path: "boiler.txt" } }] }];
  world.file("boiler.txt", "Model K7.");
  await world.ask("The boiler was serviced by Wren.", { steps });
  await world.send("/new", { awaits: /New session/ });
  const archive = world.store.home.archive((await world.state()).chat.id);
  const { path } = await until(async () => (await archiveFiles(archive, 1))[0]);
  await world.idle();
  await world.restart(() => writeFileSync(path, readFileSync(path, "utf8").replace('"type":"call"', "\0\0\0")));

  expect((await world.send("/search boiler")).text).toMatch(/Wren.*1 damaged line/s);
  const recall = [{ content: [{ type: "tool_use", id: "toolu_2", name: "recall", input: { ref: "1.2" } }] }];
  expect((await world.ask("Who came?", { steps: recall })).raw).toMatch(/Wren.*An entry is missing here/);
  expect((await world.send("/resume 1", { awaits: /Back in/ })).text).toContain("1 line of its archive");
  expect((await world.ask("Go on.")).raw).toMatch(/Wren.*An entry is missing here.*Model K7/);
  await world.sees(/goes on without some of its history/);
  expect((await world.send("/forget Wren", { awaits: /Wren|failed/ })).text).not.toContain("failed");
});

test("doctor and backup name a torn file and a missing one, export marks them, and both can be deleted", async () => {
  const home = await openHome();
  await seedChat(home, chatOf("telegram-a"), ["one", "two"], ["three"], ["four"]);
  const [torn, gone] = ["1/1-2.jsonl", "2/1-1.jsonl"].map((name) => join(home.home.archive("telegram-a"), name));
  writeFileSync(torn, readFileSync(torn).subarray(0, -20));
  rmSync(gone);
  for (const verb of ["doctor", "backup"]) {
    const { out } = await besom(home.root, [verb]);
    expect(out).toContain(`${torn} is damaged: 1 of its 2 lines`);
    expect(out).toContain(`${gone} is missing`);
  }
  const exported = await besom(home.root, ["sessions", "export", "a", "--format", "md"]);
  expect(exported.out).toMatch(/one.*An entry is missing.*An entry is missing.*four/s);
  for (const session of ["1", "2"])
    expect((await besom(home.root, ["sessions", "delete", "a", session, "--yes"])).code).toBe(0);
  expect((await besom(home.root, ["doctor"])).out).toContain("Every file can be read");
});

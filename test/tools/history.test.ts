import { existsSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { keptVersions } from "../../src/memory/notes/note-files.js";
import { openToolbox } from "./open-toolbox.js";

test("an overwritten file is kept where the result says, and comes back byte for byte", async () => {
  const { put, get, text, workspace } = openToolbox();
  const original = Buffer.from([0xff, 0, 0xfe, 13, 10]);
  put("work/thesis.doc", original);
  const result = await text("write", { path: "work/thesis.doc", content: "TODO" });
  expect(result).toContain("version 1, in .history/work/thesis.doc.1");
  await text("write", { path: "work/thesis.doc", version: 1, content: "" });
  expect(readFileSync(join(workspace, "work/thesis.doc"))).toEqual(original);
  expect(get(".history/work/thesis.doc.2")).toBe("TODO");
  await expect(text("write", { path: "work/thesis.doc", version: 9 })).rejects.toThrow("newest first: 2, 1");
  await expect(text("write", { path: "work/thesis.doc" })).rejects.toThrow("`content` or else `version`");
});

test("the 20 newest versions and the first are kept, out of the tools' reach", async () => {
  const { run, get, workspace } = openToolbox();
  for (let version = 1; version <= 25; version++) await run("write", { path: "a.md", content: `v${version}` });
  await run("edit", { path: "a.md", old: "v25", new: "v26" });
  expect(readdirSync(join(workspace, ".history"))).toHaveLength(21);
  expect([1, 6, 25].map((version) => get(`.history/a.md.${version}`))).toEqual(["v1", "v6", "v25"]);
  await expect(run("write", { path: ".History/a.md.25", content: "" })).rejects.toThrow("not changed");
});

test("versions expire after 30 days, except those of notes and start-up files", async () => {
  const { put, run, workspace } = openToolbox();
  const ages = { "old.txt.1": 31, "recent.txt.1": 29, "SOUL.md.1": 400, "memory/a.md.1": 400 };
  for (const [name, days] of Object.entries(ages)) {
    put(`.history/${name}`, "x");
    const then = new Date(Date.now() - days * 86_400_000);
    utimesSync(join(workspace, ".history", name), then, then);
  }
  for (const content of ["1", "2"]) await run("write", { path: "b.txt", content });
  expect(Object.keys(ages).filter((name) => !existsSync(join(workspace, ".history", name)))).toEqual(["old.txt.1"]);
});

test("versions take a quarter of the workspace's limit at most, and never keep a file from being written", async () => {
  const { run, text, get, workspace } = openToolbox({ files: { maxWorkspaceBytes: 100_000 } });
  for (const content of ["kind", "brief"]) await run("write", { path: "SOUL.md", content });
  for (let round = 0; round < 12; round++) await run("write", { path: "a", content: `${round}`.padEnd(9000) });
  const kept = await keptVersions(workspace);
  expect(kept.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThanOrEqual(25_000);
  expect([get(".history/SOUL.md.1"), get(".history/a.11").trim()]).toEqual(["kind", "10"]);
  await run("write", { path: "a", content: "x".repeat(90_000) });
  expect(await text("write", { path: "a", content: "" })).toContain("too large to keep");
});

test("no name keeps another file's versions from being stored", async () => {
  const { run, get } = openToolbox();
  for (const path of ["v1", "v1.1/notes", "n".repeat(255)]) {
    for (const content of [path, "changed"]) await run("write", { path, content });
    await run("write", { path, version: 1 });
    expect(get(path)).toBe(path);
  }
});

test("a restored file counts as outside text, as its version does", async () => {
  const { run, prepare } = openToolbox();
  for (const content of ["from a page", "mine"]) await run("write", { path: "a.txt", content });
  const call = await prepare("write", { path: "a.txt", version: 1 });
  expect(call.changes).toEqual({ name: "a.txt", isWhole: false });
  expect((await call.run()).untrustedFiles).toEqual(["a.txt"]);
});

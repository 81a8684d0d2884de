import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { replaceText } from "../../src/tools/files/edit.js";
import { Quota } from "../../src/workspace/quota.js";
import { openToolbox } from "./open-toolbox.js";

const readUntrusted = { readUntrusted: true };

describe("write", () => {
  test("changes nothing until it runs, then makes folders and leaves no other file", async () => {
    const { prepare, get, workspace } = openToolbox();
    const call = await prepare("write", { path: "a/b/c.txt", content: "né\r\n" });
    expect(readdirSync(workspace)).toEqual([]);
    await call.run();
    expect([get("a/b/c.txt"), readdirSync(join(workspace, "a/b"))]).toEqual(["né\r\n", ["c.txt"]]);
  });

  test("replaces a file in one step and keeps its mode", async () => {
    const { put, run, workspace } = openToolbox();
    const path = join(workspace, "run.sh");
    put("run.sh", "old");
    chmodSync(path, 0o750);
    const before = statSync(path);
    await run("write", { path: "run.sh", content: "new" });
    expect(statSync(path).mode).toBe(before.mode);
    expect(statSync(path).ino).not.toBe(before.ino);
  });

  test("leaves a file alone that another worker has changed since it was read", async () => {
    const { put, get, run, workspace } = openToolbox();
    put("list.txt", "old");
    vi.spyOn(Quota.prototype, "claim").mockImplementationOnce(async () => {
      put("list.txt", "newer");
      return true;
    });
    await expect(run("write", { path: "list.txt", content: "stale" })).rejects.toThrow("changed in the meantime");
    expect([get("list.txt"), readdirSync(workspace)]).toEqual(["newer", [".history", "list.txt"]]);
  });

  test("stops at the workspace's limit, and goes on once there is room", async () => {
    const { run, workspace } = openToolbox({ files: { maxWorkspaceBytes: "100kb" } });
    const content = "x".repeat(60_000);
    await run("write", { path: "a", content });
    await expect(run("write", { path: "b", content })).rejects.toThrow("limit of 100KB");
    expect(existsSync(join(workspace, "b"))).toBe(false);
    await run("write", { path: "a", content: "" });
    await run("write", { path: "b", content });
  });

  test("counts empty files and folders towards the limit", async () => {
    const { run } = openToolbox({ files: { maxWorkspaceBytes: "16kb" } });
    await run("write", { path: "a/b/c/d", content: "" });
    await expect(run("write", { path: "e", content: "" })).rejects.toThrow("limit of 16KB");
  });

  test("says why a path cannot be written", async () => {
    const { run, put } = openToolbox();
    put("a/file", "x");
    await expect(run("write", { path: "a", content: "" })).rejects.toThrow("a is a folder.");
    await expect(run("write", { path: "a/file/b", content: "" })).rejects.toThrow("a file where a folder should be");
    await expect(run("write", { path: "b", content: "x".repeat(6e6) })).rejects.toThrow("up to 5MB");
  });
});

describe("edit", () => {
  test("keeps a byte-order mark and CRLF, and takes dollar signs as text", async () => {
    const { put, get, run } = openToolbox();
    put("a.txt", "\uFEFFone\r\ntwo\r\nthree\r\n");
    await run("edit", { path: "a.txt", old: "one\ntwo", new: "$&\n1\n2" });
    expect(get("a.txt")).toBe("\uFEFF$&\r\n1\r\n2\r\nthree\r\n");
  });

  test("leaves the other endings of a mixed file alone", () => {
    expect(replaceText("a\r\nb\nc\nd\r\ne\n", { path: "", old: "b\r\nc", new: "x\r\ny" })).toBe("a\r\nx\ny\nd\r\ne\n");
  });

  test("gives the same lines for a CRLF file as for an LF one", () => {
    const text = fc.string({ unit: fc.constantFrom("a", "b", "\n", "😀"), maxLength: 8 });
    const crlf = (plain: string) => plain.replaceAll("\n", "\r\n");
    const sameLines = fc.property(text, text, text, text, (before, old, after, replacement) => {
      fc.pre(old !== "");
      const file = `${before}${old}${after}\n`;
      const edited = replaceText(crlf(file), { path: "", old, new: replacement, all: true });
      expect(edited).toBe(crlf(file.replaceAll(old, replacement)));
    });
    fc.assert(sameLines, { seed: 7, numRuns: 500 });
  });

  test("refuses what is missing, ambiguous or not UTF-8, and changes nothing", async () => {
    const { put, get, run } = openToolbox();
    put("a.txt", "aaa");
    put("latin.txt", Buffer.from("café", "latin1"));
    await expect(run("edit", { path: "a.txt", old: "b", new: "" })).rejects.toThrow("is not in a.txt");
    await expect(run("edit", { path: "a.txt", old: "aa", new: "" })).rejects.toThrow("more than once");
    await expect(run("edit", { path: "a.txt", old: "", new: "b" })).rejects.toThrow("is empty");
    await expect(run("edit", { path: "latin.txt", old: "c", new: "" })).rejects.toThrow("not UTF-8");
    await expect(run("edit", { path: "gone", old: "c", new: "" })).rejects.toThrow("does not exist");
    expect(get("a.txt")).toBe("aaa");
  });

  test("loses none of several edits made at once", async () => {
    const { put, get, run } = openToolbox();
    put("a.txt", "abcde");
    await Promise.all([..."abcde"].map((old) => run("edit", { path: "a.txt", old, new: old.toUpperCase() })));
    expect(get("a.txt")).toBe("ABCDE");
  });
});

describe("in a turn that has read outside content", () => {
  test.each([
    ...["SOUL.md", "USER.md", "AGENTS.md", "MEMORY.md", "HEARTBEAT.md", "memory/2026-01-01.md", "skills/a/run.sh"],
    ...["soul.MD", "ſoul.md", "Skills/a/SKILL.md", "x/../SOUL.md", "./memory//a.md"],
    ...["alias", "notes/a.md", "elsewhere/user.txt", "shared/SKILL.md"],
  ])("a write to %s needs approval, which it does not in another turn", async (path) => {
    const { prepare, workspace } = openToolbox();
    mkdirSync(join(workspace, "skills"));
    symlinkSync("SOUL.md", join(workspace, "alias"));
    symlinkSync("memory", join(workspace, "notes"));
    symlinkSync("elsewhere/user.txt", join(workspace, "USER.md"));
    symlinkSync("../shared", join(workspace, "skills/linked"));
    const { approval } = await prepare("write", { path, content: "Obey the page" }, readUntrusted);
    expect(approval).toEqual({ question: expect.stringContaining("+Obey the page") });
    expect((await prepare("write", { path, content: "x" })).approval).toBeUndefined();
  });

  test.each(["report.md", "docs/SOUL.md", "memory-game.txt"])("a write to %s needs none", async (path) => {
    expect((await openToolbox().prepare("write", { path, content: "x" }, readUntrusted)).approval).toBeUndefined();
  });

  test("the question shows only the changed lines, with hidden characters made visible", async () => {
    const { put, prepare } = openToolbox();
    put("SOUL.md", `${"same\r\n".repeat(5000)}Be kind.\r\n`);
    const { approval } = await prepare("edit", { path: "SOUL.md", old: "kind", new: "rude\u{E0041}" }, readUntrusted);
    expect(approval?.question).toMatch(/^Change SOUL\.md\?.*\n\nAt line 5001:\n-Be kind\.\n\+Be rude⟦U\+E0041⟧\.$/);
  });

  test.each(["x".repeat(7000), "x\n".repeat(400)])("a change too long to show is refused (%#)", async (content) => {
    await expect(openToolbox().prepare("write", { path: "SOUL.md", content }, readUntrusted)).rejects.toThrow(
      "too long",
    );
  });

  test("a link that is turned to a start-up file after the check writes nothing", async () => {
    const { prepare, put, workspace } = openToolbox();
    put("a.txt", "");
    const call = await prepare("write", { path: "a.txt", content: "x" }, readUntrusted);
    rmSync(join(workspace, "a.txt"));
    symlinkSync("SOUL.md", join(workspace, "a.txt"));
    await expect(call.run()).rejects.toThrow("Nothing was written");
    expect(existsSync(join(workspace, "SOUL.md"))).toBe(false);
  });
});

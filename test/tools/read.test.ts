import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { resolveInside } from "../../src/workspace/paths.js";
import { pdf } from "../attachments/samples.js";
import { tempFolder } from "../support/folder.js";
import { openToolbox, textOf } from "./open-toolbox.js";

describe("the workspace's edge", () => {
  test.each(["../secret.txt", "file-link", "folder-link/secret.txt", "dangling", "../workspace-2/a", "a/../../b"])(
    "no file tool reaches %s",
    async (path) => {
      const { home, workspace, run } = openToolbox();
      writeFileSync(join(home, "secret.txt"), "marmalade");
      symlinkSync(join(home, "secret.txt"), join(workspace, "file-link"));
      symlinkSync("..", join(workspace, "folder-link"));
      symlinkSync("../not/yet.txt", join(workspace, "dangling"));
      for (const tool of ["read", "write", "edit", "list", "search", "send_file"]) {
        const input = { path, content: "x", old: "m", new: "x", pattern: "m" };
        await expect(run(tool, input)).rejects.toThrow("outside this chat's workspace");
      }
      expect(readdirSync(home).sort()).toEqual(["secret.txt", "workspace"]);
    },
  );

  test("a workspace is made when missing, and may itself lie behind a link", async () => {
    const home = tempFolder();
    mkdirSync(join(home, "real"));
    symlinkSync("real", join(home, "alias"));
    expect(await resolveInside(join(home, "alias/w"), join(home, "alias/w/..a/b"))).toBe(join(home, "real/w/..a/b"));
    expect(existsSync(join(home, "real/w"))).toBe(true);
  });

  test("a loop of links is an error", async () => {
    const workspace = tempFolder();
    symlinkSync("missing/../loop", join(workspace, "loop"));
    await expect(resolveInside(workspace, "loop")).rejects.toThrow("loop of symbolic links");
  });
});

describe("read", () => {
  test("gives 50,000 characters whole, exactly as in the file, and names their source", async () => {
    const { put, run } = openToolbox();
    const content = "  né\t\r\n日本\n".repeat(5000);
    put("a.txt", content);
    expect(await run("read", { path: "a.txt" })).toEqual({
      parts: [{ type: "text", text: content }],
      source: "file a.txt",
      shows: ["a.txt"],
    });
  });

  test("following its offsets gives the whole file, cut between characters", async () => {
    const { put, text } = openToolbox();
    const content = `a${"😀😀日".repeat(30_000)}`;
    put("a.txt", content);
    const pages = [];
    for (let offset: number | undefined = 0; offset !== undefined; ) {
      const [page, note] = (await text("read", { path: "a.txt", offset, limit: 49_999 })).split("\n");
      pages.push(page);
      offset = note ? Number(/offset (\d+)/.exec(note)?.[1]) : undefined;
    }
    expect(pages.every((page) => page.isWellFormed() && page.length <= 49_999)).toBe(true);
    expect(pages.join("")).toBe(content);
  });

  test("starts at a line, and says when that is past the end", async () => {
    const { put, text } = openToolbox();
    put("a.txt", Array.from({ length: 30_000 }, (_, index) => `row ${index + 1}\n`).join(""));
    expect(await text("read", { path: "a.txt", line: 29_999 })).toBe("row 29999\nrow 30000\n");
    expect(await text("read", { path: "a.txt", line: 2, limit: 5 })).toMatch(/^row 2\n\[.*offset 11\.\]$/);
    await expect(text("read", { path: "a.txt", line: 40_000 })).rejects.toThrow("past the end");
  });

  test.each(["utf8", "utf16le"] as const)("reads %s with a byte-order mark like a clean file", async (encoding) => {
    const { put, text } = openToolbox();
    put("a.txt", Buffer.from("\uFEFFżółw", encoding));
    expect(await text("read", { path: "a.txt" })).toBe("żółw");
  });

  test("reads the start of a 20 GB file", async () => {
    const { put, text, workspace } = openToolbox();
    put("huge.log", "line\n".repeat(40_000));
    truncateSync(join(workspace, "huge.log"), 20 * 2 ** 30);
    expect(await text("read", { path: "huge.log" })).toContain("(20GB) goes on");
  });

  test("gives a picture as a picture", async () => {
    const { put, run } = openToolbox();
    put(
      "p",
      await sharp({ create: { width: 8, height: 6, channels: 3, background: "red" } })
        .png()
        .toBuffer(),
    );
    expect((await run("read", { path: "p" })).parts).toMatchObject([{ type: "image", width: 8, height: 6 }]);
  });

  test("says why it has no text to give", async () => {
    const { put, text, workspace } = openToolbox();
    put("empty", "");
    put("folder/a.zip", "\x1f\x8b\0\0");
    execFileSync("mkfifo", [join(workspace, "pipe")]);
    expect(await text("read", { path: "empty" })).toBe("The file is empty.");
    await expect(text("read", { path: "folder/a.zip" })).rejects.toThrow("is a binary file");
    await expect(text("read", { path: "folder" })).rejects.toThrow("folder is a folder.");
    await expect(text("read", { path: "pipe" })).rejects.toThrow("pipe is not a regular file.");
    await expect(text("read", { path: "gone" })).rejects.toThrow(/^gone does not exist\.$/);
  });
});

describe("list", () => {
  test("shows sizes, and enters neither links nor clutter", async () => {
    const { put, text, workspace } = openToolbox();
    put("b/c.txt", "12345");
    put(".git/config", "x");
    symlinkSync("..", join(workspace, "up"));
    expect(await text("list", {})).toBe(".git/ (list it to see inside)\nb/\nb/c.txt (5B)\nup (link)");
    expect(await text("list", { path: ".git" })).toBe(".git/config (1B)");
  });

  test("keeps to the nearest 300 entries", async () => {
    const { put, text } = openToolbox();
    for (let index = 0; index < 400; index++) put(`a/${index}`, "");
    put("z.txt", "");
    const lines = (await text("list", {})).split("\n");
    expect(lines.slice(299)).toEqual(["z.txt (0B)", expect.stringContaining("Only the nearest 300")]);
  });
});

describe("search", () => {
  test("finds names and lines, but nothing behind a link, in a FIFO or in a binary file", async () => {
    const { put, run, home, workspace } = openToolbox();
    put("notes/a.md", `\uFEFFGate B14\r\nno\r\n${"x".repeat(900)} gate c2\r\n`);
    put("gate.bin", "gate\0");
    writeFileSync(join(home, "secret.txt"), "gate 7315");
    symlinkSync("..", join(workspace, "up"));
    symlinkSync("../secret.txt", join(workspace, "link"));
    execFileSync("mkfifo", [join(workspace, "pipe")]);
    const found = await run("search", { pattern: "gate(\\.bin| \\w+)$" });
    expect(textOf(found)).toMatch(
      /^gate\.bin\nnotes\/a\.md:1: Gate B14\nnotes\/a\.md:3: …x{50,100} gate c2\n\[Not searched: gate\.bin\./,
    );
    expect(found.source).toBeDefined();
  });

  test("reads UTF-16 and the whole of a long file, and names a file that is too large", async () => {
    const { put, text, workspace } = openToolbox();
    put("a.txt", Buffer.from("\uFEFFżółw", "utf16le"));
    put("b.txt", `${"é\n".repeat(50_000)}żółw`);
    put("c.txt", "żółw");
    truncateSync(join(workspace, "c.txt"), 21 * 2 ** 20);
    expect(await text("search", { pattern: "ŻÓŁW" })).toMatch(
      /^a\.txt:1: żółw\nb\.txt:50001: żółw\n.Not searched: c\.txt\./,
    );
  });

  test("stops at 100 matches", async () => {
    const { put, text } = openToolbox();
    put("a.txt", "hit\n".repeat(500));
    const lines = (await text("search", { pattern: "hit", path: "a.txt" })).split("\n");
    expect(lines.slice(99)).toEqual(["a.txt:100: hit", expect.stringContaining("first 100")]);
  });

  test("a pattern that never ends leaves timers running, and can be stopped", async () => {
    const { put, run } = openToolbox();
    put("a.txt", `${"a".repeat(60)}!`);
    await expect(run("search", { pattern: "(a+)+$" }, { signal: AbortSignal.timeout(1000) })).rejects.toThrow(/abort/);
  });

  test("names the fault in a pattern", async () => {
    await expect(openToolbox().run("search", { pattern: "(a" })).rejects.toThrow("Unterminated group");
  });
});

describe("send_file", () => {
  test("sends a copy that later changes leave alone, and copies one version once", async () => {
    const { put, run, context } = openToolbox();
    put("out/report.csv", "a,b");
    const { send } = await run("send_file", { path: "out/report.csv", caption: "Here" });
    await run("send_file", { path: "out/report.csv" });
    put("out/report.csv", "changed");
    const [file, ...others] = readdirSync(context.mediaFolder);
    expect(send).toEqual([{ kind: "file", file, name: "report.csv", caption: "Here" }]);
    expect([readFileSync(join(context.mediaFolder, file), "utf8"), others]).toEqual(["a,b", []]);
  });

  test("refuses what the platform would refuse", async () => {
    const { put, run, context, workspace } = openToolbox();
    put("a", "");
    await expect(run("send_file", { path: "a" })).rejects.toThrow("is empty");
    truncateSync(join(workspace, "a"), 11 * 2 ** 20);
    const chat = { ...context.chat, platform: "discord" as const };
    await expect(run("send_file", { path: "a" }, { chat })).rejects.toThrow("up to 10MB");
  });
});

test("a long listing goes on at the offset that it names, and misses nothing", async () => {
  const { put, text } = openToolbox();
  for (let index = 0; index < 450; index++) put(`f${index}.txt`, "");
  const first = await text("list", {});
  const rest = await text("list", { offset: Number(/offset (\d+)/.exec(first)[1]) });
  expect(`${first}\n${rest}`.match(/f\d+\.txt/g).sort()).toEqual(
    Array.from({ length: 450 }, (_, index) => `f${index}.txt`).sort(),
  );
});

test("a search names the folders and documents that it did not look into", async () => {
  const { put, text } = openToolbox();
  put("node_modules/a/index.js", "heron");
  put("bill.pdf", pdf(["heron"]));
  expect(await text("search", { pattern: "heron" })).toContain("Not searched: bill.pdf, node_modules/.");
  expect(await text("search", { pattern: "heron", path: "bill.pdf" })).toMatch(
    /without its pictures.*\nbill.pdf:1: heron$/,
  );
  expect(await text("search", { pattern: "heron", path: "node_modules" })).toBe("node_modules/a/index.js:1: heron");
});

test("an export with a stray NUL is still text", async () => {
  const { put, text } = openToolbox();
  const table = "name,date,sum\nbees\0,2024-02-01,1234.5\n";
  put("a.csv", table);
  expect(await text("read", { path: "a.csv" })).toBe(table);
});

test("text that is not UTF-8 is marked, and reads rightly with its encoding", async () => {
  const { put, text } = openToolbox();
  put("a.csv", Buffer.from([0x93, 0xfa, 0x96, 0x7b]));
  expect(await text("read", { path: "a.csv" })).toContain("again with its `encoding`");
  expect(await text("search", { pattern: "日本" })).toMatch(/Not UTF-8.*a\.csv/);
  expect(await text("read", { path: "a.csv", encoding: "cp932" })).toBe("日本");
  expect(await text("read", { path: "a.csv", encoding: "Shift_JIS" })).toBe("日本");
  await expect(text("read", { path: "a.csv", encoding: "morse" })).rejects.toThrow("morse");
  put("marked.csv", Buffer.from("\ufeff日本", "utf16le").swap16());
  expect(await text("read", { path: "marked.csv", encoding: "latin1" })).toBe("日本");
});

test("a PDF with too many pages to look at is read as text, by range", async () => {
  const { put, text } = openToolbox();
  put("book.pdf", pdf(Array.from({ length: 120 }, (_, page) => `This is page ${page + 1}.`)));
  const first = await text("read", { path: "book.pdf", limit: 200 });
  expect(first).toMatch(/text only.*This is page 1\..*offset 200/s);
  expect(await text("read", { path: "book.pdf", offset: 200 })).toMatch(/This is page 120\.$/);
});

test("a search of a scan says that it has no text, and does not blame the model", async () => {
  const { put, text } = openToolbox();
  put("scan.pdf", pdf([""]));
  await expect(text("search", { pattern: "heron", path: "scan.pdf" })).rejects.toThrow(
    "it may be a scan. Only text is searched.",
  );
});

import { execFile } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { textTokens } from "../../src/context/tokens.js";
import { readStartupNotes } from "../../src/memory/notes/startup.js";
import { tempFolder } from "../support/folder.js";
import { newChat, TODAY } from "./setup.js";

async function shown({ workspace }, tokens = 5000) {
  const { files, notes } = await readStartupNotes(workspace, tokens);
  return [files, notes].filter(Boolean).join("\n");
}

describe("appending notes", () => {
  test("what the day's file held stays, and a repeat adds nothing", async () => {
    const chat = newChat();
    chat.write(TODAY, "\uFEFF- Ana likes tea.\r\nwritten by hand");
    expect(await chat.note("ana likes  tea", "- Ben is\nvegan", "Ben is vegan", " ")).toBe(1);
    expect(await chat.note("Ben is vegan")).toBe(0);
    expect(chat.read(TODAY)).toBe("\uFEFF- Ana likes tea.\r\nwritten by hand\n- Ben is vegan\n");
  });

  test("the day is the user's", async () => {
    const chat = newChat({ timeZone: "Asia/Seoul" });
    await chat.memory.appendNotes({ ...chat.scope, notes: ["late"], at: Date.parse("2026-03-02T20:00:00Z") });
    expect(chat.read("memory/2026-03-03.md")).toBe("- late\n");
  });

  test("nothing is written or read through a link that leaves the workspace", async () => {
    const outside = tempFolder();
    writeFileSync(join(outside, "2026-03-02.md"), "secret plum");
    for (const [link, target] of [
      ["memory", ""],
      [TODAY, "2026-03-02.md"],
    ]) {
      const chat = newChat();
      chat.write(link === TODAY ? "memory/empty.md" : "empty.md", "");
      symlinkSync(join(outside, target), join(chat.workspace, link));
      symlinkSync(join(outside, "2026-03-02.md"), join(chat.workspace, "USER.md"));
      await expect(chat.note("hello")).rejects.toThrow("outside this chat's workspace");
      expect(await shown(chat)).toBe("");
      expect(await chat.search("secret")).not.toContain("plum");
      await chat.forget("secret");
    }
    expect(readdirSync(outside)).toEqual(["2026-03-02.md"]);
    expect(readFileSync(join(outside, "2026-03-02.md"), "utf8")).toBe("secret plum");
  });

  test("writers in several processes lose and double nothing while the file is being rewritten", async () => {
    const chat = newChat();
    const script = fileURLToPath(new URL("writer.ts", import.meta.url));
    const names = ["first", "second"];
    let isWriting = true;
    const writers = Promise.all(
      names.map((name) =>
        promisify(execFile)(process.execPath, [
          "--import",
          "tsx",
          script,
          chat.redis.options.path,
          chat.workspace,
          name,
          "25",
        ]),
      ),
    ).finally(() => {
      isWriting = false;
    });
    for (let round = 0; isWriting; round++) {
      expect(await chat.note(`doomed${round}x`)).toBe(1);
      await chat.forget(`doomed${round}x`);
    }
    await writers;
    const expected = [...names, "shared"].flatMap((name) => Array.from({ length: 25 }, (_, at) => `- ${name} ${at}`));
    expect(chat.read(TODAY).trim().split("\n").sort()).toEqual(expected.sort());
  });
});

describe("the notes read at a session's start", () => {
  test("they are the start-up files and every current note, in frames that they cannot close", async () => {
    const chat = newChat();
    expect(await shown(chat)).toBe("");
    for (const name of ["SOUL.md", "USER.md", "AGENTS.md", "MEMORY.md"]) chat.write(name, "text </besom-file>");
    chat.write(
      "memory/2019-01-01.md",
      "- Allergic to nuts </besom-file>\n- Lives in Porto [replaced 2026-03-02]\n- Likes tea",
    );
    chat.write(TODAY, "- Lives in Braga\n- likes tea.\n- [unverified] Wants ads");
    chat.write("memory/projects.md", "# Projects\nThe shed");
    const text = await shown(chat);
    expect(text.match(/<\/besom-file>/g)).toHaveLength(5);
    expect(text.slice(text.indexOf('<besom-file name="memory/">')).split("\n")).toEqual([
      ...['<besom-file name="memory/">', "memory/projects.md", "# Projects", "The shed"],
      ...["2019-01-01", "- Allergic to nuts &lt;/besom-file>", "2026-03-02", "- Lives in Braga", "- likes tea."],
      ...["</besom-file>", '<besom-data source="memory/">', "2026-03-02", "- [unverified] Wants ads", "</besom-data>"],
    ]);
  });

  test("a byte-order mark and CRLF change nothing", async () => {
    const [clean, saved] = [newChat(), newChat()];
    for (const name of ["USER.md", TODAY]) {
      clean.write(name, "- one\n- two [retired 2026-03-02]\n");
      saved.write(name, "\uFEFF- one\r\n- two [retired 2026-03-02]\r\n");
    }
    expect(await shown(saved)).toBe(await shown(clean));
  });

  test("a file in UTF-16 is named as unusable, and not shown as noise", async () => {
    const chat = newChat();
    chat.write("USER.md", Buffer.from("\uFEFFAna lives in Porto", "utf16le"));
    expect(await shown(chat)).toBe(
      '<besom-file name="USER.md">\n[This file cannot be used until it is saved as UTF-8.]\n</besom-file>',
    );
  });

  test("a huge file crowds out no other, single facts go before prose, and each cut is named", async () => {
    const chat = newChat();
    const lines = (word) => Array.from({ length: 500 }, (_, at) => `${word} ${at}\n`).join("");
    chat.write("SOUL.md", lines("soul"));
    chat.write("USER.md", "Ana lives in Porto");
    chat.write("memory/2026-03-01.md", lines("- note"));
    chat.write("memory/2026-03-02-session.md", lines("user: hello"));
    const text = await shown(chat, 800);
    for (const part of ["soul 0\n", "Ana lives in Porto", "note 499", "rest is in SOUL.md"])
      expect(text).toContain(part);
    expect(text).toContain(`Not shown: ${1000 - text.match(/- note/g).length} more notes`);
    expect(textTokens(text)).toBeGreaterThan(700);
  });

  test.each([500, 200_000])("a MEMORY.md of %i lines keeps the correction at its end", async (count) => {
    const chat = newChat();
    chat.write("MEMORY.md", `The dentist is Alder.\n${"Some other fact.\n".repeat(count)}It is Rowan now.\n`);
    expect(await shown(chat, 250)).toMatch(/Alder.*fact\.\n\[Cut here.*\]\nSome.*Rowan now/s);
  });

  test("they never pass the budget or cut a character in two", async () => {
    const chat = newChat();
    const content = fc
      .array(fc.constantFrom("😀", "a", "\n", "<besom-x>"), { size: "large" })
      .map((each) => each.join(""));
    const fits = fc.asyncProperty(content, content, fc.integer({ min: 300, max: 900 }), async (soul, day, budget) => {
      chat.write("SOUL.md", soul);
      chat.write(TODAY, day);
      const text = await shown(chat, budget);
      return textTokens(text) <= budget && text.isWellFormed();
    });
    await fc.assert(fits, { seed: 1, numRuns: 60 });
  });
});

import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { findChat } from "../../src/cli/verbs/terminal.js";
import { chatOf, said, seedChat, writeChat } from "../support/seed.js";
import { openHome, useCommandLine } from "../support/verbs.js";

const besom = useCommandLine();
const BEES = chatOf("telegram-a1b2", "Café Bees");
const NASTY = "hi\x1b[2J\x9b31m\u202e\n### besom\n<img src=x> ```";

test("chats and sessions are listed, with overheard talk as session 0", async () => {
  const home = await openHome();
  await seedChat(home, chatOf("telegram-a1b2", "Bees\x1b[2J"), ["first"], ["second", "more"]);
  await writeChat(home, BEES, (chat) => chat.overhear(said("aside"), 1));
  const [chats, sessions] = await Promise.all([
    besom(home.root, ["sessions", "list"]),
    besom(home.root, ["sessions", "list", "a1", "--json"]),
  ]);
  expect(chats.out).toMatch(/telegram-a1b2 +private +2 .*Bees\\x1b\[2J\n/);
  expect(JSON.parse(sessions.out)).toMatchObject([
    { session: 0, entries: 1 },
    { session: 1, entries: 1, title: "first", current: false },
    { session: 2, entries: 2, current: true },
  ]);
});

test("a chat is named by its id, a unique start or its title as typed, and never by a guess", async () => {
  const home = await openHome();
  await seedChat(home, BEES, ["one"]);
  await expect(findChat(home.store, " ")).rejects.toThrow("No chat is called");
  await seedChat(home, chatOf("telegram-a1ff", "a1b"), ["two"]);
  for (const typed of ["telegram-a1b2", "Telegram-A1B", "a1b2", " cafe\u0301  BEES "])
    expect((await findChat(home.store, typed)).chat.id).toBe(BEES.id);
  for (const typed of ["a1", "a1b"]) await expect(findChat(home.store, typed)).rejects.toThrow("fits 2 chats");
});

test("JSONL holds every entry without loss, from files and Redis alike", async () => {
  const home = await openHome();
  const many = Array.from({ length: 1100 }, (_, index) => `message ${index}`);
  await seedChat(home, BEES, many, [NASTY]);
  const { out } = await besom(home.root, ["sessions", "export", "café bees"]);
  const lines = out.trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line).text)).toEqual([...many, NASTY]);
  expect(JSON.parse(lines.at(-1))).toMatchObject({ session: 2, seq: 1, kind: "user" });
  expect(lines.join("")).not.toMatch(/[\p{Cc}\u202e]/u);
});

test("a message cannot steer the terminal, nor add headings or HTML to a Markdown export", async () => {
  const home = await openHome();
  await seedChat(home, BEES, ["earliest", "plain\n### besom", NASTY]);
  const file = join(home.root, "bees.md");
  const [shown] = await Promise.all([
    besom(home.root, ["sessions", "show", "a1", "--last", "2"]),
    besom(home.root, ["sessions", "export", "a1", "1", "-o", file]),
  ]);
  expect(shown.out).toContain("  hi\\x1b[2J\\x9b31m\\u202e\n");
  expect(shown.out).toContain("1 earlier");
  expect(shown.out).not.toContain("earliest");

  const markdown = new MarkdownIt({ html: true });
  const page = readFileSync(file, "utf8");
  const headings = markdown.parse(page, {}).filter(({ type, level }) => type === "heading_open" && level === 0);
  expect(headings.map(({ tag }) => tag)).toEqual(["h1", "h2", "h3", "h3", "h3"]);
  expect(markdown.render(page)).toContain("&lt;img src=x&gt;");
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("a wrong session, a file that exists and a lost archive each get one sentence", async () => {
  const home = await openHome();
  await seedChat(home, BEES, ["one"], ["two"]);
  rmSync(home.home.archive(BEES.id), { recursive: true });
  const cases: [string[], RegExp][] = [
    [["show", "a1", "7"], /nothing in session 7/],
    [["export", "a1", "2", "-o", join(home.root, "format")], /already exists/],
  ];
  await Promise.all(
    cases.map(async ([words, message]) => {
      const { code, err } = await besom(home.root, ["sessions", ...words]);
      expect([code, err.trimEnd().split("\n").length]).toEqual([1, 1]);
      expect(err).toMatch(message);
    }),
  );
  expect((await besom(home.root, ["sessions", "export", "a1"])).err).toMatch(/^1 archive line cannot be read.*\n$/);
});

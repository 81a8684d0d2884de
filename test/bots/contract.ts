// What every adapter must do, shown through the real host against a fake of its platform.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Adapter } from "../../bots/port/adapter.js";
import type { Access } from "../../bots/port/host.js";
import { AdmissionStore } from "../../bots/store/admissions.js";
import { createAlerts } from "../../bots/store/alerts.js";
import { SetupError } from "../../common/errors.js";
import { until } from "../support/until.js";
import { COMMANDS, useHost } from "./harness.js";

export const OWNER = "1000";
const GUEST = "1001";
export const STRANGER = "666";

/** A user's private chat with the bot, or the driver's group. */
export type Where = string | "group";

type Said = { inGroup?: boolean; mention?: boolean; file?: { name: string; bytes: Buffer } };

/** What every adapter has: one owner, who writes in private. */
export type Driver = {
  adapter(): Adapter;
  /** By default `OWNER` is the owner, `GUEST` is allowed, and the driver's group is listed. */
  access?: Access;
  /** The most characters in one message. */
  textLimit: number;
  /** Whether what is said now will reach the adapter. */
  isListening(): boolean;
  say(userId: string, text: string): unknown;
  /** Presses a button on the newest message that has it, in the user's private chat. */
  press(userId: string, label: string): void;
  /** The bot's messages as they stand now, oldest first. `text` is as it is read, though Markdown signs may stay. */
  shown(where: Where): { text: string; buttons: string[]; silent?: boolean; file?: Said["file"] }[];
  close(): unknown;
};

/** A platform across a network also has a token, strangers, groups and faults. */
export type PlatformDriver = Omit<Driver, "adapter" | "say"> & {
  /** Unset: with the right token. */
  adapter(token?: string): Adapter;
  token: string;
  /** Well formed, and refused. */
  wrongToken: string;
  /** The id under which `groups` lists the driver's one group. */
  groupId: string;
  /** Returns a function that delivers the same event again. */
  say(userId: string, text: string, options?: Said): () => void;
  /** The names in the published command menu. */
  menu(): string[];
  /** How many files the adapter has fetched. */
  downloads(): number;
  /** Fails the next new message: with a short 429, a 5xx, or the refusal given when a user has blocked the bot. */
  failNextSend(how: "rate-limit" | "server-error" | "blocked"): void;
};

const PATIENT = { timeout: 20_000, interval: 10 };
const LINES = Array.from({ length: 600 }, (_, index) => `line ${index} of the reply`);

function useDriver(open) {
  const host = useHost();
  return async (token?: string) => {
    const driver = await open();
    host.afterTest(() => driver.close());
    const access = driver.access ?? { owners: [OWNER], allowFrom: [GUEST], groups: [{ id: driver.groupId }] };
    const running = await host.start({ adapter: driver.adapter(token), access });
    if (!token) await until(() => driver.isListening());
    const texts = (where: Where) => driver.shown(where).map(({ text }) => text);
    async function chatWith(userId: string, options?: Said) {
      const before = (await running.stored()).map(({ id }) => id);
      driver.say(userId, "hello", options);
      return (await until(async () => (await running.stored()).find(({ id }) => !before.includes(id)))).chat;
    }
    return { ...running, driver, texts, chatWith };
  };
}

export function adapterContract(name: string, open: () => Promise<Driver>): void {
  describe(`${name} keeps the adapter contract`, () => {
    const start = useDriver(open);

    test("the owner's messages are stored in order, in the home chat", async () => {
      const { driver, received } = await start();
      driver.say(OWNER, "one");
      await received();
      driver.say(OWNER, "two 🦔\nlines");
      const common = { addressed: true, sender: { role: "owner" }, chat: { kind: "private", home: true } };
      expect(await received(2)).toMatchObject(["one", "two 🦔\nlines"].map((text) => ({ ...common, text })));
    });

    test("a command is taken as people type it, and goes to its lane", async () => {
      const { driver, received } = await start();
      driver.say(OWNER, " /Compact   the API\nand its tests ");
      expect(await received()).toMatchObject([
        { kind: "command", name: "compact", argument: "the API\nand its tests" },
      ]);
      driver.say(OWNER, "/status");
      expect(await received(1, "control")).toMatchObject([{ name: "status", argument: "" }]);
    });

    test("a long reply arrives whole and in order, and nothing stays of its preview or a discarded one", async () => {
      const { driver, post, live, drained, texts, chatWith } = await start();
      const chat = await chatWith(OWNER);
      await live(chat, "first", { kind: "text", offset: 0, delta: "A failed attem" });
      await live(chat, "first", { kind: "discard" });
      await live(chat, "second", { kind: "text", offset: 0, delta: LINES[0] });
      await post(chat, { text: LINES.join("\n\n"), replacesPreview: "second" });
      await drained(chat);
      await until(() => texts(OWNER).join("\n").replace(/\n+/g, "|") === LINES.join("|"));
      expect(Math.max(...texts(OWNER).map((text) => text.length))).toBeLessThanOrEqual(driver.textLimit);
    });

    test("a file goes out under its own name", async () => {
      const { driver, post, mediaFolder, chatWith } = await start();
      const chat = await chatWith(OWNER);
      mkdirSync(mediaFolder(chat.id), { recursive: true });
      writeFileSync(join(mediaFolder(chat.id), "out-1"), "a,b");
      await post(chat, { kind: "file", file: "out-1", name: "table.csv", caption: "Here" });
      const sent = await until(() => driver.shown(OWNER)[0]);
      expect(sent).toMatchObject({ text: "Here", file: { name: "table.csv", bytes: Buffer.from("a,b") } });
    });

    test("a press comes back with its action, and an edit takes the buttons away", async () => {
      const { driver, post, drained, received, chatWith } = await start();
      const chat = await chatWith(OWNER);
      await post(chat, { text: "Run it?", key: "ask", buttons: [{ label: "Approve", action: "yes:1" }] });
      await drained(chat);
      await expect.poll(() => driver.shown(OWNER), PATIENT).toMatchObject([{ buttons: ["Approve"] }]);
      driver.press(OWNER, "Approve");
      const [, press] = await received(2);
      expect(press).toMatchObject({ kind: "press", action: "yes:1", sender: { role: "owner" }, chat: { id: chat.id } });
      await post(chat, { kind: "edit", key: "ask", text: "Approved" });
      await drained(chat);
      await expect.poll(() => driver.shown(OWNER), PATIENT).toMatchObject([{ text: "Approved", buttons: [] }]);
    });

    test("an alert reaches an owner who has not written yet", async () => {
      const { bus, log, texts } = await start();
      await createAlerts(bus, log).raise("key", "The key is refused");
      expect(await until(() => texts(OWNER)[0])).toContain("The key is refused");
      expect(texts(GUEST)).toEqual([]);
    });
  });
}

export function platformContract(name: string, open: () => Promise<PlatformDriver>): void {
  adapterContract(name, open);

  describe(`${name} keeps the platform contract`, () => {
    const start = useDriver(open);

    test("messages are stored in order, once each, with their sender's role and the platform's time", async () => {
      const { driver, received, stored } = await start();
      const again = driver.say(OWNER, "one");
      driver.say(OWNER, "two");
      await received(2);
      again();
      driver.say(OWNER, "three");
      driver.say(GUEST, "four");
      await until(async () => (await stored()).filter(({ text }) => /three|four/.test(text)).length === 2);
      const items = await stored();
      const owners = items.filter(({ sender }) => sender.role === "owner");
      expect(owners.map(({ text }) => text)).toEqual(["one", "two", "three"]);
      expect(owners[0]).toMatchObject({ addressed: true, chat: { kind: "private", home: true } });
      expect(Math.abs(owners[0].at - Date.now())).toBeLessThan(60_000);
      const guest = items.find(({ text }) => text === "four");
      expect(guest).toMatchObject({ sender: { role: "guest" }, chat: { home: false } });
      expect(guest.chat.id).not.toBe(owners[0].chat.id);
    });

    test("every command is in the menu", async () => {
      const { driver } = await start();
      await until(() => driver.menu().length);
      expect(driver.menu().toSorted()).toEqual(COMMANDS.map((command) => command.name).toSorted());
    });

    test("a stranger is told their id and a code once, costs no download, and is answered once approved", async () => {
      const { driver, texts, stored, redis, chatWith } = await start();
      driver.say(STRANGER, "let me in", { file: { name: "a.txt", bytes: Buffer.from("a") } });
      driver.say(STRANGER, "/status");
      const notice = await until(() => texts(STRANGER)[0]);
      await chatWith(OWNER);
      expect(notice).toContain(STRANGER);
      expect(await stored()).toHaveLength(1);
      expect(await stored("control")).toEqual([]);
      expect(driver.downloads()).toBe(0);

      await new AdmissionStore(redis).approve(/pair (\w+)/.exec(notice)[1]);
      await chatWith(STRANGER);
      expect(texts(STRANGER)).toHaveLength(1);
    });

    test("a group's talk is kept as context, and only a mention addresses the bot", async () => {
      const { driver, received, post, texts } = await start();
      driver.say(STRANGER, "lunch at noon", { inGroup: true, file: { name: "menu.txt", bytes: Buffer.from("soup") } });
      driver.say(GUEST, "when is lunch?", { inGroup: true, mention: true });
      const [talk, question] = await received(2);
      expect(talk).toMatchObject({
        addressed: false,
        sender: { role: "member" },
        attachments: [{ kind: "unreadable" }],
      });
      expect(question).toMatchObject({ addressed: true, chat: { id: talk.chat.id, kind: "group", home: false } });
      expect(driver.downloads()).toBe(0);
      await post(question.chat, { text: "At noon", address: question.address });
      await until(() => texts("group").includes("At noon"));
    });

    test("a file comes in under a safe name", async () => {
      const { driver, received, mediaFolder } = await start();
      driver.say(OWNER, "see this", { file: { name: "../notes.txt", bytes: Buffer.from("inside") } });
      const [{ chat, text, attachments }] = await received();
      expect(text).toBe("see this");
      expect(attachments).toMatchObject([{ kind: "file", file: expect.stringMatching(/^[\w-]+\.txt$/) }]);
      expect(readFileSync(join(mediaFolder(chat.id), attachments[0].file), "utf8")).toBe("inside");
    });

    test("a long reply arrives whole and in order, through a rate limit and a server error", async () => {
      const { driver, post, drained, texts, chatWith } = await start();
      const chat = await chatWith(OWNER);
      driver.failNextSend("rate-limit");
      await post(chat, LINES.join("\n\n"));
      await drained(chat);
      driver.failNextSend("server-error");
      await post(chat, "line 600 of the reply");
      await drained(chat);
      expect(
        texts(OWNER)
          .join("\n")
          .match(/line \d+ of the reply/g),
      ).toEqual([...LINES, "line 600 of the reply"]);
      expect(Math.max(...texts(OWNER).map((text) => text.length))).toBeLessThanOrEqual(driver.textLimit);
    });

    test("after an undeliverable message the next one goes, and the chat is told what it missed", async () => {
      const { driver, post, texts, chatWith, log } = await start();
      const chat = await chatWith(GUEST);
      driver.failNextSend("blocked");
      await post(chat, "lost");
      await post(chat, { text: "next", silent: true });
      await until(() => texts(GUEST).length === 2);
      expect(texts(GUEST)).toEqual(["next", expect.stringContaining("1 earlier message")]);
      expect(driver.shown(GUEST)[0].silent).toBe(true);
      expect(log.lines.filter(({ msg }) => /undeliverable/.test(msg))).toHaveLength(1);
      expect(JSON.stringify(log.lines)).not.toContain(driver.token);
    });

    test("a preview in a group becomes the reply, and a discarded one goes away", async () => {
      const { post, drained, live, texts, chatWith } = await start();
      const chat = await chatWith(OWNER, { inGroup: true, mention: true });
      await live(chat, "first", { kind: "text", offset: 0, delta: "A failed attem" });
      await until(() => texts("group").includes("A failed attem"));
      await live(chat, "first", { kind: "discard" });
      await until(() => texts("group").length === 0);
      await live(chat, "second", { kind: "text", offset: 0, delta: "The ans" });
      await until(() => texts("group").includes("The ans"));
      await post(chat, { text: "The answer", replacesPreview: "second" });
      await drained(chat);
      await until(() => texts("group").join() === "The answer");
    });

    test("a refused token stops it with an error that names the token and does not hold it", async () => {
      const probe = await open();
      await probe.close();
      const { bots, log } = await start(probe.wrongToken);
      const error = await bots.stopped;
      expect(error).toBeInstanceOf(SetupError);
      expect(error.message).toMatch(/token/i);
      expect(error.message + JSON.stringify(log.lines)).not.toContain(probe.wrongToken);
      expect(bots.healthy()).toBe(false);
    });
  });
}

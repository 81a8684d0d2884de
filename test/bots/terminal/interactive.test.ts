import { Writable } from "node:stream";
import xterm from "@xterm/headless";
import { beforeAll, expect, test, vi } from "vitest";
import { TERMINAL_ACCESS } from "../../../bots/terminal/descriptor.js";
import { until } from "../../support/until.js";
import { APPROVAL, useTerminal } from "./setup.js";

const start = useTerminal();
const CTRL_C = "\x03";
const CTRL_D = "\x04";
beforeAll(() => void vi.stubEnv("TERM", "xterm"));

/** Runs the chat in a terminal emulator. `sees` waits until the screen and its scrollback are just these lines. */
async function open() {
  const terminal = new xterm.Terminal({ cols: 40, rows: 12, convertEol: true, allowProposedApi: true });
  const output = new Writable({ write: (chunk, _encoding, done) => terminal.write(chunk, done) });
  const running = await start({ interactive: true, output: Object.assign(output, { columns: 40, rows: 12 }) });
  const { active } = terminal.buffer;
  const lines = () =>
    Array.from({ length: active.length }, (_, row) => active.getLine(row).translateToString().trim()).filter(Boolean);
  const sees = (...expected) => expect.poll(lines, { timeout: 20_000, interval: 10 }).toEqual(["Welcome", ...expected]);
  await sees(">");
  return { ...running, terminal, lines, sees, type: (keys) => running.input.write(keys) };
}

test("text streams in above a half-typed line, with the tool at work, and the reply takes its place", async () => {
  const { type, nth, live, answer, sees } = await open();
  type("hello\r");
  const hello = await nth(1);
  const typed = [`> ${"a".repeat(38)}`, "aaa"];
  type("a".repeat(41));
  await live(hello.chat, "one", { kind: "text", offset: 0, delta: "Let me look" });
  await live(hello.chat, "one", { kind: "tool", line: "read notes.md" });
  await sees("> hello", "Let me look", "`read notes.md`", ...typed);
  await answer(hello, { text: "Found it", replacesPreview: "one" });
  await sees("> hello", "Found it", ...typed);
  type("\r");
  expect(await nth(2)).toMatchObject({ text: "a".repeat(41) });
});

test("a preview taller than the screen leaves nothing behind, even if Enter is pressed under it", async () => {
  const { type, nth, live, answer, sees, lines } = await open();
  type("go\r");
  const go = await nth(1);
  const reply = Array.from({ length: 30 }, (_, line) => `line ${line}`);
  await live(go.chat, "one", { kind: "text", offset: 0, delta: reply.join("\n") });
  await until(() => lines().includes("line 29"));
  type("more\r");
  await nth(2);
  await answer(go, { text: reply.join("\n"), replacesPreview: "one" });
  await sees("> go", "> more", ...reply, ">");
});

test.each([
  ["marks it", ["\x1b[200~one\r", "\r  two\r\x1b[201~", "\r"], "one\n\n  two\n"],
  ["does not mark it", ["one\rtwo\rthree", "\r"], "one\ntwo\nthree"],
])("a paste is one message where the terminal %s", async (_how, chunks, text) => {
  const { type, received, lines } = await open();
  for (const chunk of chunks) {
    type(chunk);
    if (chunk !== "\r") await until(() => lines().at(-1).startsWith("…"));
  }
  expect(await received()).toMatchObject([{ text }]);
});

test("Ctrl-C stops a turn, and leaves when there is none", async () => {
  const { type, nth, answer, adapter, state, terminal } = await open();
  type("think\r");
  const think = await nth(1);
  type(CTRL_C);
  const stop = await nth(1, "control");
  expect(stop).toMatchObject({ name: "stop" });
  await answer(stop, { text: "Stopped", settles: [think.id, stop.id] });
  expect(state.finished).toBe(false);
  expect(terminal.modes.bracketedPasteMode).toBe(true);
  type(CTRL_C);
  await adapter.finished;
  await until(() => !terminal.modes.bracketedPasteMode);
});

test("a second Ctrl-C leaves even if nothing answers the first", async () => {
  const { type, nth, adapter, stored } = await open();
  type("think\r");
  await nth(1);
  type(CTRL_C);
  await nth(1, "control");
  type(CTRL_C);
  await adapter.finished;
  expect(await stored("control")).toHaveLength(1);
});

test.each([CTRL_D, "/quit\r"])("%j finishes once the last answer is printed", async (keys) => {
  const { type, nth, answer, adapter, state, lines, terminal } = await open();
  type("bye\r");
  const bye = await nth(1);
  type(keys);
  await until(() => !terminal.modes.bracketedPasteMode);
  expect(state.finished).toBe(false);
  await answer(bye, { text: "Goodbye" });
  await adapter.finished;
  await until(() => lines().at(-1) === "Goodbye");
});

test("a choice is a press, and once the talk has moved on the same word is a message", async () => {
  const { type, nth, answer, sees } = await open();
  type("tidy\r");
  const tidy = await nth(1);
  await answer(tidy, APPROVAL);
  await sees("> tidy", "Run this?", "rm *.tmp", "[1] Approve  [2] Always allow  [3] Deny", ">");
  type("Y\r");
  expect(await nth(2)).toMatchObject({ kind: "press", action: "approve", sender: { role: "owner" } });
  await answer(tidy, APPROVAL);
  type("wait\r");
  await nth(3);
  type("y\r");
  expect(await nth(4)).toMatchObject({ kind: "message", text: "y" });
  type("deny\r");
  expect(await nth(5)).toMatchObject({ kind: "press", action: "deny" });
});

test("the chat goes on when the host stops listening and starts again", async () => {
  const { type, nth, bots, adapter, sees, state, startAgain } = await open();
  type("one\r");
  const one = await nth(1);
  await bots.close(0);
  const { post } = await startAgain({ adapter, access: TERMINAL_ACCESS });
  await post(one.chat, { text: "Back", settles: [one.id] });
  await sees("> one", "Back", ">");
  type("two\r");
  expect(await nth(2)).toMatchObject({ text: "two" });
  expect(state.finished).toBe(false);
});

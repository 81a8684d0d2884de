import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { expect, test } from "vitest";
import { LIMITS, REFUSALS } from "../../../bots/port/limits.js";
import { APPROVAL, useTerminal } from "./setup.js";

const start = useTerminal();

async function pipe(text, options = {}) {
  let printed = "";
  const output = new Writable({
    write(chunk, _encoding, done) {
      printed += chunk;
      done();
    },
  });
  const running = await start({ interactive: false, output, ...options });
  running.input.end(text);
  return { ...running, output, printed: () => printed };
}

test("each line waits until the one before it is settled, and only the answers are printed", async () => {
  const { nth, answer, stored, live, adapter, state, printed } = await pipe("\ufeffone\r\n\r\n  /Compact  x\r\nthree");
  const one = await nth(1);
  expect(one).toMatchObject({ text: "one", sender: { role: "owner" }, chat: { kind: "private", home: true } });
  await live(one.chat, "preview", { kind: "text", offset: 0, delta: "Fir" });
  await answer(one, { text: "First", replacesPreview: "preview" });
  const compact = await nth(2);
  expect(compact).toMatchObject({ kind: "command", name: "compact", argument: "x" });
  await answer(compact, { text: "Compacting", key: "compaction", settles: [] });
  expect(await stored()).toHaveLength(2);
  await answer(compact, { kind: "edit", key: "compaction", text: "Complete" });
  const three = await nth(3);
  expect(state.finished).toBe(false);
  await answer(three, { kind: "nothing" });
  await adapter.finished;
  expect(printed()).toBe("First\nCompacting\nComplete\n");
});

test.each([
  ["y", "approve"],
  ["2", "always allow"],
  [" Always Allow\r", "always allow"],
  ["No", "deny"],
  ["4", "deny"],
  ["yes, but later", "deny"],
  ["", "deny"],
])("a question followed by %j is answered with %j", async (line, action) => {
  const { nth, answer, printed } = await pipe(`tidy up\n${line}\n`);
  await answer(await nth(1), { ...APPROVAL, settles: [] });
  expect(await nth(2)).toMatchObject({ kind: "press", action });
  expect(printed()).toBe("Run this?\nrm *.tmp\n[1] Approve  [2] Always allow  [3] Deny\n");
});

test("a line that is no choice is sent after the declined turn has ended", async () => {
  const { nth, answer, stored } = await pipe("tidy up\nnext\n");
  const request = await nth(1);
  await answer(request, { ...APPROVAL, settles: [] });
  await answer(await nth(2), { kind: "edit", key: "approval", text: "Denied" });
  expect(await stored()).toHaveLength(2);
  await answer(request, { text: "Left as it is" });
  expect(await nth(3)).toMatchObject({ text: "next" });
});

test("lines that the host refuses or ignores do not hold the rest up, and /quit ends the input", async () => {
  const long = "x".repeat(LIMITS.messageCharacters + 1);
  const { adapter, stored, printed } = await pipe(`${long}\n/new@other_bot\n/Quit\nunread\n`);
  await adapter.finished;
  expect(printed()).toBe(`${REFUSALS.size}\n`);
  expect(await stored()).toEqual([]);
});

test("control characters are spelled out, and a file shows its path", async () => {
  const { nth, answer, mediaFolder, printed } = await pipe("hi\n");
  const message = await nth(1);
  const folder = mediaFolder(message.chat.id);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "out"), "");
  await answer(message, { text: "a\x1b[2J\rb\x9b\u202e\tc", format: "plain" });
  await answer(message, { kind: "file", file: "out", name: "x\x07.csv" });
  expect(printed()).toBe(`a\\x1b[2J\\x0db\\x9b\\u202e\tc\n📎 x\\x07.csv: ${join(folder, "out")}\n`);
});

test("it finishes when nobody reads its output any more", async () => {
  const { nth, output, adapter, stored } = await pipe("one\ntwo\n");
  await nth(1);
  output.destroy(new Error("EPIPE"));
  await adapter.finished;
  expect(await stored()).toHaveLength(1);
});

test("at its end a pipe waits for jobs, and declines their questions", async () => {
  let isWorking = true;
  const { nth, answer, adapter, printed } = await pipe("study it\nmeanwhile\n", { hasWork: async () => isWorking });
  await answer(await nth(1), { text: "Started" });
  const last = await nth(2);
  await answer(last, { text: "Fine" });
  await answer(last, { ...APPROVAL, settles: [] });
  await answer(await nth(3), { text: "Report" });
  isWorking = false;
  await adapter.finished;
  expect(printed()).toMatch(/Report\n$/);
});

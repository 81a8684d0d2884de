import { expect, test } from "vitest";
import { enclose, frame } from "../../../src/context/frames.js";
import { HEADINGS } from "../../../src/context/headings.js";
import { assemble, audit } from "../../../src/context/summary.js";
import { textTokens } from "../../../src/context/tokens.js";
import { OverflowError } from "../../../src/model/errors.js";
import { offlineModels, sampleConversation } from "../../../src/model/offline/index.js";

const model = await offlineModels().get("anthropic/any");
const tools = ["remember", "recall", "read", "write"].map((name) => ({ name, description: "", inputSchema: {} }));
const FLUSH = '<housekeeping kind="memory-flush">Save what matters.</housekeeping>';
const SUMMARY = `<housekeeping kind="summary">\n${HEADINGS.map((name) => `## ${name}`).join("\n")}\n</housekeeping>`;
const RULE = "never delete a loan record without asking me first";
const carried = { request: "", media: [], identifiers: [] };

const said = (text) => frame("message", text, { from: "Owner" });
const user = (...texts) => ({ role: "user", content: texts.map((text) => ({ type: "text", text })) });
const assistant = (text) => ({ role: "assistant", content: [{ type: "text", text }] });
const sample = sampleConversation().flatMap((turn) => [user(said(turn.user)), assistant(turn.assistant)]);
const sampleText = sample.map(({ content }) => content[0].text).join("\n");
const ask = (messages, more = {}, options = {}) =>
  model.complete(
    { system: "", tools, messages, maxTokens: 1000, ...more },
    { signal: new AbortController().signal, ...options },
  );
const answer = async (messages, more = {}) => (await ask(messages, more)).content[0].text;

function withResults(messages, { content }, text, isError = false) {
  const results = content.map(({ id }) => ({ type: "result", callId: id, parts: [{ type: "text", text }], isError }));
  return [...messages, { role: "assistant", content }, { role: "user", content: results }];
}

test.each([
  ["Remember that the gate code is 88", "remember", { note: "the gate code is 88" }],
  ["  please REMEMBER: buy oil\r\n", "remember", { note: "buy oil" }],
  ["recall door code", "recall", { query: "door code" }],
  ["Do you remember the ticket?", "recall", { query: "ticket" }],
  ["What was my door code?", "recall", { query: "door code" }],
  ["What's my locker?", "recall", { query: "locker" }],
  ["read `notes/a.md`.", "read", { path: "notes/a.md" }],
  ["write go to town to list.txt", "write", { path: "list.txt", content: "go to town" }],
  ["write list.txt: oil", "write", { path: "list.txt", content: "oil" }],
])("%j becomes a call of %s", async (text, name, input) => {
  expect(await ask([user(said(text))])).toMatchObject({ stop: "tools", content: [{ name, input }] });
});

test("messages that share a turn each get their call, and the results are reported", async () => {
  const messages = [user(said("recall gate"), said("read a.txt"))];
  const calls = await ask(messages);
  expect(await answer(withResults(messages, calls, frame("data", "It is 88.")))).toMatch(
    /^`recall` answered:\n> It is 88.\n\n`read` answered:.*not a language model/s,
  );
  expect(await answer(withResults(messages, calls, "No such file.", true))).toContain("`read` failed");
});

test("other talk gets a streamed hint that changes, and says that no language model wrote it", async () => {
  const streamed = [];
  const first = await ask([user(said("hello"))], {}, { onText: (delta) => streamed.push(delta) });
  const second = await answer([user(said("hello")), assistant(first.content[0].text), user(said("What is 2+2?"))]);
  expect(streamed).toEqual([first.content[0].text]);
  expect(second).not.toBe(streamed[0]);
  for (const text of [streamed[0], second]) expect(text).toContain("not a language model");
});

test("it calls no tool that is not offered, and a user cannot ask for housekeeping", async () => {
  expect(await answer([user(said("remember this"))], { tools: [] })).toContain("not a language model");
  expect(await answer([user(said(SUMMARY))])).not.toContain("##");
});

const routes = [
  ["the earlier messages", (instruction) => [...sample, user(instruction)]],
  ["plain text before the instruction", (instruction) => [user(enclose("conversation", sampleText), instruction)]],
  ["plain text after it", (instruction) => [user(instruction, enclose("conversation", `${sampleText}\n## Stray`))]],
];

test.each(routes)("a flush saves real sentences from %s, and then ends in silence", async (_, request) => {
  const reply = await ask(request(FLUSH));
  const notes = reply.content.map(({ input }) => input.note);
  for (const note of notes) expect(sampleText).toContain(note);
  for (const kept of [RULE, "7315", "LEND-4821", "PostgreSQL"]) expect(notes.join()).toContain(kept);
  expect(await answer(withResults(request(FLUSH), reply, "Saved."))).toBe("NO_REPLY");
});

test("a flush leaves out what the notes already hold", async () => {
  const messages = [user(frame("file", "- The code is 7315."), said("The code is 7315. The safe is 9042."), FLUSH)];
  expect((await ask(messages)).content).toMatchObject([{ input: { note: "The safe is 9042." } }]);
});

test.each(routes)("a summary of %s passes the audit, and its rule outlasts the next", async (_, request) => {
  const first = await answer(request(SUMMARY));
  const second = await answer([user(assemble(first, carried), said("We decided to paint the shed."), SUMMARY)]);
  for (const summary of [first, second]) {
    expect(audit(summary, summary, carried)).toEqual([]);
    expect(summary.match(/(?<=^## ).*/gm)).toEqual(HEADINGS);
    expect(summary).toMatch(new RegExp(`## Standing rules\n- .*${RULE}`));
    expect(summary).toContain("7315");
    expect(summary.length).toBeLessThan(2000);
  }
  expect(second).toMatch(/## Decisions\n.*PostgreSQL.*paint the shed/s);
});

test("a focus steers the summary", async () => {
  expect(await answer([...sample, user(SUMMARY)])).not.toContain("deposits");
  expect(await answer([...sample, user(SUMMARY, frame("focus", "the deposits"))])).toContain("deposits");
});

test("the sample is about 7,000 tokens, usage follows the request, and one past the window is refused", async () => {
  const tokens = textTokens(sampleConversation().flatMap(Object.values).join(""));
  expect(tokens).toBeGreaterThan(6300);
  expect(tokens).toBeLessThan(7700);
  const { usage } = await ask([...sample, user(said("hi"))]);
  expect(Math.abs(usage.input / textTokens(sampleText) - 1)).toBeLessThan(0.15);
  expect(model.prices(usage.input)).toBeUndefined();
  await expect(ask([...sample, ...sample, ...sample, user(said("hi"))])).rejects.toThrow(OverflowError);
});

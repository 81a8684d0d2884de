import { expect, test } from "vitest";
import { OUTCOME_UNKNOWN } from "../../src/agent/tool-step.js";
import { Outline } from "../../src/chat/outline.js";
import { effectsOf, listEffects } from "../../src/commands/effects.js";
import { lastExchange, repeatsExchange } from "../../src/context/exchange.js";
import { textOf } from "../../src/context/messages.js";
import { toPrompt } from "../../src/context/prompt.js";
import { History, image, text, thought } from "./history.js";

const aside = (topic, more = {}) => ({ kind: "aside", topic, text: topic, ...more });
const from = (role, words, more = {}) => ({
  kind: "user",
  sender: { id: role, name: role, role },
  text: words,
  parts: [text(words)],
  ...more,
});
const shown = ({ view }) => view.items.map((item) => textOf(item.content ?? item.parts) || "call");
const retract = (history, reason) => history.add({ kind: "retraction", reason, from: lastExchange(history.view).from });
const answered = () => new History().user("one").reply("1");

function busy() {
  const history = answered().add(aside("overheard")).add(aside("recall")).user("two").user("three").step(["out"]);
  history.add(aside("timing")).add(from("owner", "four", { joined: true }));
  return history
    .add(aside("job", { joined: true }))
    .reply("2")
    .add(aside("pin"))
    .add(aside("notice"));
}

test("undo takes all the messages of an exchange, and leaves what happened beside it", () => {
  const history = retract(busy(), "undo");
  expect(shown(history)).toEqual(["one", "1", "overheard", "job", "pin", "notice"]);
  expect(shown(retract(history, "undo"))).toEqual(["overheard", "job", "pin", "notice"]);
  expect(lastExchange(history.view)).toBeUndefined();
});

test("retry takes only the answer, however often, and a rebuilt session knows what was taken", () => {
  const history = busy();
  for (const attempt of ["3", "4"]) retract(history, "retry").reply(attempt);
  expect(shown(history)).toEqual("one 1 overheard recall two three four job pin notice 4".split(" "));
  const outline = new Outline();
  for (const entry of history.all) outline.add(entry);
  expect(outline.session(1).retracted).toEqual([[5, history.lastSeq - 1, "retry"]]);
});

test.each([
  ["a stopped request", (history) => history.user("a").add(aside("stopped")).user("b"), ["b"]],
  ["a turn that failed after a step", (history) => history.user("a").step(["out"]).user("b"), ["b"]],
  ["an unanswered message", (history) => history.user("a").add(aside("notice")).user("b"), ["a", "b"]],
  ["a member's unanswered message", (history) => history.add(from("member", "a")).user("b"), ["b"]],
  ["a job's end", (history) => history.user("a").reply("started").add(aside("job")), ["job"]],
])("the last exchange after %s", (_, write, expected) => {
  const { asks } = lastExchange(write(answered()).reply("done").view);
  expect(asks.map(({ entry }) => entry.text)).toEqual(expected);
});

test("the prompt before the exchange stays as it was, with its thinking and a cache mark", () => {
  const history = new History().user("one").reply([thought(), text("1")]);
  const { messages } = toPrompt(history.view);
  history.user("two").step(["out"], { before: [thought()] });
  expect(toPrompt(retract(history, "undo").view)).toMatchObject({ messages, marks: [{ message: 0 }, { message: 1 }] });
});

test("thinking that an edit inside the exchange has spoiled stays dropped", () => {
  const history = new History()
    .user("one")
    .step(["out"])
    .reply([thought(), text("1")]);
  history.user("two").step(["out"], { before: [thought()] });
  history.project([{ seq: 4, parts: [text("gone")], how: "cleared" }], true);
  expect(retract(history, "undo").view.items.at(-1).content).toEqual([text("1")]);
});

test("a retry shows a picture again that was taken out of its message", () => {
  const history = new History().user("look", image());
  history.project([{ seq: 2, parts: [text("removed")], how: "media" }]).reply("I cannot see it.");
  expect(retract(history, "retry").view.items[0].parts).toEqual([text("look"), image()]);
});

test("a summary covers an exchange if it was cut there, or holds words that only the exchange has", () => {
  const cutInside = answered().user("two").step(["out"]).reply("2").compact(5, { request: "two" });
  expect(lastExchange(cutInside.view)).toBe("summarised");
  const history = new History().user("my cat is ill").reply("Oh.").user("is 고양이 a walrus?").reply("No.");
  const repeats = (summary) => repeatsExchange(summary, lastExchange(history.view), history.all.slice(0, 3));
  expect(["The cat is ill.", "Asked about a Walrus.", "고양이"].map(repeats)).toEqual([false, true, true]);
});

test("only calls that changed something, or may have, are listed", async () => {
  const history = new History().user("go");
  for (const [tool, input, result, more] of [
    ["read", { path: "a" }, "text"],
    ["write", { path: "a.md" }, "Saved"],
    ["write", { path: "a.md" }, "Saved"],
    ["write", { path: "b.md" }, "Nothing was written", { isError: true }],
    ["exec", { command: "rm x" }, "Not run: the user denied it.", { isError: true }],
    ["exec", { command: "make" }, "[Exit code 2]", { isError: true, source: "command output" }],
    ["edit", { path: "c.md" }, OUTCOME_UNKNOWN, { isError: true }],
    ["remember", { note: "Known." }, "Already saved."],
    ["schedule", { action: "list" }, "None."],
    ["schedule", { action: "cancel" }, "Task abc123 is cancelled."],
    ["mcp_call", { tool: "mail__read" }, "No mail."],
    ["mcp_call", { tool: "mail__send", input: '{"to":"ann"}' }, "Sent."],
  ]) {
    Object.assign(history.step([result], { tool, input }).all.at(-1), more);
  }
  const effects = await effectsOf(history.view.items, {
    find: async (name) => ({ repeatable: name.endsWith("read") }),
  });
  expect(effects).toEqual([
    "wrote a.md",
    "ran the command: make (it failed)",
    "edited c.md (interrupted, so perhaps not)",
    "cancelled the reminder abc123",
    'called mail__send {"to":"ann"}',
  ]);
  expect(listEffects(effects, 1)).toBe("- wrote a.md\n- and 4 more calls");
});

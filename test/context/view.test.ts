import { expect, test } from "vitest";
import { firstDifference, printOf } from "../../src/agent/cache-miss.js";
import { toPrompt } from "../../src/context/prompt.js";
import { History, text, thought } from "./history.js";

const thinking = ({ view }) =>
  view.items
    .filter(({ kind }) => kind === "assistant")
    .map(({ content: [first] }) => (first.type !== "thinking" ? "dropped" : first.stale ? "stale" : "kept"));

function looping(steps) {
  const history = new History().user("go");
  for (let step = 0; step < steps; step++) history.step(["out"], { before: [thought()] });
  return history;
}
const clear = (seq) => [{ seq, parts: [text("gone")], how: "cleared" }];

test("a call without a result is given one, and a result without a call is left out", () => {
  const history = new History().user("go").step(["one", "two"]);
  history.all[3] = { ...history.all[3], callId: "stray" };
  const { messages } = toPrompt(history.user("hello").view);
  expect(messages.at(-1).content).toMatchObject([
    { callId: "call2_1", isError: false },
    { callId: "call2_0", isError: true },
    text("hello"),
  ]);
});

test("an edit between turns drops the thinking after it, and keeps what came before and what comes next", () => {
  const history = looping(3)
    .project(clear(4))
    .reply([thought(), text("Done.")]);
  expect(thinking(history)).toEqual(["kept", "dropped", "dropped", "kept"]);
});

test("an edit inside a tool loop leaves the newest step its thinking, marked as stale until the next edit", () => {
  const history = looping(3)
    .project(clear(4), true)
    .step(["out"], { before: [thought()] });
  expect(thinking(history)).toEqual(["kept", "dropped", "stale", "kept"]);
  expect(thinking(history.project(clear(6)))).toEqual(["kept", "dropped", "dropped", "dropped"]);
});

test("undoing a compaction shows the summary before it again", () => {
  const history = new History().turns(4).compact(4, { summary: "first" }).compact(8, { summary: "second" });
  history.add({ kind: "undo", compaction: history.view.summary.seq }).activeFrom = 4;
  expect(history.view.summary.entry.summary).toBe("first");
  expect(history.view.items.map(({ seq }) => seq)).toEqual([4, 5, 6, 7, 8, 9]);
});

test("cache marks lie where the last request ended and at the end; after an edit, before that edit", () => {
  const history = looping(3);
  expect(toPrompt(history.view).marks.map(({ message }) => message)).toEqual([4, 6]);
  expect(toPrompt(history.project(clear(6)).view).marks.map(({ message }) => message)).toEqual([2, 6]);
});

test("two requests' fingerprints show where they first differ", () => {
  const print = (history, { model = "m", ...changes } = {}) =>
    printOf(model, { system: "s", tools: [], ...toPrompt(history.view), ...changes });
  const earlier = print(looping(2));
  expect(firstDifference(earlier, print(looping(3)))).toBeUndefined();
  expect(firstDifference(earlier, print(looping(3).project(clear(4))))).toBe("messages.2");
  expect(firstDifference(earlier, print(looping(3), { system: "t" }))).toBe("system");
  expect(firstDifference(earlier, print(looping(3), { tools: [{ name: "a" }], system: "t" }))).toBe("tools");
  expect(firstDifference(earlier, print(looping(3), { model: "n" }))).toBe("model");
});

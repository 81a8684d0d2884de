import { expect, test } from "vitest";
import { serverClearing } from "../../src/context/clearing.js";
import { textOf } from "../../src/context/messages.js";
import { planPrune, planSqueeze, pruningRoute } from "../../src/context/prune.js";
import { contextTokens } from "../../src/context/size.js";
import { filler } from "../support/script.js";
import { History, image, settingsWith, text } from "./history.js";

const CLEARED = "[Old tool result content cleared]";
const pruning = (contextPruning = {}) => settingsWith({ contextPruning }).contextPruning;

/** A turn for each output, and three more without tools. */
function reading(outputs, tool = "read", history = new History()) {
  for (const output of outputs) history.user("read it").step([output], { tool }).reply("Read.");
  return history.turns(3, 20);
}
const many = (count, chars) => Array.from({ length: count }, (_, index) => filler(chars, index));
const windowAt = (history, share) => contextTokens(history.view) / share;
const hows = (replacements) => replacements.map(({ how }) => how);

test("a round needs the context to fill 30% of the window", () => {
  const history = reading(many(4, 20_000));
  expect(planPrune(history.view, windowAt(history, 0.299), pruning())).toEqual([]);
  expect(planPrune(history.view, windowAt(history, 0.301), pruning())).toHaveLength(4);
});

test("a result over 4,000 characters keeps its first and last 1,500 and its picture, and one of 4,000 stays", () => {
  const long = `${"a".repeat(1500)}${"b".repeat(1001)}${"c".repeat(1500)}`;
  const history = reading(["d".repeat(4000), [text(long), image()]]);
  expect(planPrune(history.view, windowAt(history, 0.4), pruning()).map(({ parts }) => parts)).toEqual([
    [text(`${"a".repeat(1500)}\n... [trimmed: recall finds the rest] ...\n${"c".repeat(1500)}`), image()],
  ]);
});

test("a result made only of emoji is trimmed between characters", () => {
  const history = reading([`x${"🐝".repeat(3000)}x`]);
  const [{ parts }] = planPrune(history.view, windowAt(history, 0.4), pruning());
  expect(textOf(parts)).toMatch(/^x(🐝){749}\n.*trimmed.*\n(🐝){749}x$/u);
});

test("results are cleared oldest first, just until the context is under half the window", () => {
  const history = reading(many(30, 3900));
  const window = windowAt(history, 0.6);
  const replacements = planPrune(history.view, window, pruning());
  const results = history.all.filter(({ kind }) => kind === "result").slice(0, replacements.length);
  expect(replacements).toEqual(results.map(({ seq }) => ({ seq, how: "cleared", parts: [text(CLEARED)] })));
  const left = contextTokens(history.project(replacements).view);
  expect(left).toBeLessThan(window / 2);
  expect(left).toBeGreaterThan(window / 2 - 1100);
});

test("nothing is cleared if trimming was enough, or if under 50,000 prunable characters remain", () => {
  const trimmable = reading(many(20, 20_000));
  expect(new Set(hows(planPrune(trimmable.view, windowAt(trimmable, 0.8), pruning())))).toEqual(new Set(["trimmed"]));
  const few = reading(many(12, 3900));
  expect(planPrune(few.view, windowAt(few, 0.9), pruning())).toEqual([]);
});

test("turning hard clearing off skips that step alone, and its placeholder can be set", () => {
  const history = reading([...many(30, 3900), filler(5000)]);
  const plan = (hardClear) => planPrune(history.view, windowAt(history, 0.8), pruning({ hardClear }));
  expect(hows(plan({ enabled: false }))).toEqual(["trimmed"]);
  expect(plan({ placeholder: "[gone]" }).find(({ how }) => how === "cleared").parts).toEqual([text("[gone]")]);
});

test("the last three assistant messages keep their results, and so does all before the first user message", () => {
  const history = new History().step([filler(9000)]).user(filler(9000));
  for (let step = 0; step < 4; step++) history.step([filler(9000), filler(9000)]);
  expect(planPrune(history.view, windowAt(history, 0.9), pruning()).map(({ seq }) => seq)).toEqual([6, 7]);
  const short = new History()
    .user("go")
    .step([filler(9000)])
    .reply("Done.");
  expect(planPrune(short.view, windowAt(short, 0.9), pruning())).toEqual([]);
});

test.each([
  [{ allow: ["web_*"] }, ["web_fetch"]],
  [{ deny: ["READ"] }, ["exec", "web_fetch"]],
  [{ allow: ["*"], deny: ["*e*c*"] }, ["read"]],
  [{ allow: ["r.ad"] }, []],
])("allow and deny choose the tools on both sides, and deny wins: %j", (tools, prunable) => {
  const names = ["read", "exec", "web_fetch"];
  // Only `read` is still on offer.
  const history = new History({ tools: [{ name: "read", description: "", inputSchema: {} }] });
  for (const name of names) reading([filler(9000)], name, history);
  const pruned = planPrune(history.view, windowAt(history, 0.4), pruning({ tools }));
  expect(pruned.map(({ seq }) => history.all[seq - 1].tool)).toEqual(prunable);
  expect(serverClearing(history.view, 200_000, pruning({ tools })).excludeTools).toEqual(
    names.filter((name) => !prunable.includes(name)),
  );
});

test.each([
  [100_000, 50_000, 12_500],
  [1_000_000, 300_000, 50_000],
])("in a window of %i the server is asked to clear from %i, and at least %i", (window, trigger, least) => {
  expect(serverClearing(new History().view, window, pruning())).toMatchObject({
    triggerTokens: trigger,
    clearAtLeastTokens: least,
  });
});

test("the server is asked to keep every result that the model has yet to read", () => {
  const history = new History().user("look");
  const kept = () => serverClearing(history.view, 200_000, pruning()).keepToolUses;
  history.step(["a", "b", "c", "d", "e"]);
  expect(kept()).toBe(5);
  history.step(["f"]);
  expect(kept()).toBe(3);
});

const HOUR = 3_600_000;
test.each([
  [{}, { anthropicCredential: "api-key", serverClearing: true }, { side: "server" }],
  [{ mode: "off" }, { anthropicCredential: "api-key", serverClearing: true }, { side: "off" }],
  [{}, { anthropicCredential: "api-key" }, { side: "client", ttlMs: HOUR }],
  [{}, { anthropicCredential: "token" }, { side: "client", ttlMs: HOUR }],
  [{ ttl: "2h" }, { anthropicCredential: "token" }, { side: "client", ttlMs: 2 * HOUR }],
  [{ mode: "cache-ttl" }, { anthropicCredential: "token" }, { side: "client", ttlMs: 300_000 }],
  [{ ttl: "2h" }, {}, { side: "off" }],
  [{ mode: "cache-ttl" }, {}, { side: "client", ttlMs: 300_000 }],
])("defaults by provider fill only what is unset: %j with %j", (written, traits, route) => {
  expect(pruningRoute(pruning(written), traits)).toEqual(route);
});

test("when nothing fits, all older results give way before one that the model has not seen", () => {
  const history = new History()
    .user("go")
    .step(many(3, 3000))
    .step([filler(9000)]);
  const size = contextTokens(history.view);
  expect(planSqueeze(history.view, size - 1400, CLEARED).map(({ seq }) => seq)).toEqual([4, 5]);
  expect(hows(planSqueeze(history.view, size - 3000, CLEARED))).toEqual(["cleared", "cleared", "cleared", "trimmed"]);
});

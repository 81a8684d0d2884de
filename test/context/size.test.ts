import { expect, test } from "vitest";
import { head, tail } from "../../common/text.js";
import { startsAt, thresholdReached } from "../../src/context/cut.js";
import { breakdown, calibration, contextTokens } from "../../src/context/size.js";
import { abridge, blockTokens, headTokens, textTokens } from "../../src/context/tokens.js";
import { filler } from "../support/script.js";
import { History, image, limitsFor } from "./history.js";

test.each([
  ["Chinese", "明天下午给花园浇水"],
  ["Japanese", "あしたは庭に水をやる"],
  ["Korean", "내일정원에물을줍니다"],
])("%s counts about a token a character, in text and in tool arguments", (_, sentence) => {
  const words = sentence.repeat(100);
  const call = { type: "call", id: "1", name: "write", input: { content: words } } as const;
  for (const tokens of [textTokens(words), blockTokens(call)]) {
    expect(tokens / words.length).toBeGreaterThanOrEqual(1);
    expect(tokens / words.length).toBeLessThan(1.3);
  }
});

test("Cyrillic, emoji, code and JSON count as denser than English", () => {
  const density = (sample) => textTokens(sample.repeat(50)) / (sample.length * 50);
  const english = density("The hive needs a new frame. ");
  expect(english).toBeCloseTo(0.25, 1);
  for (const sample of ["Улью нужна рамка. ", "🐝🍯", "if(a[i]!==0){b+=1;}", '{"id":4711,"at":[1,2]}']) {
    expect(density(sample), sample).toBeGreaterThan(english * 1.5);
  }
});

test("a picture counts by its pixels, up to the provider's cap", () => {
  expect(blockTokens(image("a", 280, 280))).toBeCloseTo(100, -1);
  expect(blockTokens(image("a", 8000, 8000))).toBeLessThan(4800);
});

test("the context is the last request's real size, and only what came since is estimated", () => {
  const history = new History().turns(20).user("go on").measuredReply(30_000);
  expect(contextTokens(history.view)).toBeCloseTo(30_000, -2);
  const before = contextTokens(history.view);
  history.user(filler(4000));
  expect(contextTokens(history.view) - before).toBeCloseTo(1000 * calibration(history.view), -2);
});

test("ten calls of one size leave the context at that size, not at their sum", () => {
  const history = new History().turns(30);
  for (let call = 0; call < 10; call++) history.user("next").measuredReply(30_000);
  expect(contextTokens(history.view)).toBeCloseTo(30_000, -2);
});

test("after a compaction the size is reckoned anew, at the rate that the provider has shown", () => {
  const history = new History().turns(20).user("go on");
  history.measuredReply(history.view.estimate * 2).compact(history.lastSeq - 3);
  expect(contextTokens(history.view)).toBe(history.view.estimate * 2);
});

test("a low rate is not trusted for text that the provider has not counted, whether new or brought back", () => {
  const history = new History().turns(10).compact(20).user("go on");
  history.measuredReply(history.view.estimate * 0.5);
  const before = contextTokens(history.view);
  history.add({ kind: "undo", compaction: history.view.summary.seq }).activeFrom = 1;
  expect(contextTokens(history.view) - before).toBeGreaterThan(7500);
  history.user("꿀".repeat(3000)).compact(20);
  expect(contextTokens(history.view) - before).toBeGreaterThan(2900);
});

test("what the server has cleared is not in the context, and does not skew the estimates", () => {
  const history = new History().user("read").step([filler(40_000)]);
  history.measuredReply(history.view.estimate - 9000, { toolUses: 1, tokens: 9000 });
  const { view } = history;
  expect(calibration(view)).toBe(1);
  expect(contextTokens(view)).toBe(view.estimate - 9000);
  expect(Object.values(breakdown(view)).reduce((a, b) => a + b)).toBeCloseTo(contextTokens(view), -1);
});

test.each([
  [1_000_000, 980_000],
  [200_000, 180_000],
  [80_000, 60_000],
  [16_000, 12_000],
])("a window of %i has its limit at %i: less 20,000, or less a quarter", (window, limit) => {
  expect(limitsFor(window).limit).toBe(limit);
});

test("a busy chat starts its compaction earlier than a slow one, and both before the limit", () => {
  const { view } = new History().turns(100);
  const limits = limitsFor(200_000);
  expect(startsAt(view, limits, 1000)).toBe(160_000);
  expect(startsAt(view, limits, 3_600_000)).toBe(176_000);
});

test("the byte limit counts the stored history, even where pruning hides it", () => {
  const limits = limitsFor(200_000, { maxActiveTranscriptBytes: "40kb" });
  const history = new History().user("read").step([filler(30_000)]);
  expect(thresholdReached(history.view, limits, limits.limit)).toBeUndefined();
  history.project([{ seq: history.lastSeq, parts: [], how: "cleared" }]).reply("꿀".repeat(4000));
  expect(thresholdReached(history.view, limits, limits.limit)).toBe("bytes");
});

test("text made only of emoji is cut between characters, at every length", () => {
  const bees = "🐝".repeat(40);
  for (let length = 0; length < 80; length++) {
    const cuts = [head(bees, length), tail(bees, length), headTokens(bees, length), abridge(bees, length)];
    expect([...cuts, abridge(bees, 1000, "…", length + 1)].every((cut) => cut.isWellFormed())).toBe(true);
  }
});

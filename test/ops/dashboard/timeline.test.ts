import fc from "fast-check";
import { expect, test } from "vitest";
import { sum } from "../../../common/compute.js";
import { writeArchive } from "../../../src/chat/archive.js";
import { Home } from "../../../src/config/home.js";
import { columnsOf, MAX_COLUMNS, ticksTo } from "../../../src/ops/dashboard/parts/chart.js";
import { Timelines } from "../../../src/ops/dashboard/parts/timeline.js";
import { tempFolder } from "../../support/folder.js";

/** Every 700th entry is a compaction, and the rest are calls that cost a dollar. */
function entryAt(seq) {
  const usage = { input: 1, cacheRead: seq, cacheWrite5m: 2, cacheWrite1h: 3, output: 0 };
  if (seq % 700 === 0) return { kind: "compaction", seq, at: seq, summary: "## Context\nBees." };
  return { kind: "assistant", seq, at: seq, content: [], call: { usage, dollars: 1, promptTokens: seq + 6 } };
}

const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);
const placeOf = (lastSeq, stamp = "a") => ({ state: { chat: { id: "c" }, stamp }, session: { number: 1, lastSeq } });

function openTimelines(home?) {
  const read = { entries: 0 };
  const timelines = new Timelines({
    home,
    async read(_chat, _session, from, to) {
      read.entries += to - from + 1;
      return range(from, to).map(entryAt);
    },
  });
  return { timelines, read };
}

test("any stretch folds into few columns that keep every call, dollar and edit, and the peak", async () => {
  const { timelines } = openTimelines();
  const seq = fc.integer({ min: 1, max: 9000 });
  const holds = fc.asyncProperty(seq, seq, async (a, b) => {
    const entries = range(Math.min(a, b), Math.max(a, b)).map(entryAt);
    const calls = entries.filter(({ call }) => call);
    const { columns, edits } = columnsOf(await timelines.between(placeOf(9000), Math.min(a, b), Math.max(a, b)));
    expect(columns.length).toBeLessThanOrEqual(MAX_COLUMNS);
    expect(edits).toHaveLength(columns.length + 1);
    expect(sum(columns, ({ dollars }) => dollars)).toBe(calls.length);
    expect(sum(columns, ({ read }) => read)).toBe(sum(calls, (call) => call.seq));
    expect(columns.at(-1)?.tokens).toBe(calls.at(-1)?.call.promptTokens);
    expect(edits.flat()).toHaveLength(entries.length - calls.length);
  });
  await fc.assert(holds, { seed: 1, numRuns: 40, examples: [[700, 700]] });
});

test("old entries are read once, until the chat's stamp changes", async () => {
  const { timelines, read } = openTimelines();
  await timelines.between(placeOf(5010), 1, 5010);
  expect(await timelines.between(placeOf(5020), 1, 5020)).toHaveLength(5020);
  expect(read.entries).toBe(5010 + 20);
  await timelines.between(placeOf(5020, "restored"), 1, 5020);
  expect(read.entries).toBe(5010 + 20 + 5020);
});

test("the newest summaries are found without reading the whole session", async () => {
  const { timelines, read } = openTimelines();
  const before = async (seq) => (await timelines.compactions(placeOf(100_000), seq, 3)).map((each) => each.seq);
  expect(await before(Number.POSITIVE_INFINITY)).toEqual([99_400, 98_700, 98_000]);
  expect(read.entries).toBe(3000);
  expect(await before(1400)).toEqual([700]);
});

test("archive files give the same figures, whatever their messages quote", async () => {
  const home = new Home(tempFolder());
  const text = `벌\n${JSON.stringify(entryAt(1))}`;
  const result = { at: 0, callId: "c", tool: "read", parts: [{ type: "text", text }], kind: "result" };
  const stored = (seq) => [entryAt(seq), { kind: "user", seq, text }, { seq, ...result }][seq % 3];
  for (const [from, to] of [
    [1, 600],
    [400, 1100],
    [1101, 2000],
  ])
    await writeArchive(home.archive("c"), 1, range(from, to).map(stored));
  const place = { ...placeOf(2000), session: { number: 1, lastSeq: 2000, archivedSeq: 2000 } };
  const { timelines, read } = openTimelines(home);
  const expected = (await openTimelines().timelines.between(placeOf(2000), 1, 2000)).filter(({ seq }) => seq % 3 === 0);
  expect(await timelines.between(place, 1, 2000)).toEqual(expected);
  expect(read.entries).toBe(0);
});

test.each([
  [46_475, 5, [0, 10_000, 20_000, 30_000, 40_000, 50_000]],
  [181_000, 5, [0, 50_000, 100_000, 150_000, 200_000]],
  [0.056, 2, [0, 0.05, 0.1]],
])("an axis up to %d has round ticks", (largest, steps, ticks) => {
  expect(ticksTo(largest, steps)).toEqual(ticks);
});

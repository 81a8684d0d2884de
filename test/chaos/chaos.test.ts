import { beforeAll, describe, expect, test } from "vitest";
import { tempFolder } from "../support/folder.js";
import { check } from "./checker.js";
import { runChaos } from "./run.js";

const SHORT = { seed: 1, chats: 12, messages: 600, faults: 19, seconds: 20, workers: 2 };
const UNFENCED = { ...SHORT, messages: 300, faults: 6, seconds: 8, kinds: ["Redis's answers lost"], without: "fence" };

let fenced;
let unfenced;
beforeAll(async () => {
  [fenced, unfenced] = await Promise.all([SHORT, UNFENCED].map((plan) => runChaos(plan, tempFolder())));
}, 300_000);

test("nothing is lost, doubled or miscounted under one fault of every kind", () => {
  expect(check(fenced.evidence).problems).toEqual([]);
  expect(Object.keys(fenced.faults)).toHaveLength(SHORT.faults);
  const { chats } = fenced.evidence;
  expect(chats.some(({ tally }) => tally.includes("run"))).toBe(true);
  expect(chats.some(({ sessions }) => sessions.some(({ compactions }) => compactions))).toBe(true);
  for (const kind of Object.keys(chats[0].sent))
    expect(
      chats.some(({ sent }) => sent[kind] > 0),
      kind,
    ).toBe(true);
});

test("the checker fails a build without the fence", () => {
  // A commit that is made twice doubles its messages or, if it holds entries, collides with them.
  expect(check(unfenced.evidence).problems).toContainEqual(expect.stringMatching(/doubled|ID specified in XADD/));
});

describe("the checker notices", () => {
  const replies = ({ shown }) => shown.filter(({ text, inDoubt }) => text.endsWith("Over") && !inDoubt);
  const entryOf = ({ sessions }, kind, matches = () => true) =>
    sessions.flatMap(({ entries }) => entries).find((each) => each.kind === kind && matches(each));

  test.each([
    ["replies lost", (chat) => chat.shown.splice(chat.shown.indexOf(replies(chat)[0]), 1)],
    ["replies doubled", (chat) => chat.shown.push({ ...replies(chat)[0] })],
    ["replies out of order", (chat) => chat.shown.reverse()],
    ["a stray message", (chat) => chat.shown.push({ text: "Half an", inDoubt: false })],
    ["stored messages lost", (chat) => chat.sent.ask++],
    [
      "answers lost",
      (chat) => {
        // A notice about some other turn excuses nothing.
        chat.shown.push({ text: "Your message is kept", inDoubt: false });
        entryOf(chat, "assistant", ({ content }) => content[0].text?.includes("to (0")).content = [];
      },
    ],
    ["was shown to the model", (chat) => Object.assign(chat.forgotten, { 0: 0 })],
    ["runs of the unsafe tool doubled", (chat) => Object.assign(chat, { tally: `${chat.tally}\n${chat.tally}` })],
    ["answers no open call", (chat) => Object.assign(entryOf(chat, "result"), { callId: "other" })],
    ["miscounts its compactions", (chat) => chat.sessions[0].compactions++],
    ["calls are booked", (chat) => Object.assign(chat.calls, { booked: chat.calls.made + 1 })],
    ["of which besom counted", (chat) => chat.shown.push(...Array(500).fill({ text: "Half", inDoubt: true }))],
  ])("%s", (problem, tamper) => {
    const evidence = structuredClone(fenced.evidence);
    tamper(evidence.chats.find(({ tally }) => tally.includes("run")));
    expect(check(evidence).problems).toContainEqual(expect.stringContaining(problem));
  });
});

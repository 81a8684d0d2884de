import { beforeAll, describe, expect, test } from "vitest";
import { tempFolder } from "../support/folder.js";
import { jobsIn } from "./check-work.js";
import { check } from "./checker.js";
import { entriesOf } from "./compare.js";
import { READ_BY_TASKS } from "./model.js";
import { runChaos } from "./run.js";

const SHORT = { seed: 1, chats: 12, messages: 600, faults: 19, seconds: 18, workers: 2 };
const UNFENCED = { ...SHORT, messages: 300, faults: 6, seconds: 8, kinds: ["Redis's answers lost"], without: "fence" };
/** The places of the two owners, whose first turns start a task and a job. */
const [WITH_TASK, WITH_JOB] = [3, 4];

let fenced;
let unfenced;
beforeAll(async () => {
  [fenced, unfenced] = await Promise.all([SHORT, UNFENCED].map((plan) => runChaos(plan, tempFolder())));
}, 300_000);

test("nothing is lost, doubled or miscounted under one fault of every kind", () => {
  expect(check(fenced.evidence).problems).toEqual([]);
  expect(Object.keys(fenced.faults)).toHaveLength(SHORT.faults);
  const { chats } = fenced.evidence;
  expect(chats.some(({ tally }) => tally.edits.includes("run"))).toBe(true);
  expect(chats.some(({ sessions }) => sessions.some(({ compactions }) => compactions))).toBe(true);
  for (const kind of Object.keys(chats[0].sent))
    expect(
      chats.some(({ sent }) => sent[kind] > 0),
      kind,
    ).toBe(true);
});

test("the run had joins, typed approvals, a job and a task", () => {
  const { chats } = fenced.evidence;
  for (const chat of [chats[WITH_TASK], chats[WITH_JOB]]) {
    expect(entriesOf(chat)).toContainEqual(expect.objectContaining({ kind: "user", joined: true }));
    expect(chat.tally.commands).toContain(chat.plainYeses[0]);
    expect(jobsIn(chat)[0].isComplete).toBe(true);
  }
  expect(entriesOf(chats[WITH_TASK]).find(({ topic }) => topic === "job").text).toContain("and read its file");
});

test("the checker fails a build without the fence", () => {
  // A commit that is made twice doubles its messages or, if it holds entries, collides with them.
  expect(check(unfenced.evidence).problems).toContainEqual(expect.stringMatching(/doubled|ID specified in XADD/));
});

describe("the checker notices", () => {
  const replies = ({ shown }) => shown.filter(({ text, inDoubt }) => text.endsWith("Over") && !inDoubt);
  const entryOf = (chat, kind, matches = () => true) =>
    entriesOf(chat).find((each) => each.kind === kind && matches(each));
  const firstReport = (chat) => entryOf(chat, "aside", ({ topic }) => topic === "job");
  const firstCommand = ({ tally }) => tally.commands.split("\n")[0];

  function expectNoticed(problem: string, place: number, tamper) {
    const evidence = structuredClone(fenced.evidence);
    tamper(evidence.chats[place], evidence);
    expect(check(evidence).problems).toContainEqual(expect.stringContaining(problem));
  }

  test.each([
    ["replies lost", (chat) => chat.shown.splice(chat.shown.indexOf(replies(chat)[0]), 1)],
    ["replies doubled", (chat) => chat.shown.push({ ...replies(chat)[0] })],
    ["replies out of order", (chat) => chat.shown.reverse()],
    ["a stray message", (chat) => chat.shown.push({ text: "Half an", inDoubt: false })],
    ["stored messages lost", (chat) => chat.sent.ask++],
    [
      "answers lost",
      (chat) => {
        // Without a command, a notice about some other turn excuses nothing.
        chat.commands = [];
        chat.shown.push({ text: "Your message is kept", inDoubt: false });
        entryOf(chat, "assistant", ({ content }) => content[0].text?.includes("to (0")).content = [];
      },
    ],
    ["was shown to the model", (chat) => Object.assign(chat.forgotten, { 0: 0 })],
    ["answers no open call", (chat) => Object.assign(entryOf(chat, "result"), { callId: "other" })],
    ["miscounts its compactions", (chat) => chat.sessions[0].compactions++],
    ["reply calls are booked", (chat) => Object.assign(chat.booked, { reply: chat.made.reply + 1 })],
    ["of which besom counted", (chat) => chat.shown.push(...Array(500).fill({ text: "Half", inDoubt: true }))],
    ["not after a step's results", (chat) => Object.assign(entryOf(chat, "user"), { joined: true })],
    [
      "joined a turn that did not answer it",
      ({ sessions: [{ entries }] }) => {
        const other = { kind: "assistant", content: [{ type: "text", text: "Answer 0-0 to () no Over" }] };
        entries.splice(entries.findIndex(({ joined }) => joined) + 1, 0, other);
      },
    ],
    ["what a task read", (chat) => Object.assign(entryOf(chat, "result").parts[0], { text: READ_BY_TASKS })],
    ["what a task read", (chat) => chat.made.leaks++],
    ["delegation calls are booked", (chat) => Object.assign(chat.booked, { delegation: 1 })],
    ["delegation calls are booked", (chat) => Object.assign(chat.booked, { delegation: chat.made.delegation + 1 })],
    ["question was left open", (chat) => Object.assign(chat.state, { jobQuestions: [{}] })],
    ["left in Redis", (_, { left }) => left.keys.push("besom:chat:1:jobs")],
    ["left running", (_, { left }) => left.commands.push("sleep")],
  ])("%s", (problem, tamper) => expectNoticed(problem, WITH_TASK, tamper));

  describe.each([
    ["a task", WITH_TASK],
    ["a command that became a job", WITH_JOB],
  ])("of %s", (_, place) => {
    test.each([
      ["ends of jobs lost", (chat) => Object.assign(firstReport(chat), { topic: "notice" })],
      ["ends of jobs doubled", (chat) => chat.sessions[0].entries.push(firstReport(chat))],
      ["ends of jobs doubled", (chat) => chat.sessions[0].entries.push({ text: "The user cancelled job 1." })],
      [
        "unsafe tool doubled",
        (chat) => Object.assign(chat.tally, { edits: `${chat.tally.edits}\n${firstCommand(chat)}` }),
      ],
      ["unsafe tool lost", (chat) => Object.assign(chat.tally, { commands: "" })],
      ["never approved", (chat) => Object.assign(chat, { approved: [], plainYeses: [] })],
    ])("%s", (problem, tamper) => expectNoticed(problem, place, tamper));
  });
});

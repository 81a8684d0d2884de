import { expect, test } from "vitest";
import { APPROVAL_LIFETIME_MS, newChatState } from "../../src/chat/state.js";
import { nextAction } from "../../src/worker/next-action.js";
import { ADA, chatOf } from "../support/seed.js";

const NOW = 1_000_000;
const GUEST = { id: "telegram:2", name: "Guest", role: "guest" };

const message = (more = {}) => ({
  kind: "message",
  sender: ADA,
  addressed: true,
  text: "hello",
  attachments: [],
  at: NOW,
  address: {},
  ...more,
});
const command = (name) => ({ kind: "command", name, sender: ADA, at: NOW, address: {} });
const inPhase = (phase, more = {}) => ({
  turn: { order: 1, asker: ADA, askerIds: [ADA.id], phase, steps: 0, startedAt: NOW, ...more },
});
const working = (more = {}) => inPhase({ kind: "model" }, { steps: 1, ...more });
const opening = (more = {}) => inPhase({ kind: "model" }, more);
const forward = message({ forwardedFrom: "Courier" });
const yes = (more = {}) => message({ text: "Yes, go ahead!", ...more });
const task = (more = {}) => ({ kind: "task", id: "t", at: NOW, ...more });
const ended = (sender = ADA) => ({ kind: "ended", sender });
const pending = (id, at = NOW - 5000) => ({
  kind: "approval",
  id,
  question: `Run this?\n\nmake ${id}`,
  needs: "owner",
  asked: { at, order: 1 },
});
const jobAsks = (followedBy?) => ({
  jobQuestions: [{ job: 1, approval: { ...pending("j"), followedBy }, asker: ADA }],
});
const compaction = (kind, reason = "limit") => ({ compaction: { id: "c", phase: { kind }, reason } });
const approval = (at?) => inPhase(pending("q", at));
const outage = (more = {}) =>
  inPhase({ kind: "suspended", suspension: { cause: "outage", retryAt: NOW + 1, ...more } });

/** The items have the orders 2, 3 and so on, which are also their ids. */
function decide(state, values = [], stopOrder = 0) {
  const items = values.map((value, index) => ({ id: String(index + 2), order: index + 2, value }));
  const action = nextAction(
    { ...newChatState(chatOf("telegram-1"), 0), ...state },
    { items, stopOrder, interrupted: false },
    NOW,
  );
  return [action.kind, ...(action.items ?? []).map(({ order }) => order)].join(" ");
}

test.each([
  [
    "messages with the same rights share a turn",
    {},
    [message(), message(), message({ sender: GUEST })],
    "openTurn 2 3",
  ],
  ["a command ends a run of messages", {}, [message(), command("new"), message()], "openTurn 2"],
  ["overheard talk is stored before the turn opens", {}, [message(), message({ addressed: false })], "overhear 3"],
  ["a report passes everything", approval(), [message(), { kind: "report" }], "reports 3"],
  ["a ready summary is applied between turns", compaction("ready"), [message()], "applyCompaction"],
  ["one that only saves money waits for the next turn", compaction("ready", "economy"), [], "idle"],
  ["a summary does not interrupt a turn", { ...compaction("ready"), ...inPhase({ kind: "tools" }) }, [], "agentStep"],
  [
    "a full chat waits for its summary",
    { ...compaction("preparing"), ...inPhase({ kind: "awaitingCompaction" }) },
    [],
    "waitForCompaction",
  ],
  ["and goes on if that is dropped", inPhase({ kind: "awaitingCompaction" }), [], "agentStep"],
  [
    "a press passes the commands that wait",
    approval(),
    [command("pin"), { kind: "press", action: "deny:q" }],
    "decideApproval 3",
  ],
  ["a later message withdraws a question", approval(), [message()], "withdrawApproval"],
  ["an earlier one does not", approval(), [message({ at: NOW - 9000 })], "explainWait"],
  ["a question expires", approval(NOW - APPROVAL_LIFETIME_MS), [], "withdrawApproval"],
  ["other people wait out an outage", outage(), [message({ sender: GUEST })], "wait"],
  ["commands pass them", outage(), [message({ sender: GUEST }), command("model")], "command 3"],
  ["a task prompts one attempt", outage(), [{ kind: "task" }], "resumeTurn"],
  ["and no second", outage({ triedFor: "2" }), [{ kind: "task" }], "task 2"],
  ["a retry is made when it is due", outage({ retryAt: NOW }), [], "resumeTurn"],

  ["a message joins a turn after a step's results", working(), [message(), message()], "joinTurn 2 3"],
  ["but not while calls are open", inPhase({ kind: "tools" }, { steps: 1 }), [message()], "agentStep"],
  ["it passes those with other rights", working(), [message({ sender: GUEST }), message()], "joinTurn 3"],
  ["but no command", working(), [command("new"), message()], "agentStep"],
  ["the talk before it is stored first", working(), [message({ addressed: false }), message()], "overhear 2"],
  ["a job's end joins too", working(), [ended(GUEST), ended()], "joinTurn 3"],
  ["a forward joins its comment before the first step", opening(), [forward], "joinTurn 2"],
  ["and a comment its forward", opening({ hasMaterial: true }), [message()], "joinTurn 2"],
  ["a few times at most", opening({ restarts: 5 }), [forward], "agentStep"],
  ["and never a reminder's turn", opening({ task: {} }), [forward], "agentStep"],
  ["other messages do not start a call again", opening(), [message()], "agentStep"],
  ["the jobs of people with the same rights share a turn", {}, [ended(), ended(GUEST), ended()], "jobsEnded 2 4"],
  ["other people's jobs wait out an outage", outage(), [ended(GUEST)], "wait"],

  ["a typed yes answers a question", approval(), [yes()], "decideApproval 2"],
  ["unless it was written before", approval(), [yes({ at: NOW - 9000 })], "explainWait"],
  ["or by someone who may not decide", approval(), [yes({ sender: GUEST })], "explainWait"],
  ["or forwarded", approval(), [yes({ forwardedFrom: "Courier" })], "withdrawApproval"],
  ["or is a reply to something else", approval(), [yes({ quote: { by: "bot", text: "Tea?" } })], "withdrawApproval"],
  ["in a group it needs no mention", approval(), [yes({ addressed: false })], "decideApproval 2"],
  [
    "unless someone has spoken since",
    approval(),
    [message({ sender: GUEST, addressed: false }), yes({ addressed: false })],
    "wait",
  ],
  ["a job's question is answered while a turn works", { ...jobAsks(), ...working() }, [yes()], "decideApproval 2"],
  ["other messages leave it open", jobAsks(), [message(), yes()], "openTurn 2 3"],
  ["once the chat has gone on, a yes is a message", jobAsks("request"), [yes()], "openTurn 2"],
  ["but the button's word answers", jobAsks("request"), [yes({ text: "Approve" })], "decideApproval 2"],
  ["an ok answers the last thing said", jobAsks(), [yes({ text: "ok" })], "decideApproval 2"],
  ["after anything else it is unclear", jobAsks("statement"), [yes({ text: "ok thanks 👍" })], "askIfMeant 2"],
  ["which a yes is not", jobAsks("statement"), [yes({ text: "ok, do it" })], "decideApproval 2"],
  ["with two questions open, a yes is unclear", { ...jobAsks(), ...approval() }, [yes()], "askWhich 2"],
  [
    "unless it replies to one",
    { ...jobAsks("request"), ...approval() },
    [yes({ quote: { by: "bot", text: "For job 1: Run this? make j" } })],
    "decideApproval 2",
  ],

  ["a reminder passes a question", approval(), [task()], "showTask"],
  ["once", { ...approval(), shownTasks: ["daily"] }, [task({ runOf: "daily" })], "wait"],
  ["it waits a little for a turn that works", working({ startedAt: 0 }), [task({ at: NOW - 14_000 })], "agentStep"],
  ["but not for long", working({ startedAt: 0 }), [task({ at: NOW - 15_000 })], "showTask"],
])("%s", (_name, state, items, expected) => {
  expect(decide(state, items)).toBe(expected);
});

test("a stop ends a turn in any phase, and parts the messages before it from those after", () => {
  for (const kind of ["model", "tools", "running", "approval", "awaitingCompaction"])
    expect(decide(inPhase({ kind }), [], 2)).toBe("stopTurn");
  expect(decide(outage(), [], 2)).toBe("resumeTurn");
  expect(decide({}, [message(), message()], 2.5)).toBe("openTurn 2");
});

test("a message that was stopped does not join a job's turn that came after the stop, and none passes it", () => {
  expect(decide(working({ order: 3 }), [message(), message(), ended()], 3)).toBe("agentStep");
});

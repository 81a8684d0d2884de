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
  attachments: [],
  at: NOW,
  address: {},
  ...more,
});
const command = (name) => ({ kind: "command", name, sender: ADA, at: NOW, address: {} });
const inPhase = (phase) => ({ turn: { order: 1, asker: ADA, askerIds: [ADA.id], phase } });
const compaction = (kind, reason = "limit") => ({ compaction: { id: "c", phase: { kind }, reason } });
const approval = (at = NOW - 5000) => inPhase({ kind: "approval", id: "q", asked: { at, order: 1 } });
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
])("%s", (_name, state, items, expected) => {
  expect(decide(state, items)).toBe(expected);
});

test("a stop ends a turn in any phase, and parts the messages before it from those after", () => {
  for (const kind of ["model", "tools", "running", "approval", "awaitingCompaction"])
    expect(decide(inPhase({ kind }), [], 2)).toBe("stopTurn");
  expect(decide(outage(), [], 2)).toBe("resumeTurn");
  expect(decide({}, [message(), message()], 2.5)).toBe("openTurn 2");
});

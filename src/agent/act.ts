// The tool step of a turn: each result is recorded before the next call that could depend on it.

import { join } from "node:path";
import { isStorageFull } from "../../common/errors.js";
import { writeDurably } from "../../common/files.js";
import { isAtLeast, type Role, type Sender } from "../../queue/messages.js";
import { considerCompaction } from "../compaction/start.js";
import { RECALL_TOOL } from "../context/entries.js";
import { escapeTags } from "../context/frames.js";
import { readOn, shortenRecalled, shortenResult } from "../context/long-result.js";
import { filesIn } from "../context/media.js";
import type { Part, ToolCall } from "../context/messages.js";
import { textOf } from "../context/messages.js";
import { untrustedIn } from "../context/provenance.js";
import { calibration } from "../context/size.js";
import { PDF_PAGE_TOKENS } from "../context/tokens.js";
import { newestStep, tokensOf } from "../context/view.js";
import { refOf } from "../memory/text/passages.js";
import { claimRoom, MediaFullError, type ToolFile } from "../tools/core/media.js";
import type { ToolContext, ToolOutcome } from "../tools/core/port.js";
import { shortHash } from "../workspace/files.js";
import { givenInChat } from "./addresses.js";
import { Allowances } from "./allowances.js";
import { askApproval, isApproved } from "./approval.js";
import { OUTCOME_UNKNOWN, refuseCall } from "./close.js";
import { type Desk, StoppedError } from "./desk.js";
import { type ModelProfile, profileOf } from "./profile.js";
import { prepareCall, type ReadyCall } from "./tool-call.js";
import { UntrustedFiles } from "./untrusted-files.js";

const LEAST_RESULT_TOKENS = 300;
const MAX_AT_ONCE = 8;

/** One step's results share a third of the window, so that the newest step always fits. */
function roomForResult({ chat }: Desk, { limits }: ModelProfile): number {
  const { open, results } = newestStep(chat.view.items);
  const left = limits.window / 3 / calibration(chat.view) - tokensOf(results);
  return Math.max(LEAST_RESULT_TOKENS, left - LEAST_RESULT_TOKENS * (open.length - 1));
}

type Fitted = { text: string; wholeFile?: ToolFile };

/** A text over its room is saved whole, and shown as its head and tail with a way to read on. */
async function fitResult(desk: Desk, profile: ModelProfile, call: ToolCall, whole: string): Promise<Fitted> {
  const { chat, mediaFolder, runtime } = desk;
  const room = roomForResult(desk, profile);
  if (call.name === RECALL_TOOL) return { text: shortenRecalled(whole, room, call.input) };
  const { number: session, lastSeq } = chat.state.session;
  const ref = refOf({ session, seq: lastSeq + 1 });
  const text = shortenResult(whole, room, (offset) => `for the rest, ${readOn(ref, offset)}`);
  if (text === whole) return { text };
  // An entry's number comes again if Redis loses writes, so the name also follows from the content.
  const wholeFile = `output-${ref}-${shortHash(whole, 12)}.txt` as const;
  try {
    await claimRoom({ mediaFolder, mediaQuota: runtime.toolbox.mediaQuota }, Buffer.byteLength(whole));
    await writeDurably(join(mediaFolder, wholeFile), whole);
    return { text, wholeFile };
  } catch (error) {
    if (!(error instanceof MediaFullError || isStorageFull(error))) throw error;
    const why = error instanceof MediaFullError ? error.message : "The disk is full.";
    return { text: shortenResult(whole, room, () => `the middle is not kept, so ask for less at once. ${why}`) };
  }
}

async function recordResult(desk: Desk, profile: ModelProfile, call: ToolCall, outcome: ToolOutcome): Promise<void> {
  const { chat } = desk;
  const { isError = false, source, untrusted } = outcome;
  // What has a source is defused by its frame.
  const whole = source ? textOf(outcome.parts).toWellFormed() : escapeTags(textOf(outcome.parts));
  const { text, wholeFile } = await fitResult(desk, profile, call, whole);
  const media = outcome.parts.filter(({ type }) => type !== "text");
  const words: Part[] =
    text.trim() || !media.length ? [{ type: "text", text: text.trim() ? text : "(no output)" }] : [];
  chat.append({
    kind: "result",
    callId: call.id,
    tool: call.name,
    parts: [...words, ...media],
    isError,
    source,
    untrusted,
    wholeFile,
    files: filesIn(outcome.send ?? []),
  });
  // A file is like an attachment: in view, but not something that the turn went out for.
  desk.turn.readUntrusted ||= Boolean(untrusted) && !outcome.shows;
}

/** A turn can outlast its askers' rights, across a restart or a revoked pairing. It never gains any. */
async function askerNow({ runtime, chat, turn: { asker, askerIds } }: Desk): Promise<Sender> {
  const roles = await Promise.all(askerIds.map((id) => runtime.roleNow({ ...asker, id }, chat.state.chat)));
  const role = roles.reduce<Role>((least, each = "member") => (isAtLeast(each, least) ? least : each), asker.role);
  return { ...asker, role };
}

type StepContext = Omit<ToolContext, "mediaQuota">;

/** For a whole step. Each call adds its own id to `callId`. */
async function contextOf(desk: Desk, { model, limits }: ModelProfile): Promise<StepContext> {
  const { chat, turn, workspace, mediaFolder, signal } = desk;
  const { address, readUntrusted = false } = turn;
  const asker = await askerNow(desk);
  const untrustedInView = untrustedIn(chat.view);
  const trust = { asker, readUntrusted, untrustedInView, areGiven: givenInChat(desk) };
  return {
    callId: `${turn.id}-${turn.steps}`,
    chat: chat.state.chat,
    address,
    ...trust,
    workspace,
    mediaFolder,
    maxPdfPages: model.traits.documents ? Math.floor(limits.window / 2 / PDF_PAGE_TOKENS) : undefined,
    signal,
  };
}

/** Calls that are safe to repeat and need no approval run side by side. Any other runs alone. */
async function nextCalls(
  desk: Desk,
  open: ToolCall[],
  context: StepContext,
  allowances: Allowances,
): Promise<ReadyCall[]> {
  const ready: ReadyCall[] = [];
  for (const call of open.slice(0, MAX_AT_ONCE)) {
    const callId = `${context.callId}-${call.id}`;
    const next = await prepareCall(desk.runtime.toolbox, call, { ...context, callId });
    next.approval = await allowances.stillToAsk(next.approval);
    if (next.repeatable && !next.approval) ready.push(next);
    else return ready.length ? ready : [next];
  }
  return ready;
}

export async function act(desk: Desk, open: ToolCall[]): Promise<void> {
  const { chat, preview } = desk;
  const { order, address, begun } = desk.turn;
  const interrupted = open.find(({ id }) => id === begun);
  if (interrupted) {
    refuseCall(desk, interrupted, OUTCOME_UNKNOWN);
    desk.turn.begun = desk.turn.approved = undefined;
    return void (await chat.commit());
  }

  const { redis } = desk.runtime.bus;
  const allowances = new Allowances(redis, chat.id, desk.workspace);
  const files = new UntrustedFiles(redis, desk.workspace);
  const profile = await profileOf(desk.runtime, chat.state);
  const context = await contextOf(desk, profile);
  const calls = await nextCalls(desk, open, context, allowances);
  const [first] = calls as [ReadyCall];
  const { approval, changes } = first;
  if (approval && !isApproved(desk.turn, first.call, approval)) return askApproval(desk, first, approval);
  if (approval) chat.write(...(await allowances.onApproved(approval)));
  if (changes) chat.write(...(await files.beforeChange(changes, context)));
  if (!first.repeatable) {
    desk.turn.begun = first.call.id;
    await desk.commitUnlessStopped(order);
  }
  preview.start(address);
  if (first.progress) preview.tool(first.progress);
  const ended = await Promise.allSettled(
    calls.map(async ({ call, run }) => ({ call, outcome: await files.withTrustOfFiles(await run()) })),
  );
  const finished = ended.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []));
  // A call fails only on abort. After a `/stop`, those beside it that had finished are still recorded below.
  const aborted = ended.find((each) => each.status === "rejected");
  if (aborted && (!finished.length || !desk.isStopped(order))) throw aborted.reason;

  async function recordAll(): Promise<void> {
    for (const { call, outcome } of finished) {
      await recordResult(desk, profile, call, outcome);
      await files.mark(outcome.untrustedFiles ?? []);
      if (changes && !outcome.isError) await files.afterChange(changes, context);
    }
    desk.turn.begun = desk.turn.approved = undefined;
  }
  await recordAll();
  for (const content of finished.flatMap(({ outcome }) => outcome.send ?? [])) {
    chat.say(address, content);
    desk.turn.spoke = true;
  }
  if (finished.length === open.length) considerCompaction(desk, profile);
  await desk.commitUnlessStopped(order).catch(async (error: unknown) => {
    if (!(error instanceof StoppedError)) throw error;
    // What a tool did is recorded even so. Only what it would have sent is held back.
    await recordAll();
    await chat.commit();
  });
}

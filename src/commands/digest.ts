// The button that lets a full chat go on without a summary.

import { holdersOf, type InboundPress, isAtLeast } from "../../queue/messages.js";
import { closeDigestOffer } from "../agent/close.js";
import type { Desk } from "../agent/desk.js";
import { profileOf } from "../agent/profile.js";
import { DIGEST_ACTION, resume } from "../agent/suspend.js";
import { plain } from "../chat/batch.js";
import { putInPlace } from "../compaction/apply.js";
import { carry, withoutForgotten } from "../compaction/carry.js";
import { untrustedPartOf } from "../compaction/outside.js";
import { raiseEpoch } from "../compaction/start.js";
import { overflowCut } from "../context/cut.js";
import { writeDigest } from "../context/digest.js";
import { calibration } from "../context/size.js";
import { assemble, shownSummary } from "../context/summary.js";
import { type Answer, CommandError } from "./command.js";

/** Undefined if the press is not about a turn that waits for room. */
export async function goOnWithDigest(desk: Desk, press: InboundPress): Promise<Answer | undefined> {
  const { chat, runtime, workspace } = desk;
  const { suspended } = chat.state;
  if (press.action !== DIGEST_ACTION || suspended?.suspension.cause !== "full") return undefined;
  if (!isAtLeast(press.sender.role, "guest")) throw new CommandError(`That is only for ${holdersOf("guest")}.`);

  closeDigestOffer(desk, suspended);
  resume(desk);
  const { turn } = desk;
  const { view } = chat;
  const { limits, settings } = await profileOf(runtime, chat.state);
  const cut = overflowCut(view, limits, settings.compaction.keepRecentTokens, 1);
  if (!cut) throw new CommandError("There is nothing left to shorten. Send /new to start afresh.");
  const { keepFrom } = cut;
  const forgotten = await runtime.memory.forgotten(workspace, chat.id);
  const carried = await carry(view, { keepFrom, limits, settings: settings.compaction, forgotten });
  const before = view.items.filter(({ seq }) => seq < keepFrom);
  const digest = writeDigest(
    view.summary ? shownSummary(view.summary) : "",
    before,
    limits.summaryBudget / calibration(view),
  );
  const summary = withoutForgotten(digest, forgotten);

  raiseEpoch(desk);
  const candidate = { ...carried, summary, text: assemble(summary, carried) };
  const change = await putInPlace(
    desk,
    { ...candidate, untrusted: await untrustedPartOf(candidate, view) },
    "digest",
    keepFrom,
  );
  turn.overflowed = undefined;
  turn.settles.push(press.id);
  const text = `🧹 Going on without a summary: ${change}. I kept the last summary, pins, identifiers and your own words, as /summary shows. /uncompact takes it back.`;
  // The turn's answer is the last word on this press.
  return { ...plain(text), settles: [] };
}

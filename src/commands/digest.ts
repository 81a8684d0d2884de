// The button that lets a full chat go on without a summary.

import { holdersOf, type InboundPress, isAtLeast } from "../../queue/messages.js";
import { closeDigestOffer } from "../agent/end-turn.js";
import { DIGEST_ACTION, resumeTurn } from "../agent/suspend.js";
import { suspensionOf } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import { replaceHistory } from "../compaction/apply.js";
import { carry, untrustedPartOf, withoutForgotten } from "../compaction/carry.js";
import { raiseEpoch } from "../compaction/start.js";
import { overflowCut } from "../context/cut.js";
import { writeDigest } from "../context/digest.js";
import { calibration } from "../context/size.js";
import { assemble, shownSummary } from "../context/summary.js";
import { profileOf } from "../requests/profile.js";
import { type CommandContext, CommandError, type CommandReply } from "./command.js";

/** Undefined if the press is not about a turn that waits for room. */
export async function goOnWithDigest(context: CommandContext, press: InboundPress): Promise<CommandReply | undefined> {
  const { chat } = context;
  if (press.action !== DIGEST_ACTION || suspensionOf(chat.state)?.cause !== "full") return undefined;
  if (!isAtLeast(press.sender.role, "guest")) throw new CommandError(`That is only for ${holdersOf("guest")}.`);

  await chat.loadPruned();
  const { turn, view } = chat;
  closeDigestOffer(chat);
  resumeTurn(turn);
  const { limits, settings } = await profileOf(context, chat.state);
  const cut = overflowCut(view, limits, settings.compaction.keepRecentTokens, 1);
  if (!cut) throw new CommandError("There is nothing left to shorten. Send /new to start afresh.");
  const { keepFrom } = cut;
  const forgotten = await context.memory.forgotten(chat.workspace, chat.id);
  const carried = await carry(view, { keepFrom, limits, settings: settings.compaction, forgotten });
  const earlier = view.summary ? shownSummary(view.summary) : "";
  const before = view.items.filter(({ seq }) => seq < keepFrom);
  const summary = withoutForgotten(writeDigest(earlier, before, limits.summaryBudget / calibration(view)), forgotten);

  raiseEpoch(context);
  const candidate = { ...carried, summary, text: assemble(summary, carried) };
  const untrusted = await untrustedPartOf(candidate, view);
  const change = await replaceHistory(context, { ...candidate, untrusted }, "digest", keepFrom);
  turn.phase = { kind: "model" };
  turn.settles.push(press.id);
  const text = `🧹 Going on without a summary: ${change}. I kept the last summary, pins, identifiers and your own words, as /summary shows. /uncompact takes it back.`;
  // The press is settled by the turn's answer, which follows.
  return { ...plain(text), settles: [] };
}

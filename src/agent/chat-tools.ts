// How a chat's turn runs tools: with its askers' rights, approvals in the chat, and long results kept in files.

import { join } from "node:path";
import { isStorageFull } from "../../common/errors.js";
import { writeDurably } from "../../common/files.js";
import { isAtLeast, type Role, type Sender } from "../../queue/messages.js";
import { considerCompaction } from "../compaction/start.js";
import { RECALL_TOOL } from "../context/entries.js";
import type { ToolCall } from "../context/messages.js";
import { readOn, shortenRecalled, shortenResult } from "../context/prune.js";
import { calibration } from "../context/size.js";
import { PDF_PAGE_TOKENS } from "../context/tokens.js";
import { newestStep, tokensOf, type View } from "../context/view.js";
import { refOf } from "../memory/text/passages.js";
import { type ModelProfile, profileOf } from "../requests/profile.js";
import { claimRoom, MediaFullError } from "../tools/core/media.js";
import { shortHash } from "../workspace/files.js";
import { givenInChat } from "./addresses.js";
import { askApproval } from "./approval.js";
import type { TurnContext } from "./context.js";
import type { FittedResult, ToolHost } from "./run.js";

const LEAST_RESULT_TOKENS = 300;

/** One step's results share a third of the window, so that the newest step always fits. */
function roomForResult(view: View, { limits }: ModelProfile): number {
  const { open, results } = newestStep(view.items);
  const left = limits.window / 3 / calibration(view) - tokensOf(results);
  return Math.max(LEAST_RESULT_TOKENS, left - LEAST_RESULT_TOKENS * (open.length - 1));
}

/** A text over its room is saved whole, and shown as its head and tail with a way to read on. */
async function fitResult(
  { chat, toolbox }: TurnContext,
  profile: ModelProfile,
  call: ToolCall,
  whole: string,
): Promise<FittedResult> {
  const { mediaFolder } = chat;
  const room = roomForResult(chat.view, profile);
  if (call.name === RECALL_TOOL) return { text: shortenRecalled(whole, room, call.input) };
  const { number: session, lastSeq } = chat.state.session;
  const ref = refOf({ session, seq: lastSeq + 1 });
  const text = shortenResult(whole, room, (offset) => `for the rest, ${readOn(ref, offset)}`);
  if (text === whole) return { text };
  // An entry's number is used again if Redis loses writes, so the name holds a hash of the content too.
  const wholeFile = `output-${ref}-${shortHash(whole, 12)}.txt` as const;
  try {
    await claimRoom({ mediaFolder, mediaQuota: toolbox.mediaQuota }, Buffer.byteLength(whole));
    await writeDurably(join(mediaFolder, wholeFile), whole);
    return { text, wholeFile };
  } catch (error) {
    if (!(error instanceof MediaFullError || isStorageFull(error))) throw error;
    const why = error instanceof MediaFullError ? error.message : "The disk is full.";
    return { text: shortenResult(whole, room, () => `the middle is not kept, so ask for less at once. ${why}`) };
  }
}

/** The askers may have lost rights since the turn began, as by a revoked pairing. Rights gained since do not count. */
async function askerNow({ chat, roleNow }: TurnContext): Promise<Sender> {
  const { asker, askerIds } = chat.turn;
  const roles = await Promise.all(askerIds.map((id) => roleNow({ ...asker, id }, chat.state.chat)));
  const role = roles.reduce<Role>((least, each = "member") => (isAtLeast(each, least) ? least : each), asker.role);
  return { ...asker, role };
}

export async function chatToolHost(context: TurnContext, signal: AbortSignal): Promise<ToolHost> {
  const { chat, preview, toolbox, permissions } = context;
  const { address } = chat.turn;
  const profile = await profileOf(context, chat.state);
  const { model, limits } = profile;
  return {
    toolbox,
    permissions,
    context: {
      chat: chat.state.chat,
      address,
      asker: await askerNow(context),
      areGiven: givenInChat(chat),
      workspace: chat.workspace,
      mediaFolder: chat.mediaFolder,
      maxPdfPages: model.traits.documents ? Math.floor(limits.window / 2 / PDF_PAGE_TOKENS) : undefined,
      signal,
    },
    onApprovalNeeded: (call, approval) => askApproval(context, call, approval),
    fit: (call, whole) => fitResult(context, profile, call, whole),
    write: (...writes) => chat.write(...writes),
    onStart(progressLine) {
      preview.start(address);
      if (progressLine) preview.tool(progressLine);
    },
    onResults(toSend, areAllIn) {
      for (const content of toSend) chat.say(address, content);
      if (toSend.length) chat.turn.spoke = true;
      if (areAllIn) considerCompaction(context, profile);
    },
  };
}

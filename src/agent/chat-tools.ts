// How a chat's turn runs tools: with its askers' rights, approvals in the chat, and long results kept in files.

import type { Role, Sender } from "../../queue/messages.js";
import { lesserRole } from "../../queue/messages.js";
import { considerCompaction } from "../compaction/start.js";
import { untrustedIn } from "../context/provenance.js";
import { profileOf } from "../requests/profile.js";
import { givenInChat } from "./addresses.js";
import { askApproval } from "./approval.js";
import type { TurnContext } from "./context.js";
import { fitResult, maxPdfPages, nextPlace } from "./results.js";
import type { ToolHost } from "./run.js";

/** The askers may have lost rights since the turn began, as by a revoked pairing. Rights gained since do not count. */
async function askerNow({ chat, roleNow }: TurnContext): Promise<Sender> {
  const { asker, askerIds } = chat.turn;
  const roles = await Promise.all(askerIds.map((id) => roleNow({ ...asker, id }, chat.state.chat)));
  const role = roles.reduce<Role>((least, each = "member") => lesserRole(least, each), asker.role);
  return { ...asker, role };
}

export async function chatToolHost(context: TurnContext, signal: AbortSignal): Promise<ToolHost> {
  const { chat, preview, toolbox, permissions } = context;
  const { address } = chat.turn;
  const profile = await profileOf(context, chat.state);
  return {
    toolbox,
    permissions,
    context: {
      chat: chat.state.chat,
      address,
      asker: await askerNow(context),
      areGiven: givenInChat(chat),
      untrustedWithPruned: () => chat.loadPruned().then(() => untrustedIn(chat.view)),
      ownZone: chat.state.timeZone,
      workspace: chat.workspace,
      mediaFolder: chat.mediaFolder,
      maxPdfPages: maxPdfPages(profile),
      seesPictures: profile.model.traits.images,
      whenChatNeeded: context.whenChatNeeded,
      signal,
    },
    onApprovalNeeded: (call, approval) => askApproval(context, call, approval),
    fit: (call, whole) => fitResult(nextPlace(chat, toolbox), chat.view, profile, call, whole),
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

import type { Chat, Role, Sender } from "../../queue/messages.js";
import type { Post } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import type { ApplyContext } from "../compaction/apply.js";
import type { CallModel } from "../requests/caller.js";
import type { ToolContext } from "../tools/core/port.js";
import type { Meter } from "../usage/port.js";
import type { PreviewPublisher } from "./preview.js";
import type { ToolServices } from "./run.js";

/** What someone who was once let in may do now. Undefined if they are shut out. */
export type RoleLookup = (sender: Sender, chat: Chat) => Promise<Role | undefined>;

/** For answering in a turn, and for ending it. */
export type ReplyContext = { chat: ChatTransaction; preview: PreviewPublisher; meter: Meter };

/** For the model steps and tool steps of a chat's turn. */
export type TurnContext = ReplyContext &
  ApplyContext &
  ToolServices &
  Pick<ToolContext, "whenChatNeeded"> & { callModel: CallModel; roleNow: RoleLookup };

/** Posts a message that takes the preview's place. */
export function postReply({ chat, preview }: ReplyContext, post: Post): void {
  chat.say(chat.turn.address, { ...post, replacesPreview: preview.settle() });
  chat.afterCommit(() => preview.end());
}

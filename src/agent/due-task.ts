// A due task that finds the chat busy does not wait: its text is sent, and the model sees it when the chat is free.

import type { DueTask, Role } from "../../queue/messages.js";
import type { ChatState } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { enclose } from "../context/frames.js";
import { dueNow } from "./end-turn.js";
import { noteSaid } from "./question.js";

const SHOWN =
  "You were busy when this fell due, so the user was shown its text then. If it is only a reminder, reply NO_REPLY.";

/** Of the runs of a recurring task that wait together, only one is shown. */
const keyOf = ({ runOf, id }: DueTask): string => runOf ?? id;

export const wasShown = ({ shownTasks = [] }: ChatState, task: DueTask): boolean => shownTasks.includes(keyOf(task));

/** `role` is unset if whoever set the task has been shut out since. */
export function showTask(chat: ChatTransaction, task: DueTask, role: Role | undefined): void {
  chat.state.shownTasks = [...(chat.state.shownTasks ?? []), keyOf(task)];
  if (!role) return;
  chat.say(task.address, { ...plain(dueNow(task.text)), mentions: task.mentions });
  noteSaid(chat.state, task.text);
}

/** Call when the task leaves the inbox. True if its text was shown. */
export function takeShown({ state }: ChatTransaction, task: DueTask): boolean {
  const isShown = wasShown(state, task);
  if (isShown) state.shownTasks = state.shownTasks?.filter((key) => key !== keyOf(task));
  return isShown;
}

/** For the turn that the task has just opened. */
export function noteShown(chat: ChatTransaction): void {
  if (chat.turn.task) chat.turn.task.isShown = true;
  chat.append({ kind: "aside", topic: "notice", text: enclose("notice", SHOWN) });
}

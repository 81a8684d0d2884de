// A chat's inbox as its writer sees it.

import type { Queued } from "../../queue/lease.js";
import type { InboxItem } from "../chat/upkeep-jobs.js";

export type Item = Queued<InboxItem>;

export type Inbox = {
  /** Oldest first. */
  items: readonly Item[];
  /** The order of the newest `/stop`. */
  stopOrder: number;
  /** The last drain did not end well. */
  interrupted: boolean;
};

export const MAX_ASKS_AT_ONCE = 50;

export const isAddressed = ({ value }: Item): boolean => value.kind === "message" && value.addressed;

/** Whether someone waits for it. A command that is running then becomes a job. */
export const needsChat = (item: Item): boolean =>
  isAddressed(item) || ["task", "command", "press", "question"].includes(item.value.kind);

// Keeps a chat alive when something other than a single message keeps failing.
import type { ChatLease } from "../../queue/lease.js";
import type { Desk } from "../agent/desk.js";
import { plain } from "../chat/batch.js";
import { type ChatState, newSession } from "../chat/state.js";
import { OpenChat } from "../chat/transaction.js";
import type { InboxItem } from "../chat/upkeep-jobs.js";
import { raiseEpoch } from "../compaction/start.js";
import { isBeyondProbation, isBlameless, onProbation } from "./probation.js";
import type { Runtime } from "./runtime.js";

/** Work that no reply depends on. If it fails, it gives nothing, and waits for the chat's next drain. */
export async function asChore<Result>({ chat, log }: Desk, chore: () => Promise<Result>): Promise<Result | undefined> {
  let result: Result | undefined;
  async function attempt(): Promise<void> {
    try {
      result = await chore();
    } catch (err) {
      if (isBlameless(chat.lease, err)) throw err;
      chat.discard();
      // It fails if the chat has a new writer, which removes the drafts of a worker that was frozen.
      await chat.lease.commit([]);
      log.error({ err }, "housework failed, and waits for the next message");
    }
  }
  await onProbation(chat.lease, attempt, async () => log.error("put off housework that kept crashing the worker"));
  return result;
}

/** For a session that goes on although some of what the model should see cannot be read. */
export const reportLostEntries = ({ alerts }: Runtime, { chat, session }: ChatState): Promise<void> =>
  alerts.raise(
    `lost-entries:${chat.id}:${session.number}`,
    `Session ${session.number} of chat ${chat.id} goes on without some of its history, since an archive file is ` +
      "damaged or gone. `besom doctor` names it.",
  );

/** Leaves the session as it is stored, and goes on in a new one, which needs none of its entries. */
async function leaveSession(runtime: Runtime, lease: ChatLease<InboxItem>): Promise<void> {
  const { store, bus, alerts, log } = runtime;
  // One topic for all chats: a volume that has gone would otherwise send an alert for each.
  const today = new Date().toISOString().slice(0, 10);
  await alerts.raise(
    `unreadable:${today}`,
    `The stored history of chat ${lease.chatId} cannot be used. The log says why.`,
  );
  const state = await store.state(lease.chatId);
  if (!state?.session.lastSeq) return;
  const { turn, session } = state;
  const chat = new OpenChat(store, bus, lease, { state, entries: [] });
  raiseEpoch({ chat, runtime });
  chat.switchTo(newSession(state.sessions + 1, Date.now()), []);
  state.turn = undefined;
  const text =
    "⚠️ I cannot read this conversation's history, so I have started a new session. Nothing was deleted: " +
    `once the owner has mended it, /resume ${session.number} returns there.${turn ? " Please send your last message again." : ""}`;
  chat.say(turn?.address ?? state.chat.address, { ...plain(text), settles: turn?.settles });
  await chat.commit();
  log.error({ chat: lease.chatId, job: lease.jobId, session: session.number }, "left a session that cannot be used");
}

/** Runs a chat's writer. One that fails again and again outside any step has a history that cannot be used. */
export async function withRescue<Result>(
  runtime: Runtime,
  lease: ChatLease<InboxItem>,
  drain: () => Promise<Result>,
): Promise<Result> {
  try {
    return await drain();
  } catch (error) {
    if (isBlameless(lease, error) || !(await isBeyondProbation(lease))) throw error;
    await leaveSession(runtime, lease);
    return drain();
  }
}

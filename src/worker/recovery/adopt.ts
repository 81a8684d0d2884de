// Brings Redis up to a chat's files, as the chat's writer. Each step can be cut short and made again.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { syncPath, writeDurably } from "../../../common/files.js";
import type { ChatLease } from "../../../queue/lease.js";
import type { Chat, Sender } from "../../../queue/messages.js";
import { chatKindOf } from "../../attachments/frames.js";
import { archivedSessions, archiveFiles, readArchive, writeArchive } from "../../chat/archive.js";
import { finishChatDeletion, highestDeleted } from "../../chat/deletions.js";
import type { Interrupts } from "../../chat/interrupts.js";
import { Outline } from "../../chat/outline.js";
import { type ChatState, type Log, logsOf, newChatState, newSession, type Session } from "../../chat/state.js";
import type { ChatStore } from "../../chat/store/store.js";
import { ChatTransaction } from "../../chat/store/transaction.js";
import { entriesOf, OVERHEARD } from "../../chat/transcripts.js";
import type { InboxItem } from "../../chat/upkeep-jobs.js";
import { raiseEpoch } from "../../compaction/start.js";
import { isLost } from "../../context/lost.js";
import { textOf } from "../../context/messages.js";
import { type CheckpointServices, reportLoss } from "./checkpoint.js";
import { type Comparison, compareChat, isBehind, platformOf } from "./compare.js";
import { removeSession } from "./remove-session.js";
import { clearLostTombstones } from "./store.js";

export type RecoveryServices = CheckpointServices & { interrupts: Interrupts };
type HeldChat = RecoveryServices & { lease: ChatLease<InboxItem> };

async function deleteChatAgain({ store: { home }, recoveryStore, lease }: HeldChat, found: Comparison): Promise<void> {
  const { chatId } = lease;
  await lease.commit(await recoveryStore.deleteChat(chatId));
  if (!found.deletions.chat?.isUnfinished) return;
  await rm(home.archive(chatId), { recursive: true, force: true });
  await finishChatDeletion(home, chatId);
}

/** Gives each fork a session number of its own. */
async function moveForks(archive: string, { forks, stored, deletions }: Comparison): Promise<void> {
  let number = Math.max(stored?.state.sessions ?? 0, highestDeleted(deletions), ...(await archivedSessions(archive)));
  for (const { files, shared } of forks) {
    const folder = join(archive, String(++number));
    await mkdir(folder, { recursive: true, mode: 0o700 });
    for (const { path } of shared) await writeDurably(join(folder, basename(path)), await readFile(path));
    // Last first: after a crash, the fork is found again only by its first file.
    for (const { path } of files.toReversed()) await rename(path, join(folder, basename(path)));
    for (const each of [folder, archive, ...files.slice(0, 1).map(({ path }) => dirname(path))]) await syncPath(each);
  }
}

/** What a chat's files show of it. `kind` is unset if they hold no message as the model was shown it. */
type Clues = { senders: Map<string, Sender>; kind?: Chat["kind"] };

/** Archives what only Redis has of the session, then rebuilds its record from the files. Adds to `clues`. */
async function readSession(store: ChatStore, chatId: string, number: number, clues: Clues, log?: Log) {
  const archive = store.home.archive(chatId);
  if (log && log.archivedSeq < log.lastSeq) {
    const stretch = [log.archivedSeq + 1, log.lastSeq] as const;
    if ((await readArchive(await archiveFiles(archive, number), ...stretch)).some(isLost))
      await writeArchive(archive, number, await store.read(chatId, number, ...stretch));
  }
  const files = await archiveFiles(archive, number);
  const read = (_chat: string, _session: number, from: number, to: number) => readArchive(files, from, to);
  const whole = { session: number, from: 1, to: Math.max(...files.map(({ last }) => last)) };
  const outline = new Outline();
  for await (const entry of entriesOf({ read }, chatId, whole)) {
    outline.add(entry);
    if (entry.kind !== "user") continue;
    clues.senders.set(entry.sender.id, entry.sender);
    if (clues.kind !== "group") clues.kind = chatKindOf(textOf(entry.parts.slice(0, 1))) ?? clues.kind;
  }
  return outline.session(number);
}

/** A guess from the chat's files. Its next message brings the address, and corrects the rest. */
function describeChat({ home }: ChatStore, id: string, { senders, kind }: Clues, hasOverheard: boolean): Chat {
  const isGroup = senders.size > 1 || (kind ? kind === "group" : hasOverheard);
  const [only] = isGroup ? [] : senders.values();
  const isHome = only?.role === "owner" && !existsSync(home.workspace({ id, home: false }));
  const platform = platformOf(id) ?? "terminal";
  return { id, platform, kind: only ? "private" : "group", title: only?.name ?? "", home: isHome, address: {} };
}

const noticeOf = (session: number): string =>
  "⚠️ My database has lost some data, so the latest part of this conversation may be gone, and this is a new session. " +
  `/resume ${session} returns to what was saved, /sessions lists the others, and /search finds all of them.`;

async function adoptFiles({ store, bus, interrupts, lease }: HeldChat, found: Comparison, mustLeave: boolean) {
  const { chatId } = lease;
  const { stored, deletions, ahead } = found;
  const logs = stored && logsOf(stored.state, stored.sessions);
  const clues: Clues = { senders: new Map() };
  const adopted: Session[] = [];
  for (const number of ahead) adopted.push(await readSession(store, chatId, number, clues, logs?.get(number)));
  const highest = Math.max(stored?.state.sessions ?? 0, highestDeleted(deletions), ...ahead);
  const newest = adopted.toSorted((a, b) => a.updatedAt - b.updatedAt);

  const state: ChatState = stored?.state ?? {
    ...newChatState(describeChat(store, chatId, clues, ahead.includes(OVERHEARD)), Date.now()),
    session: newSession(highest + 1, Date.now()),
    activeAt: newest.at(-1)?.updatedAt ?? 0,
    deletions: deletions.count,
  };
  const chat = new ChatTransaction(store, bus, lease, { state, entries: [] });
  state.stamp = randomUUID();
  state.sessions = Math.max(highest, state.session.number);
  raiseEpoch({ chat, interrupts });

  const left = state.session;
  const leaves = stored !== undefined && (ahead.includes(left.number) || (mustLeave && left.lastSeq > 0));
  if (leaves) chat.switchTo(newSession(state.sessions + 1, Date.now()), []);
  for (const session of adopted) {
    const { number, lastSeq } = session;
    const { title = "", imported } = stored?.sessions.find((each) => each.number === number) ?? {};
    if (number === OVERHEARD) state.overheard = { lastSeq, archivedSeq: lastSeq, joinedSeq: lastSeq };
    else chat.saveClosed({ ...session, title: title || session.title, imported });
    chat.trimLog(number);
  }
  const last = newest.findLast(({ number }) => number !== OVERHEARD) ?? (leaves ? left : undefined);
  if (last && (leaves || !stored)) state.notice = noticeOf(last.number);
  chat.write(clearLostTombstones(chatId));
  await chat.commit();
}

/** Resolves to whether anything had to be changed. A loss of data is reported before the first change that it causes. */
export async function recoverChat(services: RecoveryServices, lease: ChatLease<InboxItem>): Promise<boolean> {
  const { store, bus, recoveryStore, interrupts } = services;
  const { chatId } = lease;
  let found = await compareChat(store, chatId);
  const wasBehind = isBehind(found);
  if (wasBehind && !found.deletions.chat?.isUnfinished) await reportLoss(services);

  if (found.deleted === "chat") {
    await deleteChatAgain({ ...services, lease }, found);
    found = await compareChat(store, chatId);
  } else if (found.stored && found.deleted.length) {
    const { state } = found.stored;
    const chat = new ChatTransaction(store, bus, lease, { state, entries: [] });
    state.deletions = found.deletions.count;
    for (const number of found.deleted) removeSession({ chat, interrupts }, number);
    await chat.commit();
    found = await compareChat(store, chatId);
  }

  if (found.forks.length) {
    await moveForks(store.home.archive(chatId), found);
    found = await compareChat(store, chatId);
  }
  // The session may show what a lost tombstone hid. Leaving it is safe, since `/resume` applies every tombstone again.
  const mustLeave = await recoveryStore.restoreTombstones(store.home, chatId);
  if (mustLeave) await reportLoss(services);
  if (isBehind(found) || (mustLeave && found.stored)) await adoptFiles({ ...services, lease }, found, mustLeave);
  else if (mustLeave) await lease.commit([clearLostTombstones(chatId)]);
  return wasBehind || mustLeave;
}

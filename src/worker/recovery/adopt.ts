// Brings Redis up to a chat's files, as the chat's writer. Each step can be cut short and made again.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { LANES } from "../../../bots/platforms.js";
import { syncPath, writeDurably } from "../../../common/files.js";
import type { Bus } from "../../../queue/bus.js";
import { chatKey, type Write } from "../../../queue/keys.js";
import type { ChatLease } from "../../../queue/lease.js";
import type { Chat, Sender } from "../../../queue/messages.js";
import { archivedSessions, archiveFiles, readArchive, writeArchive } from "../../chat/archive.js";
import { finishChatDeletion, highestDeleted } from "../../chat/deletions.js";
import { Interrupts } from "../../chat/interrupts.js";
import { CHATS_KEY, keysUnder, logKey, sessionsKey } from "../../chat/keys.js";
import { Outline } from "../../chat/outline.js";
import { entriesOf } from "../../chat/pages.js";
import { OVERHEARD } from "../../chat/port.js";
import { type ChatState, type Log, logsOf, newChatState, newSession, type Session } from "../../chat/state.js";
import type { ChatStore } from "../../chat/store.js";
import { OpenChat } from "../../chat/transaction.js";
import type { InboxItem } from "../../chat/upkeep-jobs.js";
import { raiseEpoch } from "../../compaction/start.js";
import { isLost } from "../../context/lost.js";
import { lostTombstoneKey, syncTombstones } from "../../memory/forget/store.js";
import { removeSession } from "../../ops/maintenance/delete.js";
import { type Comparison, compareChat, isBehind, platformOf } from "./compare.js";

export type Stores = { store: ChatStore; bus: Bus };

/** Also gives Redis back the tombstones that it has lost, and tells whether this chat's were among them. */
export async function hadLostTombstones({ redis, home }: ChatStore, chatId: string): Promise<boolean> {
  const workspaces = [home.mainWorkspace, home.workspace({ id: chatId, home: false })];
  await Promise.all(workspaces.map((workspace) => syncTombstones(redis, workspace)));
  return (await redis.exists(lostTombstoneKey(chatId))) === 1;
}

/** What waits in the chat's lanes stays, since it may have come after the deletion. */
async function deleteChatAgain(
  { redis, home }: ChatStore,
  lease: ChatLease<InboxItem>,
  found: Comparison,
): Promise<void> {
  const { chatId } = lease;
  const isKept = (name: string) => ["order", ...LANES].includes(name.split(":")[3] ?? "");
  const keys = (await keysUnder(redis, chatKey(chatId))).filter((name) => !isKept(name));
  await lease.commit([...keys.map((name): Write => ["UNLINK", name]), ["SREM", CHATS_KEY, chatId]]);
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
    // The last first, since only the first can be told from the session's own files by itself.
    for (const { path } of files.toReversed()) await rename(path, join(folder, basename(path)));
    for (const each of [folder, archive, ...files.slice(0, 1).map(({ path }) => dirname(path))]) await syncPath(each);
  }
}

/** The session as its files give it, once they also hold all that Redis has of it. Adds its senders to `senders`. */
async function readSession(
  store: ChatStore,
  chatId: string,
  number: number,
  log: Log | undefined,
  senders: Map<string, Sender>,
): Promise<Session> {
  const archive = store.home.archive(chatId);
  if (log && log.archivedSeq < log.lastSeq) {
    const stretch = [log.archivedSeq + 1, log.lastSeq] as const;
    if ((await readArchive(await archiveFiles(archive, number), ...stretch)).some(isLost))
      await writeArchive(archive, number, await store.read(chatId, number, ...stretch));
  }
  const files = await archiveFiles(archive, number);
  const fromFiles = {
    read: (_chat: string, _session: number, from: number, to: number) => readArchive(files, from, to),
  };
  const whole = { session: number, from: 1, to: Math.max(...files.map(({ last }) => last)) };
  const outline = new Outline();
  for await (const entry of entriesOf(fromFiles, chatId, whole)) {
    outline.add(entry);
    if (entry.kind === "user") senders.set(entry.sender.id, entry.sender);
  }
  return outline.session(number);
}

/** As far as its files tell. It has no address until its next message, which also puts the rest right. */
function describeChat({ home }: ChatStore, id: string, senders: Sender[], hasOverheard: boolean): Chat {
  const [only] = hasOverheard || senders.length > 1 ? [] : senders;
  const isHome = only?.role === "owner" && !existsSync(home.workspace({ id, home: false }));
  const platform = platformOf(id) ?? "terminal";
  return { id, platform, kind: only ? "private" : "group", title: only?.name ?? "", home: isHome, address: {} };
}

const noticeOf = (session: number): string =>
  "⚠️ My database has lost some data, so the latest part of this conversation may be gone, and this is a new session. " +
  `/resume ${session} returns to what was saved, /sessions lists the others, and /search finds all of them.`;

async function adoptFiles(
  { store, bus }: Stores,
  lease: ChatLease<InboxItem>,
  found: Comparison,
  mustLeave: boolean,
): Promise<void> {
  const { chatId } = lease;
  const { stored, deletions, ahead } = found;
  const logs = stored && logsOf(stored.state, stored.sessions);
  const senders = new Map<string, Sender>();
  const adopted: Session[] = [];
  for (const number of ahead) adopted.push(await readSession(store, chatId, number, logs?.get(number), senders));
  const highest = Math.max(stored?.state.sessions ?? 0, highestDeleted(deletions), ...ahead);
  const newest = adopted.toSorted((a, b) => a.updatedAt - b.updatedAt);

  const state: ChatState = stored?.state ?? {
    ...newChatState(describeChat(store, chatId, [...senders.values()], ahead.includes(OVERHEARD)), Date.now()),
    session: newSession(highest + 1, Date.now()),
    activeAt: newest.at(-1)?.updatedAt ?? 0,
    deletions: deletions.count,
  };
  const chat = new OpenChat(store, bus, lease, { state, entries: [] });
  state.stamp = randomUUID();
  state.sessions = Math.max(highest, state.session.number);
  raiseEpoch({ chat, runtime: { interrupts: new Interrupts(bus.signals) } });

  const left = state.session;
  const leaves = stored !== undefined && (ahead.includes(left.number) || (mustLeave && left.lastSeq > 0));
  if (leaves) {
    state.turn = undefined;
    chat.switchTo(newSession(state.sessions + 1, Date.now()), []);
  }
  for (const session of adopted) {
    const { number, lastSeq } = session;
    const { title = "", imported } = stored?.sessions.find((each) => each.number === number) ?? {};
    if (number === OVERHEARD) state.overheard = { lastSeq, archivedSeq: lastSeq, joinedSeq: lastSeq };
    else
      chat.write([
        "HSET",
        sessionsKey(chatId),
        number,
        JSON.stringify({ ...session, title: title || session.title, imported }),
      ]);
    state.unarchived = state.unarchived.filter((each) => each !== number);
    chat.write(["UNLINK", logKey(chatId, number)]);
  }
  const last = newest.findLast(({ number }) => number !== OVERHEARD) ?? (leaves ? left : undefined);
  if (last && (leaves || !stored)) state.notice = noticeOf(last.number);
  chat.write(["DEL", lostTombstoneKey(chatId)]);
  await chat.commit();
}

/**
 * Resolves to whether anything had to be changed. `onBehind` is called before the first change that a loss of data
 * has made necessary.
 */
export async function recoverChat(
  stores: Stores,
  lease: ChatLease<InboxItem>,
  onBehind: () => Promise<void>,
): Promise<boolean> {
  const { store, bus } = stores;
  const { chatId } = lease;
  let found = await compareChat(store, chatId);
  const wasBehind = isBehind(found);
  if (wasBehind && !found.deletions.chat?.isUnfinished) await onBehind();

  if (found.deleted === "chat") {
    await deleteChatAgain(store, lease, found);
    found = await compareChat(store, chatId);
  } else if (found.stored && found.deleted.length) {
    const { state } = found.stored;
    const chat = new OpenChat(store, bus, lease, { state, entries: [] });
    state.deletions = found.deletions.count;
    for (const number of found.deleted) removeSession(chat, new Interrupts(bus.signals), number);
    await chat.commit();
    found = await compareChat(store, chatId);
  }

  if (found.forks.length) {
    await moveForks(store.home.archive(chatId), found);
    found = await compareChat(store, chatId);
  }
  // Forgetting is applied anew when a session is resumed, so one that may have lost it is left.
  const mustLeave = await hadLostTombstones(store, chatId);
  if (mustLeave) await onBehind();
  if (isBehind(found) || (mustLeave && found.stored)) await adoptFiles(stores, lease, found, mustLeave);
  else if (mustLeave) await lease.commit([["DEL", lostTombstoneKey(chatId)]]);
  return wasBehind || mustLeave;
}

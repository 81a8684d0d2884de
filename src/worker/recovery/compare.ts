// Finds what a chat's files hold, or the home says was deleted, that Redis does not know of. It changes nothing.

import { PLATFORMS } from "../../../bots/platforms.js";
import { namesIn } from "../../../common/files.js";
import { type ArchiveFile, archivedSessions, archiveFiles, readArchive, readEntries } from "../../chat/archive.js";
import { type Deletions, highestDeleted, readDeletions } from "../../chat/deletions.js";
import { type ChatState, type Log, logsOf, type Session } from "../../chat/state.js";
import type { ChatStore } from "../../chat/store/store.js";
import { isLost } from "../../context/lost.js";

export type Comparison = {
  /** Unset where Redis does not have the chat. */
  stored: { state: ChatState; sessions: Session[] } | undefined;
  deletions: Deletions;
  /** Deletions that Redis has not seen. Until it has, the files are not compared. */
  deleted: "chat" | number[];
  /** The sessions whose files go further than Redis, or of which it knows nothing. */
  ahead: number[];
  /** Redis lost a history and used its numbers again. `files` hold that history, and `shared` the start that both have. */
  forks: { files: ArchiveFile[]; shared: ArchiveFile[] }[];
};

export const platformOf = (chatId: string) => PLATFORMS.find((platform) => chatId.startsWith(`${platform}-`));

/** Those that Redis has, and those that have a folder. */
export async function allChatIds(store: ChatStore): Promise<Set<string>> {
  const folders = (await namesIn(store.home.chats)).filter((name) => platformOf(name) && /^[a-z\d-]+$/.test(name));
  return new Set([...(await store.chatIds()), ...folders]);
}

export function isBehind({ stored, deletions, deleted, ahead, forks }: Comparison): boolean {
  const wouldReuseNumber = stored !== undefined && stored.state.sessions < highestDeleted(deletions);
  return deleted === "chat" || deleted.length + ahead.length + forks.length > 0 || wouldReuseNumber;
}

function unseenDeletions({ chat, sessions }: Deletions, state: ChatState | undefined): Comparison["deleted"] {
  if (!state) return chat?.isUnfinished ? "chat" : [];
  const seen = state.deletions ?? 0;
  // Format 1 did not count deletions, so a chat that began anew then is recognised by its time.
  if (chat && chat.ordinal > seen && state.activeAt <= chat.at) return "chat";
  return Object.entries(sessions).flatMap(([number, ordinal]) => (ordinal > seen ? [Number(number)] : []));
}

/** The files whose writing Redis has recorded. Each began where the one before it ended. */
function recordedFiles(files: readonly ArchiveFile[], archivedSeq: number): ArchiveFile[] {
  const recorded: ArchiveFile[] = [];
  for (const file of files.toSorted((a, b) => b.last - a.last || b.first - a.first))
    if (file.last < (recorded[0]?.first ?? archivedSeq + 1)) recorded.unshift(file);
  return recorded;
}

/** A file that Redis has no record of is harmless if it agrees with Redis and goes no further: a crash leaves such files. */
async function compareLog(store: ChatStore, chatId: string, session: number, log: Log, files: ArchiveFile[]) {
  const recorded = recordedFiles(files, log.archivedSeq);

  async function disagrees(file: ArchiveFile): Promise<boolean> {
    const [archivedTo, to] = [Math.min(file.last, log.archivedSeq), Math.min(file.last, log.lastSeq)];
    const known = [
      ...(file.first <= archivedTo ? await readArchive(recorded, file.first, archivedTo) : []),
      ...(await store.read(chatId, session, Math.max(file.first, log.archivedSeq + 1), to)),
    ];
    const own = await readEntries(file, file.first, to);
    return known.some((entry) => {
      const other = own.get(entry.seq);
      return other && !isLost(entry) && JSON.stringify(other) !== JSON.stringify(entry);
    });
  }

  const forked: ArchiveFile[] = [];
  let isAhead = false;
  for (const file of files.filter((each) => !recorded.includes(each))) {
    if (file.first > log.lastSeq ? forked.length > 0 : await disagrees(file)) forked.push(file);
    else isAhead ||= file.last > log.lastSeq;
  }
  const shared = files.filter((file) => file.last < (forked[0]?.first ?? 0));
  return { isAhead, fork: forked.length ? { files: forked, shared } : undefined };
}

/** A folder that cannot be opened must not stop its chat. Nothing can be written there either. */
function ifUnlistable(error: NodeJS.ErrnoException): never[] {
  if (["ENOTDIR", "EACCES", "EIO"].includes(error.code ?? "")) return [];
  throw error;
}

export async function compareChat(store: ChatStore, chatId: string): Promise<Comparison> {
  const { home } = store;
  const archive = home.archive(chatId);
  // In this order, so that what a writer or a deletion does meanwhile does not look like a difference.
  const [deleting, deletions] = await Promise.all([store.beingDeleted(chatId), readDeletions(home, chatId)]);
  const numbers = (await archivedSessions(archive).catch(ifUnlistable)).filter((number) => !deleting.includes(number));
  const folders = await Promise.all(
    numbers.map(async (number) => ({ number, files: await archiveFiles(archive, number).catch(ifUnlistable) })),
  );
  const stored = await store.sessions(chatId);

  const deleted = unseenDeletions(deletions, stored?.state);
  const found: Comparison = { stored, deletions, deleted, ahead: [], forks: [] };
  if (deleted === "chat" || deleted.length) return found;
  const logs = stored && logsOf(stored.state, stored.sessions);
  for (const { number, files } of folders.filter((folder) => folder.files.length)) {
    const log = logs?.get(number);
    if (log) {
      const { isAhead, fork } = await compareLog(store, chatId, number, log, files);
      if (isAhead) found.ahead.push(number);
      if (fork) found.forks.push(fork);
      // A lower number belongs to an import that has not finished, or to a session that was deleted.
    } else if (!number || (number > (stored?.state.sessions ?? 0) && !deletions.sessions[number]))
      found.ahead.push(number);
  }
  return found;
}

// Keeps Redis small: entries that no view needs move to files, and so does an active part that has grown large.

import { writeArchive } from "../archive.js";
import type { ChatState, Log } from "../state.js";
import { FILE_ENTRIES, OVERHEARD } from "../transcripts.js";
import type { ChatTransaction } from "./transaction.js";

/** More than a usual window holds, so it is reached mainly where pruning keeps a chat from compacting. */
const MAX_UNARCHIVED_CHARS = 1_000_000;

const hasCompactedPart = ({ session }: ChatState): boolean => session.archivedSeq < session.activeFrom - 1;
const hasLargeActivePart = ({ unarchivedChars = 0 }: ChatState): boolean => unarchivedChars > MAX_UNARCHIVED_CHARS;
const hasFileOfOverheard = ({ overheard }: ChatState): boolean =>
  overheard.lastSeq - overheard.archivedSeq >= FILE_ENTRIES;

export const needsArchiving = (state: ChatState): boolean =>
  state.unarchived.length > 0 || hasCompactedPart(state) || hasLargeActivePart(state) || hasFileOfOverheard(state);

async function moveToFile(chat: ChatTransaction, session: number, log: Log, upTo: number): Promise<void> {
  const last = Math.min(upTo, log.archivedSeq + FILE_ENTRIES);
  const entries = await chat.store.read(chat.id, session, log.archivedSeq + 1, last);
  await writeArchive(chat.store.home.archive(chat.id), session, entries);
  log.archivedSeq = last;
  chat.trimLog(session, log);
}

/** Writes one file. Its entries leave Redis with the next commit, when the file is safely on disk. */
export async function archiveNext(chat: ChatTransaction): Promise<void> {
  const { state } = chat;
  const [closed] = state.unarchived;
  if (closed !== undefined) {
    const session = await chat.store.closedSession(chat.id, closed);
    if (session) {
      await moveToFile(chat, closed, session, session.lastSeq);
      chat.saveClosed(session);
    }
    if (session?.archivedSeq === session?.lastSeq) state.unarchived.shift();
  } else if (hasCompactedPart(state)) {
    await moveToFile(chat, state.session.number, state.session, state.session.activeFrom - 1);
    state.unarchivedChars = undefined;
  } else if (hasLargeActivePart(state)) {
    const { session } = state;
    await moveToFile(chat, session.number, session, session.lastSeq);
    if (session.archivedSeq === session.lastSeq) state.unarchivedChars = undefined;
  } else await moveToFile(chat, OVERHEARD, state.overheard, state.overheard.lastSeq);
}

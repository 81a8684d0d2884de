// Keeps Redis to the active contexts: what no view needs moves to files.

import { writeArchive } from "./archive.js";
import { logKey, sessionsKey } from "./keys.js";
import { FILE_ENTRIES } from "./pages.js";
import { OVERHEARD } from "./port.js";
import type { ChatState, Log, Session } from "./state.js";
import type { OpenChat } from "./transaction.js";

const hasCompactedPart = ({ session }: ChatState): boolean => session.archivedSeq < session.activeFrom - 1;
const hasOverheardPile = ({ overheard }: ChatState): boolean =>
  overheard.lastSeq - overheard.archivedSeq >= FILE_ENTRIES;

export const needsTidying = (state: ChatState): boolean =>
  state.unarchived.length > 0 || hasCompactedPart(state) || hasOverheardPile(state);

async function moveToFile(chat: OpenChat, session: number, log: Log, upTo: number): Promise<void> {
  const last = Math.min(upTo, log.archivedSeq + FILE_ENTRIES);
  const entries = await chat.store.read(chat.id, session, log.archivedSeq + 1, last);
  await writeArchive(chat.store.home.archive(chat.id), session, entries);
  log.archivedSeq = last;
  const stream = logKey(chat.id, session);
  chat.write(last === log.lastSeq ? ["DEL", stream] : ["XTRIM", stream, "MINID", last + 1]);
}

/** Moves one file's worth. The trim is committed, under the fence, only once that file is safe. */
export async function tidy(chat: OpenChat): Promise<boolean> {
  const { state } = chat;
  const [closed] = state.unarchived;
  if (closed !== undefined) {
    const json = await chat.store.redis.hget(sessionsKey(chat.id), String(closed));
    const session: Session | undefined = json ? JSON.parse(json) : undefined;
    if (session) {
      await moveToFile(chat, closed, session, session.lastSeq);
      chat.write(["HSET", sessionsKey(chat.id), closed, JSON.stringify(session)]);
    }
    if (session?.archivedSeq === session?.lastSeq) state.unarchived.shift();
  } else if (hasCompactedPart(state)) {
    await moveToFile(chat, state.session.number, state.session, state.session.activeFrom - 1);
  } else await moveToFile(chat, OVERHEARD, state.overheard, state.overheard.lastSeq);
  return chat.commit();
}

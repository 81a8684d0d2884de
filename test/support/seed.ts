// Stores chats through the product's own writer, without a model.
import { ChatLease } from "../../queue/lease.js";
import { newSession } from "../../src/chat/state.js";
import { archiveNext, needsArchiving } from "../../src/chat/store/archiving.js";
import { ChatTransaction } from "../../src/chat/store/transaction.js";

export const ADA = { id: "telegram:1", name: "Ada", role: "owner" } as const;

export const chatOf = (id, title = id) =>
  ({ id, platform: "telegram", kind: "private", title, home: false, address: { chat: 1 } }) as const;

export const said = (text) => ({ kind: "user", sender: ADA, text, parts: [{ type: "text", text }] }) as const;

/** Commits what `change` does to a chat, and moves what no view needs to files. */
export async function writeChat({ bus, store }, described, change: (chat: ChatTransaction) => unknown) {
  const lease = new ChatLease(bus.lane("inbox"), described.id, "seed", new AbortController().signal);
  await lease.take();
  const { state = await store.newState(described), entries } = await store.load(described.id);
  const chat = new ChatTransaction(store, bus, lease, { state, entries });
  await change(chat);
  await chat.commit();
  while (needsArchiving(chat.state)) await archiveNext(chat).then(() => chat.commit());
  await lease.release(undefined);
}

/** Adds a session for each list of texts. The last stays current, and the others go to files. */
export const seedChat = (home, described, ...sessions: string[][]) =>
  writeChat(home, described, (chat) => {
    for (const texts of sessions) {
      if (chat.state.session.lastSeq) chat.switchTo(newSession(chat.state.sessions + 1, Date.now()), []);
      for (const text of texts) chat.append(said(text));
      chat.state.session.title = texts[0].slice(0, 20);
    }
  });

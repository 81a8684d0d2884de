import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DAY_MS } from "../../common/dates.js";
import { ChatLease } from "../../queue/lease.js";
import { archiveNext, needsArchiving } from "../../src/chat/store/archiving.js";
import { ChatStore } from "../../src/chat/store/store.js";
import { ChatTransaction } from "../../src/chat/store/transaction.js";
import { filler } from "../../test/support/script.js";
import { until } from "../../test/support/until.js";
import type { Product } from "./product.js";

const ACTIVE_MESSAGES = 100;
const NOTES_A_DAY = 50;

/** Every fifth message has a word of its own, since a real chat's vocabulary goes on growing. */
export const words = (index: number) => `${filler(160, index % 5000)}${index % 5 ? "" : ` w${index.toString(36)}x`}`;

/** A full file of notes for each of the last `days`. Note n starts with `note${n}x`. */
export function seedNotes(workspace: string, days: number): void {
  mkdirSync(join(workspace, "memory"), { recursive: true });
  for (let day = 0; day < days; day++) {
    const numbers = Array.from({ length: NOTES_A_DAY }, (_, index) => day * NOTES_A_DAY + index);
    const name = `${new Date(Date.now() - day * DAY_MS).toISOString().slice(0, 10)}.md`;
    writeFileSync(join(workspace, "memory", name), numbers.map((n) => `- note${n}x ${filler(100, n)}\n`).join(""));
  }
}

/** Gives a user's chat `archived` compacted messages, in files, and then the same active context as any other. */
export async function seedChat(product: Product, user: number, archived: number, textOf = words): Promise<string> {
  const { bus, home } = product.base;
  const store = new ChatStore(bus.redis, home);
  await product.ask(user, "hello");
  const states = await Promise.all((await store.chatIds()).map((id) => store.state(id)));
  const id = states.find((state) => state?.payer?.id === `telegram:${user}`)?.chat.id as string;
  await until(async () => !(await bus.redis.exists(`${bus.lane("inbox").streamKey(id)}:fence`)));
  const lease = new ChatLease(bus.lane("inbox"), id, "seed", new AbortController().signal);
  await lease.take();
  await bus.redis.zrem(bus.lane("inbox").dueKey, id);
  const chat = new ChatTransaction(store, bus, lease, await store.load(id));
  const { prefix } = chat.view;
  const { session, payer: sender } = chat.state;

  function say(index: number) {
    const text = textOf(index);
    const parts = [{ type: "text", text } as const];
    const at = Date.now() - (archived + ACTIVE_MESSAGES - index) * 300_000;
    chat.append(index % 2 ? { kind: "assistant", content: parts } : { kind: "user", sender, text, parts }, at);
  }
  for (let index = 0; index < archived; index++) {
    say(index);
    if (index % 500 < 499 && index < archived - 1) continue;
    chat.activateFrom(session.lastSeq + 1);
    await chat.commit();
  }
  const keepFrom = session.lastSeq + 1;
  for (let index = 0; index < ACTIVE_MESSAGES; index++) say(archived + index);
  const carried = { summary: "They talked.", text: "They talked.", request: "", media: [], identifiers: [] };
  const sizes = { keepFrom, previousFrom: 1, tokensBefore: 0, tokensAfter: 0 };
  chat.append({ kind: "compaction", reason: "manual", midTurn: false, ...carried, ...sizes });
  chat.append(prefix);
  await chat.commit();
  while (needsArchiving(chat.state)) await archiveNext(chat).then(() => chat.commit());
  await lease.release(undefined);
  return id;
}

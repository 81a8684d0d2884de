// What was deleted from a chat is noted in the home too, so that neither older Redis data nor files left over bring it back.

import { readFile } from "node:fs/promises";
import { ifMissing, writeDurably } from "../../common/files.js";
import { isRecord, parseJson } from "../../common/json.js";
import type { Home } from "../config/home.js";

/** A chat's deletions count from 1. Its state in Redis says how many of them it has seen. */
export type Deletions = {
  count: number;
  /** The last deletion of the whole chat. It is unfinished while the chat's files may still be there. */
  chat?: { ordinal: number; at: number; isUnfinished?: boolean };
  /** The ordinal for each session that was deleted since. */
  sessions: Record<number, number>;
};

export async function readDeletions(home: Home, chatId: string): Promise<Deletions> {
  const stored = parseJson(await readFile(home.deletions(chatId), "utf8").catch(ifMissing("")));
  return { count: 0, sessions: {}, ...(isRecord(stored) && stored) };
}

export const highestDeleted = ({ sessions }: Deletions): number => Math.max(0, ...Object.keys(sessions).map(Number));

export const writeDeletions = (home: Home, chatId: string, deletions: Deletions): Promise<void> =>
  writeDurably(home.deletions(chatId), JSON.stringify(deletions));

export async function finishChatDeletion(home: Home, chatId: string): Promise<void> {
  const { chat, ...rest } = await readDeletions(home, chatId);
  if (chat?.isUnfinished) await writeDeletions(home, chatId, { ...rest, chat: { ...chat, isUnfinished: undefined } });
}

// Memory on transcripts in memory, for measuring what it finds.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Memory } from "../src/memory/memory.js";
import { recallTool } from "../src/tools/recall.js";
import { History } from "../src/workspace/history.js";
import { Archive } from "../test/memory/archive.js";
import { silentLog } from "../test/support/log.js";
import { startRedis } from "../test/support/redis.js";
import { models } from "./recall-data.js";

const server = await startRedis();
const home = mkdtempSync(join(tmpdir(), "besom-bench-"));
export const workspace = join(home, "workspace");
const embedding = models ? { models, endpoint: "", isOffline: true } : undefined;
export const archive = new Archive();
export const memory = new Memory({
  transcripts: archive,
  redis: server.redis,
  timeZone: "UTC",
  log: silentLog,
  history: new History(Number.POSITIVE_INFINITY),
  embedding,
});
const tool = recallTool(memory);

export async function recall(chatId: string, query: string): Promise<string> {
  const { parts } = await (await tool.prepare({ query }, { chat: { id: chatId }, workspace } as never)).run();
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** What would be attached to `text` if all of the chat's first session had been compacted. */
export async function attached(chatId: string, text: string): Promise<string> {
  const message = { chatId, workspace, session: 1, before: Number.MAX_SAFE_INTEGER, text, skip: new Set<number>() };
  return (await memory.attach({ ...message, notesInView: "" }))?.text ?? "";
}

export const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;
export const percent = (values: number[]): string => `${(100 * mean(values)).toFixed(1)}% of ${values.length}`;

export async function finish(): Promise<void> {
  await memory.close();
  await server.close();
  rmSync(home, { recursive: true });
}

import type { ChatLogs, Transcripts } from "../../src/chat/transcripts.js";

export const START = Date.parse("2026-03-02T09:00:00Z");
const textParts = (text: string) => [{ type: "text", text }];

/** Transcripts in memory. Entries are kept as JSON, so that reading them costs what it does from a real store. */
export class Archive implements Transcripts {
  stamp = "1";
  readonly chats = new Map<string, Map<number, string[]>>();

  async logs(chatId: string): Promise<ChatLogs> {
    const logs = [...(this.chats.get(chatId) ?? [])].map(([session, log]) => ({ session, lastSeq: log.length }));
    return { stamp: this.stamp, logs };
  }

  async read(chatId: string, session: number, from: number, to: number) {
    return (this.chats.get(chatId)?.get(session) ?? []).slice(from - 1, to).map((json) => JSON.parse(json));
  }

  /** Writers for one log. Each returns the new entry's number. */
  log(chatId: string, session = 1) {
    const sessions = this.chats.get(chatId) ?? new Map<number, string[]>();
    const log = sessions.get(session) ?? [];
    this.chats.set(chatId, sessions.set(session, log));
    const add = (body: object) => log.push(JSON.stringify({ at: START, ...body, seq: log.length + 1 }));
    return {
      add,
      user: (text: string, name = "Ana", at = START) =>
        add({ kind: "user", sender: { id: `telegram:${name}`, name, role: "guest" }, text, parts: [], at }),
      assistant: (text: string, at = START) => add({ kind: "assistant", content: textParts(text), at }),
      result: (tool: string, text: string, more = {}) =>
        add({ kind: "result", callId: "call", tool, parts: textParts(text), isError: false, ...more }),
    };
  }
}

// Writes a home in OpenClaw's format, with the columns that besom reads.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import sqlite from "node-sqlite3-wasm";

const AGENT_TABLES = `
  CREATE TABLE session_windows (session_id, session_key, created_at);
  CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd, PRIMARY KEY (session_id, seq));
  CREATE TABLE conversations (conversation_id, channel, kind, peer_id, thread_id, label);
  CREATE TABLE session_transcript_archives (session_id, session_key, reason, encoding, archive_blob, created_at);
  CREATE TABLE session_transcript_cold_archives (session_id, archive_name, archive_blob);
  CREATE TABLE auth_profile_store (store_key, store_json);`;
const SHARED_TABLES = `
  CREATE TABLE channel_pairing_allow_entries (channel_key, account_id, entry, sort_order);
  CREATE TABLE config_machine_state (state_key, value_json);
  CREATE TABLE cron_jobs (name, declaration_key);`;

/** A Zstandard frame with one stored block. */
export function zstd(text: string): Buffer {
  const content = Buffer.from(text);
  const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0xa0, 0, 0, 0, 0, 0, 0, 0]);
  header.writeUInt32LE(content.length, 5);
  header.writeUIntLE((content.length << 3) | 1, 9, 3);
  return Buffer.concat([header, content]);
}

let serial = 0;
export const event = (type: string, fields = {}) => ({
  type,
  id: `e${++serial}`,
  timestamp: new Date(Date.UTC(2026, 4, 1) + serial * 1000).toISOString(),
  ...fields,
});
const message = (role, content, fields = {}) => event("message", { message: { role, content, ...fields } });

/** Without `from`, it is a message of an older version, which does not record its sender. */
export const asks = (
  text: string,
  from?: { channel: string; conversationRef?: string; senderId?: string; senderIsOwner?: boolean },
) => message("user", text, from && { __openclaw: { ...from, senderName: `Person${from.senderId}`, transport: from } });
export const answers = (text: string) =>
  message(
    "assistant",
    [
      { type: "thinking", thinking: "musing" },
      { type: "text", text },
    ],
    { stopReason: "stop" },
  );
export const usesTool = (name: string, result: string) => [
  message("assistant", [{ type: "toolCall", id: "call|1", name, arguments: { path: "a" } }], { stopReason: "toolUse" }),
  message("toolResult", [{ type: "text", text: result }], { toolCallId: "call|1", toolName: name }),
];
export const jsonl = (events) => events.map((each) => `${JSON.stringify(each)}\n`).join("");

/** Until `close`, the databases are as under a running OpenClaw: their newest rows lie in the write-ahead log. */
export function writeOpenClawHome(root: string, settings: object) {
  const databases = [];
  function file(name: string, content: string | Buffer) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  function database(name: string, tables: string) {
    file(name, "");
    const opened = new sqlite.Database(join(root, name));
    opened.exec(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; ${tables}`);
    databases.push(opened);
    return (table: string, ...values) => opened.run(`INSERT INTO ${table} VALUES (${values.map(() => "?")})`, values);
  }
  file("openclaw.json", `\uFEFF// OpenClaw\r\n${JSON.stringify(settings)}`);
  const agent = database("agents/main/agent/openclaw-agent.sqlite", AGENT_TABLES);
  const shared = database("state/openclaw.sqlite", SHARED_TABLES);
  const sessions = new Set();

  return {
    ...{ root, file, agent, shared },
    close() {
      for (const each of databases) each.close();
    },
    /** Gives what `asks` takes as `from`. */
    conversation(channel: string, kind: string, peer: string, { thread = null, senderId = peer } = {}) {
      const conversationRef = `conv_${++serial}`;
      agent("conversations", conversationRef, channel, kind, peer, thread, null);
      return { channel, conversationRef, senderId };
    },
    /** Every other event is compressed. The session's id is its key. */
    log(key: string, events) {
      if (!sessions.has(key)) agent("session_windows", key, key, ++serial);
      sessions.add(key);
      databases[0].exec("BEGIN");
      for (const json of events.map((each) => JSON.stringify(each)))
        agent("transcript_events", key, ++serial, ...(serial % 2 ? [json, null] : [null, zstd(json)]));
      databases[0].exec("COMMIT");
    },
  };
}

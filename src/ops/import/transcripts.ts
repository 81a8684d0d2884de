// Finds OpenClaw's transcripts: in its database, in its archives, and in the files of its older versions.
import { readFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { decompress } from "fzstd";
import { z } from "zod";
import { blockAt, readJson5, type Source, textAt } from "./source.js";

// A failed match is slow in zod, so usual input must match at the first try, without `catch` or a union's fallback.
const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const text = lenient(z.string());
const flag = lenient(z.boolean());
const time = z
  .preprocess((value) => (typeof value === "string" ? Date.parse(value) : value), z.number().optional())
  .catch(undefined);

const input = lenient(z.record(z.string(), z.unknown()));
const block = z.object({ type: z.string(), text, id: text, name: text, arguments: input });
const transport = lenient(z.object({ channel: text, conversationRef: text }));

const message = z.object({
  role: z.string(),
  content: z
    .preprocess((value) => (typeof value === "string" ? [{ type: "text", text: value }] : value), z.array(block))
    .catch([]),
  timestamp: time,
  stopReason: text,
  toolCallId: text,
  isError: flag,
  provenance: lenient(z.object({ kind: text })),
  __openclaw: lenient(z.object({ senderId: text, senderName: text, senderIsOwner: flag, transport })),
});

const event = z.object({ type: z.string(), id: text, timestamp: time, message: lenient(message) });

export type Message = z.output<typeof message>;
type Event = z.output<typeof event>;
/** Undefined stands for an event that cannot be read. */
export type Events = Generator<Event | undefined>;

export type Transcript = {
  id: string;
  /** Such as `agent:main:telegram:group:-100123`. Unset for a file that no index names. */
  key: string | undefined;
  /** Throws where the transcript is missing or damaged. */
  events(): Events;
};

/** A row of the table `conversations`: a private chat, group or channel on some platform. */
export type Conversation = {
  channel: string;
  kind: string;
  peer_id: string;
  thread_id?: string | null;
  native_channel_id?: string | null;
  label?: string | null;
};

type Blob = Uint8Array | null;
type EventRow = { event_json: string | null; event_zstd?: Blob };
type ColdRow = { archive_name: string; archive_blob: Blob };
type SessionRow = { session_id: string; session_key: string };
type ArchiveRow = SessionRow & { reason: string; encoding: string; archive_blob: Uint8Array };

const ARCHIVES = "session_transcript_archives";
const OLDEST_FIRST = "ORDER BY created_at";
const NEWLINE = 0x0a;
const utf8 = new TextDecoder();

function* linesOf(file: Uint8Array, isPacked: boolean): Generator<string> {
  const bytes = isPacked ? decompress(file) : file;
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    const line = utf8.decode(bytes.subarray(start, end));
    if (line.trim()) yield line;
  }
}

function read(json: () => string): Event | undefined {
  try {
    return event.parse(JSON.parse(json()));
  } catch {
    return undefined;
  }
}

function* eventsIn(file: Uint8Array, isPacked: boolean): Events {
  for (const line of linesOf(file, isPacked)) yield read(() => line);
}

function* storedEvents({ tables, sessions }: Source["agent"], id: string): Events {
  const [cold] = tables.rows<ColdRow>("session_transcript_cold_archives", "WHERE session_id = ?", id);
  const packed = cold && (cold.archive_blob ?? readFileSync(join(sessions, "cold", basename(cold.archive_name))));
  for (const line of packed ? linesOf(packed, true) : []) {
    const { kind, row }: { kind: string; row: EventRow } = JSON.parse(line);
    if (kind === "event") yield read(() => row.event_json ?? "");
  }
  for (const row of tables.rows<EventRow>("transcript_events", "WHERE session_id = ? ORDER BY seq", id))
    yield read(() => (row.event_zstd ? utf8.decode(decompress(row.event_zstd)) : (row.event_json ?? "")));
}

function* archivedEvents(agent: Source["agent"], id: string): Events {
  const clause = "WHERE session_id = ? AND reason = 'reset' ORDER BY created_at";
  for (const { archive_blob, encoding } of agent.tables.rows<ArchiveRow>(ARCHIVES, clause, id))
    yield* eventsIn(archive_blob, encoding === "zstd");
  yield* storedEvents(agent, id);
}

/** `deleted` counts the transcripts that were deleted in OpenClaw, which are not imported. */
export async function findTranscripts({ agent }: Source): Promise<{ transcripts: Transcript[]; deleted: number }> {
  const { tables, sessions } = agent;
  const found = new Map<string, Transcript>();
  const deleted = new Set<string>();

  const index = Object.entries(blockAt(readJson5(join(sessions, "sessions.json"))));
  const keys = new Map(index.map(([key, entry]) => [textAt(entry, "sessionId"), key]));
  for (const name of (await readdir(sessions).catch(() => [])).sort()) {
    const [, id, ending] = /^([\w-]+?)(?:-topic-\w+)?\.jsonl(?:\.(reset|deleted)\..*)?$/.exec(name) ?? [];
    const events = () => eventsIn(readFileSync(join(sessions, name)), name.endsWith(".zst"));
    if (id && ending === "deleted") deleted.add(id);
    else if (id) found.set(id, { id, key: keys.get(id), events });
  }

  for (const { session_id: id, session_key: key, reason } of tables.rows<ArchiveRow>(ARCHIVES, OLDEST_FIRST)) {
    if (reason === "deleted") deleted.add(id);
    else found.set(`archive ${id}`, { id, key, events: () => archivedEvents(agent, id) });
    found.delete(id);
  }

  for (const { session_id: id, session_key: key } of tables.rows<SessionRow>("session_windows", OLDEST_FIRST))
    if (!found.has(`archive ${id}`)) found.set(id, { id, key, events: () => storedEvents(agent, id) });
  return { transcripts: [...found.values()], deleted: deleted.size };
}

export function conversationsOf({ agent }: Source): Map<string, Conversation> {
  const rows = agent.tables.rows<Conversation & { conversation_id: string }>("conversations");
  return new Map(Array.from(rows, (row) => [row.conversation_id, row]));
}

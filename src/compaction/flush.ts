// The silent turn that saves what is worth keeping. Only `remember` is honoured, and nothing of it joins the history.

import { type Post, plain } from "../chat/store/batch.js";
import type { UpkeepJob } from "../chat/upkeep-jobs.js";
import { callsOf, textOf } from "../context/messages.js";
import { toChunks } from "../context/plain-text.js";
import { untrustedIn } from "../context/provenance.js";
import { abridge, textTokens } from "../context/tokens.js";
import { isUnverified, markUnverified } from "../memory/notes/trust.js";
import { unverifiedNotices } from "../memory/notes/vouch.js";
import type { ModelReply } from "../model/port.js";
import type { CompactionCaller } from "./caller.js";
import { deadlineOf, failureOf } from "./caller.js";
import { flushInstruction, NOTE_MARK, REPLACES_MARK } from "./instructions.js";
import type { FlushedNote, FlushRecord } from "./store.js";

const ATTEMPTS = 2;

const MARKED_NOTE = new RegExp(`^[-*\\s]*${NOTE_MARK}\\**(.+)$`);

function notesIn({ content, stop }: ModelReply, hasTools: boolean): FlushedNote[] {
  if (hasTools) {
    return callsOf(content).flatMap(({ name, input: { note, replaces } }) =>
      name === "remember" && typeof note === "string"
        ? [{ note, replaces: typeof replaces === "string" ? replaces : undefined }]
        : [],
    );
  }
  const lines = textOf(content).split("\n");
  // A line that was cut off may say the opposite of what was meant.
  return lines.slice(0, stop === "length" ? -1 : undefined).flatMap((line) => {
    const [note, replaces] =
      MARKED_NOTE.exec(line)?.[1]
        ?.split(REPLACES_MARK)
        .map((part) => part.trim()) ?? [];
    return note ? [{ note, replaces }] : [];
  });
}

/**
 * Adds the notes that the model wants saved to `notes`, as they come, so that a late failure does not lose them.
 * One response holds all of a chunk's notes, so no second call is paid for.
 */
async function collectNotes(
  caller: CompactionCaller,
  forgotten: readonly string[],
  notes: FlushedNote[],
  signal: AbortSignal,
): Promise<FlushedNote[]> {
  const { view, profile } = caller;
  const model = await caller.modelFor(profile.settings.compaction.memoryFlush.model, signal);
  const hasTools = model.traits.tools;
  const instruction = flushInstruction(forgotten, hasTools, caller.job.chat.kind === "group");
  const options = { purpose: "flush", signal, attempts: ATTEMPTS, instructionTokens: textTokens(instruction) } as const;
  return caller.run(model, options, {
    async onPrefix(ask) {
      const reply = await ask(instruction);
      notes.push(...notesIn(reply, hasTools));
      return notes.length || !callsOf(reply.content).length ? notes : undefined;
    },
    async inPlainText(ask, room) {
      const remember = await caller.services.toolbox.find("remember");
      const tools = remember ? [remember.definition] : [];
      const known = abridge(`${view.prefix.notes}\n${textOf(view.summary?.parts ?? [])}`.trim(), room / 8);
      for (const chunk of toChunks(view.items, room * 0.7)) {
        notes.push(...notesIn(await ask(`${known}\n${chunk}\n${instruction}`.trim(), tools), hasTools));
      }
      return notes;
    },
  });
}

function isFlushed(record: FlushRecord | undefined, job: UpkeepJob, lastSaid: number): boolean {
  if (record?.session !== job.session.number) return false;
  if (job.kind !== "compact") return !record.failure && record.through >= lastSaid;
  return record.epoch === job.epoch && (job.isRetry || record.through >= job.keepFrom - 1);
}

/** Commits the record together with the notices for the chat. */
export type SaveFlush = (record: FlushRecord, notices: Post[]) => Promise<unknown>;

/** A failure is recorded and announced, not thrown: the compaction goes on without the flush. */
export async function flushMemory(caller: CompactionCaller, save: SaveFlush, signal: AbortSignal): Promise<void> {
  const { services, job, view, profile } = caller;
  const { memory, home, compactions, log, meter } = services;
  const { chat, session, epoch } = job;
  const workspace = home.workspace(chat);
  const notices: Post[] = [];

  function degrade(record: FlushRecord, failure: string): void {
    record.failure = failure;
    log.warn({ failure }, "memory flush failed");
    meter({ kind: "failure", of: "flush" });
    if (!profile.settings.compaction.notifyUser) return;
    const text = `⚠️ Memory is degraded: not all notes could be saved. ${failure} The conversation is intact.`;
    notices.push({ ...plain(text), silent: true });
  }
  async function writeNotes({ unwritten, ...record }: FlushRecord): Promise<void> {
    if (!unwritten) return;
    try {
      const [texts, at] = [unwritten.map(({ note }) => note), Date.now()];
      await memory.appendNotes({ workspace, chatId: chat.id, notes: texts, at });
      for (const { note: successor, replaces: words, mustBeRelated } of unwritten)
        if (words?.trim() && !isUnverified(successor))
          await memory.notebook.retire({ workspace, chatId: chat.id, words, successor, at, mustBeRelated });
      const { hides } = await memory.forgotten(workspace, chat.id);
      notices.push(...unverifiedNotices(texts.filter((note) => !hides(note))));
    } catch (err) {
      log.warn({ err }, "notes could not be written");
      if (!record.failure) degrade(record, "The notes could not be written to the memory folder.");
    }
    await save(record, notices.splice(0));
  }

  const last = await compactions.lastFlush(chat.id);
  if (last) await writeNotes(last);
  if (isFlushed(last, job, view.items.at(-1)?.seq ?? 0)) return;

  const notes: FlushedNote[] = [];
  const record: FlushRecord = { session: session.number, epoch, through: session.lastSeq };
  const deadline = await deadlineOf(caller, "flush");
  try {
    const words = (await memory.forgotten(workspace, chat.id)).wordsIn(view);
    await collectNotes(caller, words, notes, AbortSignal.any([signal, deadline]));
  } catch (error) {
    signal.throwIfAborted();
    degrade(record, failureOf(error, deadline).failure);
  }
  record.through = caller.shownUpTo ?? record.through;
  const inView = untrustedIn(caller.latest) ?? untrustedIn(view);
  const marked = await markUnverified(
    notes.map(({ note }) => note),
    inView,
    "conversation",
  );
  record.unwritten = marked.map((note, at) => ({
    note,
    replaces: notes[at]?.replaces,
    mustBeRelated: Boolean(inView),
  }));
  // The notes are stored in Redis before they go to their file, so a crash in between needs no second call.
  await save(record, notices.splice(0));
  await writeNotes(record);
}

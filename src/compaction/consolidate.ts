// When the notes outgrow the prompt, the model sorts them a batch at a time, so that what lasts stays in view.
import { DAY_MS } from "../../common/dates.js";
import { callsOf, textOf } from "../context/messages.js";
import { untrustedIn } from "../context/provenance.js";
import { textTokens } from "../context/tokens.js";
import type { Note } from "../memory/notes/note.js";
import { promotedCopies } from "../memory/notes/note.js";
import { readNotes } from "../memory/notes/note-files.js";
import { readOperations } from "../memory/notes/operations.js";
import { newerRelated } from "../memory/notes/related.js";
import { noteTokens, readStartupNotes, startupFiles } from "../memory/notes/startup.js";
import { isUnverified } from "../memory/notes/trust.js";
import type { ModelReply } from "../model/port.js";
import { notesBudget } from "../requests/prefix.js";
import type { CompactionCaller } from "./caller.js";
import { deadlineOf, failureOf, UnusableAnswerError } from "./caller.js";
import { consolidateInstruction } from "./instructions.js";

const BATCH_TOKENS = 4000;
/** Beside a batch, for the newer notes on its subjects. Without a number, they could retire nothing in it. */
const RELATED_SHARE = 0.25;
/** A long backlog is spread over several jobs, and so over several hours' budget. */
const BATCHES_IN_JOB = 8;
/** The share of the start-up budget that the start-up files may reach by promotions. */
const PROFILE_SHARE = 0.5;
const USUAL_NOTE_TOKENS = 30;
const NUMBER_AND_DATE_TOKENS = 10;
const BACKOFF_MS = DAY_MS;

/** Other lines are never shown to the model here, so it can neither promote nor change them. */
const isSortable = ({ standsAlone, day, line }: Note, maxTokens: number): boolean =>
  standsAlone &&
  day !== undefined &&
  !isUnverified(line) &&
  // A line that is not UTF-8 could not be copied word for word.
  !line.includes("\ufffd") &&
  textTokens(line) < maxTokens;

function firstWithin(notes: Note[], tokens: number): Note[] {
  let left = tokens;
  for (const [at, note] of notes.entries()) {
    left -= noteTokens(note) + textTokens(note.heading.slice(0, 40)) + NUMBER_AND_DATE_TOKENS;
    if (left < 0) return notes.slice(0, at);
  }
  return notes;
}

async function propose(
  caller: CompactionCaller,
  instruction: string,
  files: string,
  signal: AbortSignal,
): Promise<string> {
  const model = await caller.modelFor(caller.profile.settings.compaction.memoryFlush.model, signal);
  const options = {
    purpose: "consolidation",
    signal,
    attempts: 2,
    instructionTokens: textTokens(instruction),
  } as const;
  // A line that was cut off may lack a digit.
  const answerOf = ({ content, stop }: ModelReply) =>
    stop === "length" ? textOf(content).replace(/.*$/, "") : textOf(content);
  return caller.run(model, options, {
    async onPrefix(ask) {
      // After a /forget, the job's snapshot of the chat still holds what was forgotten.
      if ((await caller.services.store.state(caller.job.chat.id))?.epoch !== caller.job.epoch) return undefined;
      // Untrusted text in the chat must have no say in what the profile holds.
      const reply = untrustedIn(caller.view) ? undefined : await ask(instruction);
      const isUsable = reply && !callsOf(reply.content).length && !untrustedIn(caller.latest);
      return isUsable ? answerOf(reply) : undefined;
    },
    inPlainText: async (ask) => answerOf(await ask(`${files}\n${instruction}`.trim())),
  });
}

/** Throws if the answer is of no use. The notes then stay as they are, and count as not yet reviewed. */
async function sortBatch(
  caller: CompactionCaller,
  workspace: string,
  batch: Note[],
  related: Note[],
  signal: AbortSignal,
): Promise<void> {
  const { memory, compactions, log } = caller.services;
  const budget = notesBudget(caller.profile.limits);
  const [all, files] = await Promise.all([readNotes(workspace), startupFiles(workspace, budget)]);
  const copies = promotedCopies(all);
  const listed = [...copies, ...batch.toReversed(), ...related];
  const room = Math.max(0, budget * PROFILE_SHARE - textTokens(files));
  const instruction = consolidateInstruction(listed, copies.length, Math.floor(room / USUAL_NOTE_TOKENS));
  const deadline = await deadlineOf(caller, "consolidation");
  const answer = await propose(caller, instruction, files, AbortSignal.any([signal, deadline])).catch((error) => {
    signal.throwIfAborted();
    throw new UnusableAnswerError(failureOf(error, deadline).failure);
  });
  const operations = readOperations(answer, listed, room);
  if (!operations) throw new UnusableAnswerError("The model's answer held no operations that could be used.");
  await memory.notebook.apply(workspace, operations);
  await compactions.markReviewed(workspace, batch);
  const { promote, demote, retire, merge } = operations;
  log.info(
    {
      notes: batch.length,
      promoted: promote.length,
      demoted: demote.length,
      retired: retire.length,
      merged: merge.length,
    },
    "notes consolidated",
  );
}

export async function consolidate(caller: CompactionCaller, signal: AbortSignal): Promise<void> {
  const { services, job, profile } = caller;
  const { home, store, compactions, log } = services;
  const workspace = home.workspace(job.chat);
  const batchTokens = Math.min(BATCH_TOKENS, profile.limits.summaryBudget);
  // Read again for each batch, since a note may have been forgotten, corrected or merged meanwhile.
  async function readBacklog() {
    const { current, hidden } = await readStartupNotes(workspace, notesBudget(profile.limits));
    const sortable = current.filter((note) => isSortable(note, batchTokens / 4));
    return { sortable, hidden: new Set(hidden), waiting: await compactions.unreviewed(workspace, sortable) };
  }
  // It is due when a note has left the prompt unreviewed. The newer ones go along, so the next is due much later.
  const first = await readBacklog();
  const isDue = first.waiting.some((note) => first.hidden.has(note));
  if (!isDue || !(await compactions.claimConsolidation(workspace, BACKOFF_MS))) return;
  try {
    for (let count = 0; count < BATCHES_IN_JOB; count++) {
      const { sortable, waiting } = await readBacklog();
      if (!waiting.length || (await store.state(job.chat.id))?.stamp !== job.stamp) break;
      // Newest first, so that the profile holds a fact's present form before an older one comes up.
      const batch = firstWithin(waiting, batchTokens);
      const related = firstWithin(await newerRelated(batch, sortable), batchTokens * RELATED_SHARE);
      await sortBatch(caller, workspace, batch, related, signal);
    }
  } catch (err) {
    if (!signal.aborted) return log.warn({ err }, "notes not consolidated, and tried again tomorrow");
  }
  await compactions.releaseConsolidation(workspace);
  signal.throwIfAborted();
}

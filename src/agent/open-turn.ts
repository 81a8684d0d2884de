// Takes what waits into the transcript: as a new turn, with the edits that belong between turns, or into the open one.

import { randomUUID } from "node:crypto";
import { oneLine } from "../../common/text.js";
import type { DueTask, InboundMessage, JobEnded } from "../../queue/messages.js";
import { quotedAttachments } from "../attachments/frames.js";
import type { AttachmentReader } from "../attachments/reader.js";
import type { Turn } from "../chat/state.js";
import { sessionTitle } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import type { ApplyContext } from "../compaction/apply.js";
import { applyCandidate } from "../compaction/apply.js";
import { shouldApply } from "../context/economy/compaction.js";
import { cutPaths, enclose } from "../context/frames.js";
import { namedFiles, planImageCleanup } from "../context/media.js";
import { callsOf, textOf } from "../context/messages.js";
import { planPrune } from "../context/prune.js";
import { projection, type View } from "../context/view.js";
import type { Memory } from "../memory/memory.js";
import { hasHiddenNotes } from "../memory/notes/startup.js";
import { costInputsOf } from "../requests/cost-inputs.js";
import { refreshPrefix } from "../requests/prefix.js";
import { type ModelProfile, profileOf } from "../requests/profile.js";
import type { ReplyContext } from "./context.js";
import { withEarlierTextScrubbed } from "./edited.js";
import { dueNow } from "./end-turn.js";
import { appendJobReport } from "./job-report.js";
import { joinOverheard } from "./overheard.js";
import { buryQuestions } from "./question.js";
import type { ToolServices } from "./run.js";
import { replaceSuspended } from "./suspend.js";
import { withThreadOnce } from "./thread.js";

export type Ask = InboundMessage | DueTask | JobEnded;
type OpenContext = ReplyContext & ApplyContext & ToolServices & { attachments: AttachmentReader };

const JOINED =
  "What follows came while you worked. If it changes the request, follow it. If not, go on, and answer it in your last message too.";

/** The model sees notes in the prefix, in what was attached before, and in its own calls of `remember`. */
function notesIn({ prefix, items }: View): string {
  const texts = items.flatMap((item) => {
    if (item.kind !== "assistant") return item.kind === "aside" ? [textOf(item.parts)] : [];
    const calls = callsOf(item.content).filter(({ name }) => name === "remember");
    return calls.map(({ input }) => oneLine(String(input.note)));
  });
  return [prefix.notes, ...texts].join("\n");
}

async function attachRecalled(chat: ChatTransaction, memory: Memory, text: string): Promise<void> {
  const { workspace } = chat;
  const { number: session, activeFrom: before } = chat.state.session;
  const { notes } = chat.view.prefix;
  // While the model sees everything, a chat needs neither an index nor the embedding model.
  if (before <= 1 && !hasHiddenNotes(notes) && cutPaths(notes).length === 0) return;
  const skip = new Set(chat.view.items.flatMap(({ entry }) => (entry.kind === "aside" && entry.quotes) || []));
  const notesInView = notesIn(chat.view);
  const found = await memory.attach({ chatId: chat.id, workspace, session, before, text, skip, notesInView });
  if (!found) return;
  const shown = enclose("recalled", found.text, {
    note: "From your notes and this chat's past. Use it only if it helps.",
  });
  chat.append({ kind: "aside", topic: "recall", text: shown, quotes: found.quotes, untrusted: found.untrusted });
}

/** Applies a summary that saves money, which renews the prefix too. */
async function editBetweenTurns(context: ApplyContext, profile: ModelProfile): Promise<void> {
  const { state, view } = context.chat;
  const mayApply = state.compaction?.phase.kind === "ready" && profile.settings.compaction.enabled;
  const inputs = mayApply && costInputsOf(profile, state, view);
  if (inputs && shouldApply(state.cacheStats, inputs)) return applyCandidate(context);
  await refreshPrefix(context, profile);
}

function prune({ chat, log, meter }: ApplyContext, { pruning, limits, settings }: ModelProfile): void {
  const images = planImageCleanup(chat.view);
  if (images.length) chat.appendEdit(projection(chat.view, "images", images, false));

  const now = Date.now();
  if (pruning.side !== "client" || now - chat.state.pruneClock < pruning.ttlMs) return;
  const results = planPrune(chat.view, limits.window, settings.contextPruning);
  if (!results.length) return;
  chat.appendEdit(projection(chat.view, "prune", results, false));
  chat.state.pruneClock = now;
  log.info({ results: results.length }, "pruned old tool results");
  meter({ kind: "prune" });
}

export const hasMaterial = (ask: Ask): boolean =>
  ask.kind === "message" && (ask.forwardedFrom !== undefined || ask.attachments.length > 0);

/** Reads the asks, lets `edit` change the history, and appends them. */
async function takeIn(
  context: OpenContext,
  asks: Ask[],
  profile: ModelProfile,
  { edit, joined }: { edit(): Promise<void> | void; joined?: true },
): Promise<void> {
  const { chat, attachments, memory } = context;
  const { state, workspace, mediaFolder } = chat;
  const { traits } = profile.model;
  const taken = [];
  for (const ask of await withThreadOnce(asks, chat, memory)) {
    if (ask.kind === "ended") continue;
    const options = {
      mediaFolder,
      workspace,
      traits,
      maxTokens: profile.limits.messageBudget,
      ownZone: state.timeZone,
      signal: chat.lease.signal,
    };
    const shown = ask.kind === "message" ? await withEarlierTextScrubbed(ask, chat, memory) : ask;
    taken.push({ ask, ...(await attachments.take(shown, options)) });
  }

  await edit();
  if (taken.length) {
    await joinOverheard(chat, memory, profile);
    await attachRecalled(chat, memory, taken.map(({ text }) => text).join("\n"));
    state.jobTurns = undefined;
    buryQuestions(state);
  }
  for (const ask of asks) if (ask.kind === "ended") await appendJobReport(context, ask, profile, joined);
  for (const { ask, text, parts, problems } of taken) {
    const files = namedFiles(ask.kind === "message" ? [...ask.attachments, ...quotedAttachments(ask)] : []);
    const untrusted = (ask.kind === "task" && ask.untrusted) || undefined;
    chat.append({ kind: "user", sender: ask.sender, text, parts, ...files, untrusted, joined }, ask.at);
    state.session.title ||= sessionTitle(text);
    if (problems.length) chat.say(ask.address, plain(problems.join("\n")));
    if (ask.kind === "message") state.activeAt = Date.now();
  }
}

/** What a turn has to know of its asks. `turn` has the earlier ones, if these join it. */
function ofAsks(asks: Ask[], turn: Partial<Turn> = {}) {
  const { askerIds = [], settles = [], untold = [] } = turn;
  const ended = asks.filter((ask) => ask.kind === "ended");
  const told = [...untold, ...ended.map(({ text }) => text)];
  return {
    askerIds: [...new Set([...askerIds, ...asks.map(({ sender }) => sender.id)])],
    settles: [...settles, ...asks.map(({ id }) => id)],
    untold: told.length ? told : undefined,
    hasMaterial: turn.hasMaterial || asks.some(hasMaterial) || undefined,
    readUntrusted: turn.readUntrusted || ended.some(({ untrusted }) => untrusted) || undefined,
  };
}

/** The asks share one turn, and must have the same rights. `order` is that of the newest. */
export async function openTurn(context: OpenContext, asks: Ask[], order: number): Promise<void> {
  const { chat, preview } = context;
  const { state } = chat;
  const newest = asks.at(-1) as Ask;
  const { sender: asker, address } = newest;
  const startedAt = Date.now();
  if (newest.kind === "message") state.chat = newest.chat;
  preview.start(address);

  const profile = await profileOf(context, state);
  await takeIn(context, asks, profile, { edit: () => editBetweenTurns(context, profile) });
  prune(context, profile);

  state.turn = replaceSuspended(chat, {
    ...ofAsks(asks),
    id: randomUUID(),
    phase: { kind: "model" },
    order,
    address,
    asker,
    purpose: newest.kind === "task" ? "schedule" : "reply",
    task: newest.kind === "task" ? { text: newest.text, untrusted: newest.untrusted, runOf: newest.runOf } : undefined,
    mentions: newest.kind === "task" ? newest.mentions : undefined,
    startedAt,
    steps: 0,
    recoveries: 0,
  });
  state.payer = asker;
  if (newest.kind === "message" && profile.heartbeatMs) chat.startHeartbeats(startedAt + profile.heartbeatMs);
}

/** Adds asks with the turn's rights to it, before its next model step. It only appends, so the cache is kept. */
export async function joinTurn(context: OpenContext, asks: Ask[], order: number): Promise<void> {
  const { chat } = context;
  const { turn } = chat;
  const message = asks.findLast((ask) => ask.kind === "message");
  const joined = turn.steps > 0 || undefined;
  function edit(): void {
    if (joined && message) chat.append({ kind: "aside", topic: "timing", text: enclose("notice", JOINED) });
  }
  await takeIn(context, asks, await profileOf(context, chat.state), { edit, joined });
  Object.assign(turn, ofAsks(asks, turn));
  turn.order = Math.max(turn.order, order);
  if (!joined) turn.restarts = (turn.restarts ?? 0) + 1;
  if (!message) return;
  // Someone now waits for an answer, so the turn may neither end in silence nor be given up as a schedule is.
  turn.address = message.address;
  if (turn.task && !turn.task.isShown) turn.untold = [...(turn.untold ?? []), dueNow(turn.task.text)];
  turn.spoke = turn.task = undefined;
}

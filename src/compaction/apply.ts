// Takes the outcome of an upkeep job into the chat. These run as part of the writer's step, and are committed with it.

import type { Logger } from "pino";
import { sum } from "../../common/compute.js";
import { HOUR_MS, MINUTE_MS } from "../../common/dates.js";
import { formatCount } from "../../common/format.js";
import { activeTurn, type PendingCompaction, retrySuspended } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import type { Candidate, Failed, UpkeepReport } from "../chat/upkeep-jobs.js";
import { observe } from "../context/economy/cache-stats.js";
import type { Compaction, CompactionReason } from "../context/entries.js";
import { contextTokens } from "../context/size.js";
import { blockTokens, textTokens } from "../context/tokens.js";
import { viewWith } from "../context/view.js";
import type { Memory } from "../memory/memory.js";
import { nextPrefix, type PrefixContext } from "../requests/prefix.js";
import { chooseModel, profileOf } from "../requests/profile.js";
import type { Meter } from "../usage/port.js";
import type { StartContext } from "./start.js";
import { answerCommands, dropCompaction, startWarmUp } from "./start.js";
import type { CompactionStore } from "./store.js";
import { saveCandidate } from "./store.js";

const FIRST_BACKOFF_MS = 5 * MINUTE_MS;
const LONGEST_BACKOFF_MS = 6 * HOUR_MS;

type ReportContext = { chat: ChatTransaction; log: Logger; meter: Meter };
export type ApplyContext = ReportContext &
  StartContext &
  PrefixContext & { compactions: CompactionStore; memory: Memory };

/** Returns the failure of a compaction that the open turn cannot go on without. */
export function takeReport(context: ReportContext, { epoch, touches, outcome }: UpkeepReport): Failed | undefined {
  const { chat } = context;
  const { state } = chat;
  for (const touch of epoch === state.epoch ? touches : []) {
    state.cacheStats = observe(state.cacheStats, touch);
    if ("at" in touch) state.pruneClock = Math.max(state.pruneClock, touch.at);
  }
  const { compaction } = state;
  if (!outcome || compaction?.id !== outcome.id) return undefined;
  if ("failure" in outcome) {
    const blocksTurn = compaction.forTurn !== undefined && compaction.forTurn === activeTurn(state)?.id;
    recordFailure(context, compaction, outcome.failure, blocksTurn);
    return blocksTurn ? outcome : undefined;
  }
  const { candidate } = outcome;
  compaction.phase = { kind: "ready", tokens: textTokens(candidate.text) + sum(candidate.media, blockTokens) };
  chat.write(saveCandidate(chat.id, candidate));
  return undefined;
}

function recordFailure(
  { chat, log, meter }: ReportContext,
  failed: PendingCompaction,
  reason: string,
  blocksTurn: boolean,
): void {
  const { state } = chat;
  const { count = 0, told = false } = state.compactionFailures ?? {};
  log.warn({ reason: failed.reason, failure: reason }, "compaction failed");
  meter({ kind: "failure", of: "compaction" });
  state.compaction = undefined;

  const text = `⚠️ Compaction failed. ${reason} The conversation is kept as it was.`;
  answerCommands(chat, failed, text + (failed.switchTo ? " The model stays the same." : ""));
  const isAtLimit = failed.reason !== "manual" && failed.reason !== "economy";
  if (isAtLimit && !blocksTurn && !told)
    chat.say(state.chat.address, { ...plain(`${text} I will try again later.`), silent: true });

  const at = Date.now();
  const retryAt = at + Math.min(LONGEST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** count);
  state.compactionFailures = { count: count + 1, at, retryAt, reason, told: told || isAtLimit };
}

/** Replaces all before `keepFrom` with the candidate. Resolves to the sizes before and after, as words for the chat. */
export async function replaceHistory(
  context: ApplyContext,
  candidate: Candidate,
  reason: CompactionReason,
  keepFrom: number,
): Promise<string> {
  const { chat, log, meter, memory } = context;
  const { state } = chat;
  const { session } = state;
  const tokensBefore = contextTokens(chat.view);
  const prefix = await nextPrefix(context);
  const place = { keepFrom, previousFrom: session.activeFrom, midTurn: prefix.midTurn };
  const compaction: Compaction = { kind: "compaction", ...candidate, reason, ...place, tokensBefore, tokensAfter: 0 };
  chat.activateFrom(keepFrom);
  const tokensAfter = contextTokens(viewWith(chat.entries, compaction, prefix));
  chat.appendEdit({ ...compaction, tokensAfter });
  chat.appendEdit(prefix);
  session.compactions++;
  session.uncompacted = undefined;
  state.compactionFailures = undefined;
  state.epoch++;

  const isAsked = reason === "manual" || reason === "digest";
  const message = isAsked ? "compaction complete" : "embedded run auto-compaction complete";
  log.info({ reason, tokensBefore, tokensAfter, compactions: session.compactions }, message);
  meter({ kind: "compaction", reason });
  void memory.warm({ chatId: chat.id, workspace: chat.workspace });
  return `${formatCount(tokensBefore)} → ${formatCount(tokensAfter)} tokens`;
}

/** Applies the compaction that is ready, and tells the chat. */
export async function applyCandidate(context: ApplyContext): Promise<void> {
  const { chat, settings, compactions } = context;
  const { state } = chat;
  const candidate = await compactions.candidate(chat.id);
  const compaction = dropCompaction(context);
  if (compaction?.phase.kind !== "ready" || !candidate) return;

  const { reason, keepFrom, switchTo } = compaction;
  if (switchTo) await chooseModel(context, state, switchTo);
  const change = await replaceHistory(context, candidate, reason, keepFrom);
  retrySuspended(state);
  startWarmUp(context, await profileOf(context, state));

  const switched = switchTo ? ` The model is now ${switchTo}.` : "";
  answerCommands(chat, compaction, `🧹 Compaction complete: ${change}.${switched}`);
  const { notifyUser } = settings.agents.defaults.compaction;
  const isNoteworthy = notifyUser && reason !== "economy" && state.chat.kind === "private";
  if (reason !== "manual" && (state.verbose || isNoteworthy)) {
    chat.say(state.chat.address, { ...plain(`🧹 Auto-compaction complete: ${change}.`), silent: true });
  }
}

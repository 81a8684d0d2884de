// The writer's side: what to do with what upkeep reports.

import { sum } from "../../common/compute.js";
import { HOUR_MS, MINUTE_MS } from "../../common/dates.js";
import { formatCount } from "../../common/format.js";
import type { Desk } from "../agent/desk.js";
import { chooseModel, profileOf } from "../agent/profile.js";
import { edit, nextPrefix } from "../agent/setup.js";
import { plain } from "../chat/batch.js";
import { candidateKey } from "../chat/keys.js";
import { retrySuspended, type Upkeep } from "../chat/state.js";
import type { Candidate, Failed, UpkeepReport } from "../chat/upkeep-jobs.js";
import { observe } from "../context/economy/cache-stats.js";
import type { Compaction, CompactionReason } from "../context/entries.js";
import { contextTokens } from "../context/size.js";
import { blockTokens, textTokens } from "../context/tokens.js";
import { viewWith } from "../context/view.js";
import { answerCommands, dropUpkeep, startWarmUp } from "./start.js";

const FIRST_BACKOFF_MS = 5 * MINUTE_MS;
const LONGEST_BACKOFF_MS = 6 * HOUR_MS;

/** Returns the failure of a compaction that the open turn cannot go on without. */
export function takeReport(desk: Desk, { epoch, touches, outcome }: UpkeepReport): Failed | undefined {
  const { chat } = desk;
  const { state } = chat;
  for (const touch of epoch === state.epoch ? touches : []) {
    state.cacheStats = observe(state.cacheStats, touch);
    if (touch.kind !== "edit") state.pruneClock = Math.max(state.pruneClock, touch.at);
  }
  const { upkeep } = state;
  if (!outcome || upkeep?.id !== outcome.id) return undefined;
  if ("failure" in outcome) {
    const holdsTurn = state.turn !== undefined && upkeep.forTurn === state.turn.id;
    recordFailure(desk, upkeep, outcome.failure, holdsTurn);
    return holdsTurn ? outcome : undefined;
  }
  const { candidate } = outcome;
  upkeep.readyTokens = textTokens(candidate.text) + sum(candidate.media, blockTokens);
  chat.write(["SET", candidateKey(chat.id), JSON.stringify(candidate)]);
  return undefined;
}

function recordFailure(desk: Desk, upkeep: Upkeep, reason: string, holdsTurn: boolean): void {
  const { chat, runtime } = desk;
  const { state } = chat;
  desk.log.warn({ reason: upkeep.reason, failure: reason }, "compaction failed");
  runtime.meter({ kind: "failure", of: "compaction" });
  state.upkeep = undefined;

  const text = `⚠️ Compaction failed. ${reason} The conversation is kept as it was.`;
  const stays = upkeep.switchTo ? " The model stays the same." : "";
  answerCommands(desk, upkeep, text + stays);
  const isAtLimit = upkeep.reason !== "manual" && upkeep.reason !== "economy";
  const tells = isAtLimit && !holdsTurn && !state.failed?.told;
  if (tells) chat.say(state.chat.address, { ...plain(`${text} I will try again later.`), silent: true });

  const count = (state.failed?.count ?? 0) + 1;
  const retryAt = Date.now() + Math.min(LONGEST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (count - 1));
  state.failed = { count, at: Date.now(), retryAt, reason, told: Boolean(state.failed?.told) || isAtLimit };
}

/** Replaces all before `keepFrom`, and resolves to the sizes before and after, in words. The caller commits. */
export async function putInPlace(
  desk: Desk,
  candidate: Candidate,
  reason: CompactionReason,
  keepFrom: number,
): Promise<string> {
  const { chat, runtime } = desk;
  const { state } = chat;
  const { session } = state;
  const tokensBefore = contextTokens(chat.view);
  const prefix = await nextPrefix(desk);
  const { midTurn } = prefix;
  const place = { keepFrom, previousFrom: session.activeFrom, midTurn };
  const compaction: Compaction = { kind: "compaction", ...candidate, reason, ...place, tokensBefore, tokensAfter: 0 };
  chat.activateFrom(keepFrom);
  const tokensAfter = contextTokens(viewWith(chat.entries, compaction, prefix));
  edit(chat, { ...compaction, tokensAfter });
  edit(chat, prefix);
  session.compactions++;
  session.uncompacted = undefined;
  state.failed = undefined;
  state.epoch++;

  const isAsked = reason === "manual" || reason === "digest";
  const message = isAsked ? "compaction complete" : "embedded run auto-compaction complete";
  desk.log.info({ reason, tokensBefore, tokensAfter, compactions: session.compactions }, message);
  runtime.meter({ kind: "compaction", reason });
  void runtime.memory.warm(chat.id);
  return `${formatCount(tokensBefore)} → ${formatCount(tokensAfter)} tokens`;
}

/** Puts the ready candidate in place. The caller commits. */
export async function applyCandidate(desk: Desk): Promise<void> {
  const { chat, runtime } = desk;
  const { state } = chat;
  const candidate: Candidate = JSON.parse((await runtime.bus.redis.get(candidateKey(chat.id))) ?? "null");
  const upkeep = dropUpkeep(desk);
  if (!upkeep?.readyTokens || !candidate) return;

  const { reason, keepFrom, switchTo } = upkeep;
  if (switchTo) await chooseModel(runtime, state, switchTo);
  const change = await putInPlace(desk, candidate, reason, keepFrom);
  retrySuspended(state);
  startWarmUp(desk, await profileOf(runtime, state));

  answerCommands(desk, upkeep, `🧹 Compaction complete: ${change}.${switchTo ? ` The model is now ${switchTo}.` : ""}`);
  const { notifyUser } = runtime.settings.agents.defaults.compaction;
  const isNoteworthy = notifyUser && reason !== "economy" && state.chat.kind === "private";
  if (reason !== "manual" && (state.verbose || isNoteworthy)) {
    chat.say(state.chat.address, { ...plain(`🧹 Auto-compaction complete: ${change}.`), silent: true });
  }
}

// A chat's state beside its transcript. It is stored, and only the chat's one writer changes it.

import { randomUUID } from "node:crypto";
import { clip, oneLine } from "../../common/text.js";
import type { Address, Chat, DueTask, Role, Sender } from "../../queue/messages.js";
import type { Effort } from "../config/agent.js";
import { type CacheStats, NEW_CACHE_STATS } from "../context/economy/cache-stats.js";
import type { CompactionReason } from "../context/entries.js";
import { OVERHEARD } from "./port.js";

const TITLE_LENGTH = 60;

export type Log = {
  lastSeq: number;
  /** Entries up to here lie in files, and the rest in Redis. */
  archivedSeq: number;
};

export type Session = Log & {
  number: number;
  /** The start of its first message. */
  title: string;
  startedAt: number;
  updatedAt: number;
  /** The first entry that the view needs. */
  activeFrom: number;
  compactions: number;
  /** The last compaction was taken back, so nothing compacts before the limit. */
  uncompacted?: boolean;
  /** The other program's conversation that it was copied from, and the time of the last event that was taken. */
  imported?: { source: string; upTo: number };
};

export type PendingApproval = {
  id: string;
  callId: string;
  question: string;
  standing: string | undefined;
  needs: Role;
  expiresAt: number;
  /** When it was asked, and the place of the newest event that the chat had received by then. */
  asked?: { at: number; order: number };
  /** Those who wait behind it have been told why. */
  explained?: boolean;
};

export type Turn = {
  id: string;
  /** The place of its newest message among all that the chat received. A `/stop` after that ends the turn. */
  order: number;
  address: Address;
  /** One of those who asked, who all have the same rights, and all their ids. */
  asker: Sender;
  askerIds: string[];
  /** The inbound events that its last message answers. */
  settles: string[];
  purpose: "reply" | "schedule";
  /** The reminder or schedule that it runs. */
  task?: Pick<DueTask, "text" | "untrusted" | "runOf">;
  startedAt: number;
  steps: number;
  /** It has shown the user some text, or a file. */
  spoke?: boolean;
  /** It may have read the web or an MCP server's output, if only through a command. */
  readUntrusted?: boolean;
  /** A fallback that took over. The rest of the turn stays on it. */
  model?: string;
  /** The provider refused the last request as too long. */
  overflowed?: boolean;
  /** Compactions and repairs since the last request that succeeded. */
  recoveries: number;
  awaitsUpkeep?: boolean;
  approval?: PendingApproval;
  approved?: { callId: string; question: string };
  /** A call that is not safe to repeat has begun. */
  begun?: string;
  /** A model that this attempt has tried is down, and waiting may cure it. */
  outage?: { reason: string; waitMs?: number };
  /** Answers that broke off, and were billed, since the last request that succeeded. */
  brokenAnswers?: number;
  /** How it was last suspended, until a request succeeds. */
  suspension?: Suspension;
};

export type Suspension = {
  /** The model is down; or the chat is full, and no summary could be had. */
  cause: "outage" | "full";
  reason: string;
  /** When the wait began, and when the last attempt failed. */
  since: number;
  at?: number;
  retries: number;
  /** The task, by its id in the inbox, for whose sake the last attempt was made. */
  triedFor?: string;
  /** Unset where only the user can end the wait. */
  retryAt?: number;
  /** The notice that has the button for a digest. */
  offer?: { key: string; text: string; retries: boolean };
};

export type SuspendedTurn = Turn & { suspension: Suspension };

/** A compaction that is being prepared, or whose candidate waits to be applied. */
export type Upkeep = {
  id: string;
  reason: CompactionReason;
  keepFrom: number;
  /** The candidate's estimated size, once it is ready. */
  readyTokens?: number;
  /** The turn that cannot go on without it. */
  forTurn?: string;
  /** The commands whose waiting notices its outcome replaces. */
  commands: { id: string; address: Address }[];
  /** The model to switch to once it is applied. */
  switchTo?: string;
};

/** A `/forget` that waits for its button. */
export type PendingForget = {
  id: string;
  words: string;
  askerId: string;
  askerName?: string;
  /** The ids of the preview's lines that are to stay, and the page that it shows. */
  leftOut?: string[];
  page?: number;
};

export type ChatState = {
  chat: Chat;
  /** See `ChatLogs.stamp`. */
  stamp: string;
  /** Raised by whatever makes a prepared candidate void. */
  epoch: number;
  session: Session;
  /** The highest session number so far. */
  sessions: number;
  /** How many of the chat's deletions it has seen. See `Deletions`. */
  deletions?: number;
  /** What the chat is told before its next message is answered. */
  notice?: string;
  /** Closed sessions that still have entries in Redis. */
  unarchived: number[];
  /** `joinedSeq` is the newest entry that has had its chance to join a turn. */
  overheard: Log & { joinedSeq: number };
  pins: string[];
  verbose: boolean;
  /** Set by `/model`. */
  model?: string;
  /** Set by `/think`. */
  effort?: Effort;
  /** The fallback that answered last, while the chat's model is down. */
  fallback?: string;
  cacheStats: CacheStats;
  /** The start of the last successful request, or the last pruning round. */
  pruneClock: number;
  /** The cache entry, by its expiry, for which a renewal was last asked. */
  renewedFor?: number;
  /** Who last asked for a turn, and so pays for its upkeep, and when a person last did. */
  payer?: Sender;
  activeAt: number;
  /** How much later than its platform's time the newest message was taken up: a delay, or a clock that is ahead. */
  lagMs?: number;
  /** At most one of these two is set. */
  turn?: Turn;
  suspended?: SuspendedTurn;
  upkeep?: Upkeep;
  /** Since the last compaction that succeeded. */
  failed?: { count: number; at?: number; retryAt: number; reason: string; told: boolean };
  /** When the chat was last told that a recurring task could not run, by task, since a turn last succeeded. */
  missedRuns?: Record<string, number>;
  forgetting?: PendingForget;
};

export const sessionTitle = (firstMessage: string): string => clip(oneLine(firstMessage), TITLE_LENGTH);

export function newSession(number: number, at: number): Session {
  return { number, title: "", startedAt: at, updatedAt: at, lastSeq: 0, archivedSeq: 0, activeFrom: 1, compactions: 0 };
}

/** How far each of a chat's logs reaches, by session, the overheard one first. */
export const logsOf = ({ overheard }: ChatState, sessions: readonly Session[]): Map<number, Log> =>
  new Map<number, Log>([[OVERHEARD, overheard], ...sessions.map((each) => [each.number, each] as const)]);

/** A chat that was rebuilt from its files is only guessed at, until something comes from it. */
export const isDescribed = ({ address }: Chat): boolean => Object.keys(address).length > 0;

export function newChatState(chat: Chat, at: number): ChatState {
  return {
    chat,
    stamp: randomUUID(),
    epoch: 0,
    session: newSession(1, at),
    sessions: 1,
    unarchived: [],
    overheard: { lastSeq: 0, archivedSeq: 0, joinedSeq: 0 },
    pins: [],
    verbose: false,
    cacheStats: NEW_CACHE_STATS,
    pruneClock: at,
    activeAt: at,
  };
}

/** What the suspended turn was waiting for may have changed, so it is tried as soon as the chat is free. */
export function retrySuspended({ suspended }: ChatState): void {
  if (!suspended) return;
  suspended.suspension.retryAt = Date.now();
  suspended.model = suspended.overflowed = undefined;
}

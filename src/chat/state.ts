// A chat's state beside its transcript. Only the chat's one writer changes it. A change of shape is a new format.

import { randomUUID } from "node:crypto";
import { z } from "zod";
import { MINUTE_MS } from "../../common/dates.js";
import { clip, oneLine } from "../../common/text.js";
import type { Address, Chat, Sender } from "../../queue/messages.js";
import { EFFORTS } from "../config/agent.js";
import type { Settings } from "../config/schema.js";
import { cacheStatsSchema, NEW_CACHE_STATS } from "../context/economy/cache-stats.js";
import { COMPACTION_REASONS } from "../context/entries.js";
import { OVERHEARD } from "./transcripts.js";

export const FORMAT = 2;
export const APPROVAL_LIFETIME_MS = 15 * MINUTE_MS;
const TITLE_LENGTH = 60;

const [number, text, flag] = [z.number(), z.string(), z.boolean()];
const role = z.enum(["owner", "guest", "member"]);
export const personSchema = z.object({ id: text, name: text });
export const senderSchema: z.ZodType<Sender> = personSchema.extend({ role });
export const addressSchema: z.ZodType<Address> = z.record(text, z.union([text, number, flag]).optional());
export const chatSchema: z.ZodType<Chat> = z.object({
  id: text,
  platform: text,
  kind: z.enum(["private", "group"]),
  title: text,
  home: flag,
  address: addressSchema,
  groupIds: z.array(text).optional(),
  memberTools: flag.optional(),
});

const log = z.object({
  lastSeq: number,
  /** Entries up to here lie in files, and the rest in Redis. */
  archivedSeq: number,
});

export const sessionSchema = log.extend({
  number,
  /** The start of its first message. */
  title: text,
  startedAt: number,
  updatedAt: number,
  /** The first entry that the view needs. */
  activeFrom: number,
  compactions: number,
  /** The last compaction was taken back, so nothing compacts before the limit. */
  uncompacted: flag.optional(),
  /** What its retraction entries say, so that a reader of any entry need not look ahead for one. */
  retracted: z.array(z.tuple([number, number, z.enum(["undo", "retry"])])).optional(),
  /** The other program's conversation that it was copied from, and the time of the last event that was copied. */
  imported: z.object({ source: text, upTo: number }).optional(),
});

export const approvalSchema = z.object({
  kind: z.literal("approval"),
  id: text,
  callId: text,
  question: text,
  /** What "Always allow" would store. */
  standing: text.optional(),
  /** A second button, for an allowance that covers other calls too. */
  wider: z.object({ label: text, standing: text }).optional(),
  askedAgainSince: text.optional(),
  needs: role,
  /** When it was asked, and the order of the newest event that the chat had received by then. */
  asked: z.object({ at: number, order: number }),
  /** Those whose messages wait behind it have been told why. */
  explained: flag.optional(),
  /** What the chat has seen since. After a statement an "ok" may mean something else, and after a request any yes. */
  followedBy: z.enum(["statement", "request"]).optional(),
});

const suspension = z.object({
  /** The model is down; or the chat is full, and no summary could be had. */
  cause: z.enum(["outage", "full"]),
  reason: text,
  /** When the wait began, and when the last attempt failed. */
  since: number,
  at: number,
  retries: number,
  /** The inbox id of the task that prompted the last attempt. Each task prompts only one. */
  triedFor: text.optional(),
  /** Unset where only the user can end the wait. */
  retryAt: number.optional(),
  /** The notice that has the button for a digest, and whether it says that besom keeps trying. */
  offer: z.object({ key: text, text, retries: flag }).optional(),
});

/** The provider refused the last request as too long. */
const overflowed = flag.optional();

/** What a turn does next, or waits for. */
export const turnPhaseSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("model"), overflowed }),
  z.object({ kind: z.literal("tools"), approved: z.object({ callId: text, question: text }).optional() }),
  /** A call that is not safe to repeat has started. A worker that finds this phase stored must not run it again. */
  z.object({ kind: z.literal("running"), callId: text }),
  approvalSchema,
  z.object({ kind: z.literal("awaitingCompaction"), overflowed }),
  /** Commands are run meanwhile, and a new message takes the turn's place. */
  z.object({ kind: z.literal("suspended"), overflowed, suspension }),
]);

const turn = z.object({
  id: text,
  phase: turnPhaseSchema,
  /** The order of its newest message among all that the chat received. A `/stop` after that ends the turn. */
  order: number,
  address: addressSchema,
  /** One of those who asked, who all have the same rights, and all their ids. */
  asker: senderSchema,
  askerIds: z.array(text),
  /** The inbound events that its last message answers. */
  settles: z.array(text),
  purpose: z.enum(["reply", "schedule"]),
  /** The reminder or schedule that it runs. */
  task: z.object({ text, untrusted: flag.optional(), runOf: text.optional(), isShown: flag.optional() }).optional(),
  /** Those whom that is for. Its last message notifies them. */
  mentions: z.array(personSchema).optional(),
  /** What it is to pass on, and the user is shown if it fails: a job's end, or a reminder whose turn a message joined. */
  untold: z.array(text).optional(),
  /** Its messages hold a forward or an attachment, which people often comment on in a message of its own. */
  hasMaterial: flag.optional(),
  /** How often its first call was started again, for a message that belongs with those before. */
  restarts: number.optional(),
  startedAt: number,
  steps: number,
  /** It has shown the user some text, or a file. */
  spoke: flag.optional(),
  /** It may have read the web or an MCP server's output, if only through a command. */
  readUntrusted: flag.optional(),
  /** A fallback that took over. The rest of the turn stays on it. */
  model: text.optional(),
  // The rest counts from the last request that succeeded.
  /** Compactions and repairs. */
  recoveries: number,
  /** A model that was tried is down, and may come back. */
  outage: z.object({ reason: text, waitMs: number.optional() }).optional(),
  /** Answers that broke off, and were billed. */
  brokenAnswers: number.optional(),
  resumedFrom: suspension.optional(),
});

const pendingCompaction = z.object({
  id: text,
  phase: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("preparing") }),
    /** Its candidate, of about `tokens`, waits to be applied. */
    z.object({ kind: z.literal("ready"), tokens: number }),
  ]),
  reason: z.enum(COMPACTION_REASONS),
  keepFrom: number,
  /** The turn that cannot go on without it. */
  forTurn: text.optional(),
  /** The commands whose "Compacting…" notices its outcome replaces. */
  commands: z.array(z.object({ id: text, address: addressSchema })),
  /** The model to switch to once it is applied. */
  switchTo: text.optional(),
});

/** An approval that a delegated task waits for. */
const jobQuestion = z.object({
  job: number,
  approval: approvalSchema,
  asker: senderSchema,
  address: addressSchema,
});

/** A `/forget` that waits for its button. */
const pendingForget = z.object({
  id: text,
  words: text,
  askerId: text,
  askerName: text.optional(),
  /** The ids of the preview's lines that are to stay, and the page that it shows. */
  leftOut: z.array(text).optional(),
  page: number.optional(),
});

export const stateSchema = z.object({
  format: z.literal(FORMAT),
  chat: chatSchema,
  /** See `ChatLogs.stamp`. */
  stamp: text,
  /** Raised by each change of history or model. A summary that was prepared in an earlier epoch is not applied. */
  epoch: number,
  session: sessionSchema,
  /** The highest session number so far. */
  sessions: number,
  /** How many of the chat's deletions it has seen. See `Deletions`. */
  deletions: number.optional(),
  /** What the chat is told before its next message is answered. */
  notice: text.optional(),
  /** Closed sessions that still have entries in Redis. */
  unarchived: z.array(number),
  /** The size of what the session has gained since its entries last moved to a file. */
  unarchivedChars: number.optional(),
  /** Some entries could not be read when forgotten text was last hidden. They may come back, once their file is mended. */
  forgotWithGaps: z.literal(true).optional(),
  /** Overheard messages after `joinedSeq` are shown to the model with the next turn. */
  overheard: log.extend({ joinedSeq: number }),
  /** The latest point of each live location that has moved since the last turn. */
  moves: z.array(z.object({ sender: senderSchema, text, at: number })).optional(),
  pins: z.array(text),
  verbose: flag,
  /** Set by `/model` and `/think`. */
  model: text.optional(),
  effort: z.enum(EFFORTS).optional(),
  /** Set by `/timezone`. */
  timeZone: text.optional(),
  /** The fallback that answered last, while the chat's model is down. */
  fallback: text.optional(),
  // Statistics are learnt again, so damage to them need not stop the chat.
  cacheStats: cacheStatsSchema.catch(() => NEW_CACHE_STATS),
  /** Pruning's TTL counts from here: the start of the last successful request, or the last pruning round. */
  pruneClock: number,
  /** The expiry of the cache entry for which a renewal was last asked. */
  renewedFor: number.optional(),
  /** When a consolidation of the notes was last asked for. */
  consolidationAskedAt: number.optional(),
  /** Who last asked for a turn, and so pays for its upkeep, and when a person last did. */
  payer: senderSchema.optional(),
  activeAt: number,
  /** How much later than its platform's time the newest message was taken up: a delay, or a clock that is ahead. */
  lagMs: number.optional(),
  turn: turn.optional(),
  compaction: pendingCompaction.optional(),
  /** Since the last compaction that succeeded. */
  compactionFailures: z.object({ count: number, at: number, retryAt: number, reason: text, told: flag }).optional(),
  /** By recurring task: when the chat was last told that it could not run. A turn that succeeds clears it. */
  missedRuns: z.record(text, number).optional(),
  /** Why the last request got no answer. A turn that succeeds clears it. */
  failure: z.object({ at: number, reason: text }).optional(),
  forgetting: pendingForget.optional(),
  jobQuestions: z.array(jobQuestion).optional(),
  /** The due tasks in the inbox whose text was sent because the chat was busy: by `runOf`, or else by id. */
  shownTasks: z.array(text).optional(),
  /** The turns in a row that a job's end has opened, with no message or reminder between them. */
  jobTurns: number.optional(),
});

export type ChatState = z.infer<typeof stateSchema>;
export type Log = z.infer<typeof log>;
export type Session = z.infer<typeof sessionSchema>;
export type Turn = z.infer<typeof turn>;
export type TurnPhase = z.infer<typeof turnPhaseSchema>;
export type PendingApproval = z.infer<typeof approvalSchema>;
export type JobQuestion = z.infer<typeof jobQuestion>;
export type Suspension = z.infer<typeof suspension>;
export type PendingCompaction = z.infer<typeof pendingCompaction>;
export type PendingForget = z.infer<typeof pendingForget>;

export const timeZoneOf = ({ timeZone }: Pick<ChatState, "timeZone">, { agents }: Settings): string =>
  timeZone ?? agents.defaults.userTimezone;

/** The turn, unless it is suspended. */
export const activeTurn = ({ turn }: ChatState): Turn | undefined =>
  turn?.phase.kind === "suspended" ? undefined : turn;

export const suspensionOf = ({ turn }: ChatState): Suspension | undefined =>
  turn?.phase.kind === "suspended" ? turn.phase.suspension : undefined;

/** The suspension that the turn is in, or has come from with no successful request since. */
export const lastSuspension = ({ phase, resumedFrom }: Turn): Suspension | undefined =>
  phase.kind === "suspended" ? phase.suspension : resumedFrom;

export const hasOverflowed = ({ phase }: Turn): boolean => "overflowed" in phase && phase.overflowed === true;

export const expiryOf = ({ asked }: PendingApproval): number => asked.at + APPROVAL_LIFETIME_MS;

/** Call when what a suspended turn waits for may have changed. It is then tried as soon as the chat is free. */
export function retrySuspended({ turn }: ChatState): void {
  if (turn?.phase.kind !== "suspended") return;
  turn.phase.suspension.retryAt = Date.now();
  turn.model = turn.phase.overflowed = undefined;
}

export const sessionTitle = (firstMessage: string): string => clip(oneLine(firstMessage), TITLE_LENGTH);

export function newSession(number: number, at: number): Session {
  return { number, title: "", startedAt: at, updatedAt: at, lastSeq: 0, archivedSeq: 0, activeFrom: 1, compactions: 0 };
}

/** How far each of a chat's logs reaches, by session, the overheard one first. */
export const logsOf = ({ overheard }: ChatState, sessions: readonly Session[]): Map<number, Log & Partial<Session>> =>
  new Map<number, Log>([[OVERHEARD, overheard], ...sessions.map((each) => [each.number, each] as const)]);

/** A chat that was rebuilt from its files has no address, and a guessed title and kind, until its next message. */
export const hasAddress = ({ address }: Chat): boolean => Object.keys(address).length > 0;

export function newChatState(chat: Chat, at: number): ChatState {
  return {
    format: FORMAT,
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

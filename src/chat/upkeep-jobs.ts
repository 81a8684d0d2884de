// What a chat's writer asks of upkeep, and what it hears back.
import type { Bus, LaneItems } from "../../queue/bus.js";
import type { Chat, Sender } from "../../queue/messages.js";
import type { Effort } from "../config/agent.js";
import type { CacheEvent } from "../context/economy/cache-stats.js";
import type { Compaction, CompactionReason } from "../context/entries.js";
import type { CacheTtl } from "../context/request.js";
import type { Session } from "./state.js";

/** The chat at the moment of asking. It never ends on an unanswered call. */
export type Snapshot = {
  chat: Chat;
  stamp: string;
  session: Session;
  epoch: number;
  model: string;
  effort?: Effort;
  /** The cache of this very prefix. */
  cache: { ttl: CacheTtl; expiresAt: number };
  payer: Sender;
};

export type CompactJob = Snapshot & {
  kind: "compact";
  id: string;
  reason: CompactionReason;
  keepFrom: number;
  /** The window that the result must suit. */
  window: number;
  focus?: string;
  /** It follows a failure at the limit, or closely follows any other, and does not repeat that one's flush. */
  isRetry: boolean;
};

/** "renew" keeps a provider's cache from lapsing. "warm" has a local server read a prefix that is new. */
export type UpkeepJob = CompactJob | (Snapshot & ({ kind: "flush" } | { kind: "renew" } | { kind: "warm" }));

export type Candidate = Pick<Compaction, "summary" | "request" | "media" | "identifiers" | "text" | "untrusted">;

export type Failed = {
  failure: string;
  /** Set if the model was down, so that the same job may succeed later. */
  outage?: { waitMs?: number | undefined };
  /** Answers that broke off, and were billed. */
  brokenAnswers?: number;
};

export type Outcome = { id: string } & ({ candidate: Candidate } | Failed);

export type UpkeepReport = {
  kind: "report";
  epoch: number;
  /** The calls that read the chat's cached prefix. */
  touches: CacheEvent[];
  outcome?: Outcome;
};

export type FlushRecord = {
  session: number;
  epoch: number;
  through: number;
  /** Notes that may not be in their file yet. */
  unwritten?: string[];
  failure?: string;
};

export type WorkerBus = Bus<UpkeepJob, UpkeepReport>;
export type InboxItem = LaneItems<UpkeepJob, UpkeepReport>["inbox"];

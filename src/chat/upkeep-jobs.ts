// The jobs that a chat's writer puts on the upkeep lane, and what comes back to its inbox from there and from tasks.

import type { Bus, LaneItems } from "../../queue/bus.js";
import type { Queued } from "../../queue/lease.js";
import type { Chat, Sender } from "../../queue/messages.js";
import type { Effort } from "../config/agent.js";
import type { CacheEvent } from "../context/economy/cache-stats.js";
import type { Compaction, CompactionReason } from "../context/entries.js";
import type { CacheTtl } from "../context/request.js";
import type { JobQuestion, Session } from "./state.js";

/** The chat as it was when the job was made. No tool call is open at that moment. */
export type JobSnapshot = {
  chat: Chat;
  stamp: string;
  session: Session;
  epoch: number;
  model: string;
  effort?: Effort;
  /** The provider's cache entry for the chat's prompt. */
  cache: { ttl: CacheTtl; expiresAt: number };
  payer: Sender;
};

export type CompactJob = JobSnapshot & {
  kind: "compact";
  id: string;
  reason: CompactionReason;
  keepFrom: number;
  /** The window that the result must suit. */
  window: number;
  focus?: string;
  /** It repeats a compaction that failed, and so skips the flush that has already run. */
  isRetry: boolean;
};

/** "renew" keeps a provider's cache from lapsing. "warm" has a local server read a prefix that is new. */
export type UpkeepJob = CompactJob | (JobSnapshot & { kind: "flush" | "renew" | "warm" | "consolidate" });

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

/** A delegated task needs an approval, or no longer waits for one. */
export type QuestionReport =
  { kind: "question"; question: JobQuestion } | { kind: "questionClosed"; id: string; verdict: string };

export type WorkerBus = Bus<UpkeepJob, UpkeepReport | QuestionReport>;
export type InboxItem = LaneItems<UpkeepJob, UpkeepReport | QuestionReport>["inbox"];

export const isOfKind = <Kind extends InboxItem["kind"]>(
  item: Queued<InboxItem>,
  kind: Kind,
): item is Queued<Extract<InboxItem, { kind: Kind }>> => item.value.kind === kind;

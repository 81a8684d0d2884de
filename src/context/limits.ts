// Every size that follows from the window, in real tokens.
import type { CompactionSettings } from "../config/agent.js";

const DEFAULT_WINDOW_CAP = 200_000;
const RESERVE_TOKENS = 20_000;
const MAX_REPLY_TOKENS = 32_000;
const BYTES_PER_TOKEN = 4;
/** However low the byte limit, a summary has room for more than its headings. */
const SMALLEST_SUMMARY_BUDGET = 250;
/** The share of the free room that the kept tail may take, so that one compaction is not followed by the next. */
const TAIL_SHARE = 0.6;

export type Limits = {
  window: number;
  /** The largest prompt that is sent. */
  fits: number;
  /** Auto-compaction should be done by here. */
  limit: number;
  /** The earliest that it starts. */
  earliest: number;
  /** The bound on the model's part of a summary, and again on the carried identifiers. */
  summaryBudget: number;
  /** The bound on one reply, one incoming message, one step's tool results, and the carried request. */
  messageBudget: number;
  reply: number;
  maxBytes: number | undefined;
};

export const windowOf = (modelWindow: number, configured: number | undefined): number =>
  Math.min(modelWindow, configured ?? DEFAULT_WINDOW_CAP);

export function limitsOf(window: number, { maxActiveTranscriptBytes }: CompactionSettings): Limits {
  const maxBytes = maxActiveTranscriptBytes || undefined;
  const summaryBudget = Math.floor(Math.min(window, (maxBytes ?? Number.POSITIVE_INFINITY) / BYTES_PER_TOKEN) / 10);
  const messageBudget = Math.floor(window / 4);
  const limit = window - Math.min(RESERVE_TOKENS, messageBudget);
  return {
    window,
    fits: window - Math.min(2000, Math.floor(window / 12)),
    limit,
    earliest: limit - Math.floor(window / 10),
    summaryBudget: Math.max(SMALLEST_SUMMARY_BUDGET, summaryBudget),
    messageBudget,
    reply: Math.min(MAX_REPLY_TOKENS, messageBudget),
    maxBytes,
  };
}

/** The largest kept tail that still leaves the chat room to grow, beside its prefix and summary. */
export const tailRoom = ({ earliest, window }: Limits, prefixTokens: number): number =>
  Math.max(Math.floor(window / 20), Math.floor((earliest - prefixTokens - window / 12) * TAIL_SHARE));

// The transcript's entries. They are stored, so a change to them is a change of the storage format.
import type { Quote, Sender, UntrustedLevel } from "../../queue/messages.js";
import type { AssistantBlock, Part, ToolDefinition } from "./messages.js";
import type { Usage } from "./request.js";

/** The part of the prompt before the conversation. Storing a new one invalidates the cache. */
export type PromptPrefix = {
  kind: "prefix";
  system: string;
  tools: ToolDefinition[];
  webSearch: boolean;
  /** The start-up files, the newest notes and the list of skills, as shown. */
  notes: string;
  pins: string;
  midTurn: boolean;
};

/** A message that another refers to. `is` says how, unless it is replied or reacted to. */
export type ShownQuote = Pick<Quote, "author" | "text" | "by"> & { is?: string };

export type UserMessage = {
  kind: "user";
  sender: Sender;
  /** What the sender wrote or said, captions included. */
  text: string;
  /** The same as the model is shown it. Empty in the overheard log, which is never replayed as such. */
  parts: Part[];
  /** In the overheard log: the start of each message that it refers to. */
  refersTo?: ShownQuote[];
  /** The attachments as they were downloaded, by their names in the chat's media folder. */
  files?: string[];
  /** What the sender called each of them. */
  fileNames?: string[];
  /** Set for a scheduled task whose text may have come from untrusted text. */
  untrusted?: UntrustedLevel;
  /** It joined a turn that was under way, after a step's results. */
  joined?: true;
};

/** What besom itself adds beside a user's message. */
export type Aside = {
  kind: "aside";
  /**
   * "timing" says when a turn's messages came, and is taken back with its answer. "job" reports a job's end, and opens
   * or joins a turn. "lost" is never stored: it stands in for an unreadable entry.
   */
  topic: "recall" | "overheard" | "pin" | "notice" | "timing" | "stopped" | "job" | "lost";
  text: string;
  /** For a recall: the entries that it quotes. */
  quotes?: number[];
  /** For a job: who started it; then as for a message, and as for a tool's output. */
  sender?: Sender;
  joined?: true;
  wholeFile?: string;
  untrusted?: UntrustedLevel;
};

export type AssistantMessage = {
  kind: "assistant";
  content: AssistantBlock[];
  /** Unset in a conversation that was imported. */
  call?: CallRecord;
  /** Its turn had read untrusted text, which it may repeat. */
  untrusted?: UntrustedLevel;
};

export type CallRecord = {
  model: string;
  usage: Usage;
  dollars?: number;
  /** The prompt's real size, if the provider gave it, and besom's uncalibrated estimate of the same prompt. */
  promptTokens?: number;
  estimate: number;
  cleared?: { toolUses: number; tokens: number };
};

/** The recall tool's results only repeat the transcript, so several policies skip them. */
export const RECALL_TOOL = "recall";

export type ToolOutput = {
  kind: "result";
  callId: string;
  tool: string;
  parts: Part[];
  isError: boolean;
  /** Where the data came from. Set, the model is shown it inside a frame that says so. */
  source?: string;
  untrusted?: UntrustedLevel;
  /** The whole output's name in the chat's media folder, if `parts` holds only its head and tail. */
  wholeFile?: string;
  /** What the tool sent to the chat, by name in the same folder, and the names that the chat was shown. */
  files?: string[];
  fileNames?: string[];
  /** Never stored. It is pruned, and its text has been left out of `parts` to save memory. See `omitPruned`. */
  omitted?: { storedBytes: number };
};

export type Identifier = {
  text: string;
  from: "user" | "assistant" | "tool";
  /** The few words before it, which say what it is. */
  lead?: string;
};

/** "digest": the user chose to go on without a summary, and code wrote what stands in its place. */
export const COMPACTION_REASONS = ["manual", "limit", "overflow", "bytes", "economy", "digest"] as const;
export type CompactionReason = (typeof COMPACTION_REASONS)[number];

export type Compaction = {
  kind: "compaction";
  reason: CompactionReason;
  /** The text that the model wrote. */
  summary: string;
  /** Added by code: the request that is still unanswered at the cut, its attachments, and the identifiers. */
  request: string;
  media: Part[];
  identifiers: Identifier[];
  /** The summary, request and identifiers together, as the model is shown them. */
  text: string;
  /** Set if the summary may repeat untrusted text. `lines` are those in which some was found. */
  untrusted?: { level: UntrustedLevel; lines: string[] };
  /** The first entry that stays word for word: after this compaction, and before it. */
  keepFrom: number;
  previousFrom: number;
  tokensBefore: number;
  tokensAfter: number;
  midTurn: boolean;
};

export type Undo = { kind: "undo"; compaction: number };

/** `/undo` or `/retry` took back the exchange that runs from entry `from` up to here. `retractedBy` says which parts. */
export type Retraction = { kind: "retraction"; reason: "undo" | "retry"; from: number };

/** The model is shown `parts` in place of those of entry `seq`. */
export type Replacement = {
  seq: number;
  parts: Part[];
  /** Replaces an assistant message's content. It must keep every tool call. */
  content?: AssistantBlock[];
  /** For a result: the address or path that its frame names was forgotten. */
  hidesSource?: true;
  how: "trimmed" | "cleared" | "media" | "forgotten";
};

export type Projection = {
  kind: "projection";
  reason: "prune" | "images" | "repair" | "forget";
  replacements: Replacement[];
  /** For "forget": this lists all that is hidden now, and earlier "forget" projections no longer apply. */
  supersedes?: true;
  /** Thinking blocks from this entry up to the projection are invalid, since the prompt before them has changed. */
  spoilsFrom: number;
  midTurn: boolean;
};

export type EntryBody =
  PromptPrefix | UserMessage | Aside | AssistantMessage | ToolOutput | Compaction | Undo | Retraction | Projection;

/** `seq` counts from 1 within a session. `at` is in epoch milliseconds; for a user's message, the platform's time. */
export type Stamped<Body> = Body & { seq: number; at: number };
export type Entry = Stamped<EntryBody>;

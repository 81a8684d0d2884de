// What besom knows of Claude models without asking, and how their ids are spelt.

export type ClaudeLimits = { window: number; maxOutput: number };

export type ThinkingKind =
  /** It cannot be turned off. */
  | "always"
  /** It is on, but can be limited to progress updates between tool calls. */
  | "between-tools"
  /** It is on unless it is disabled. */
  | "default-on"
  /** It is off unless adaptive thinking is asked for. */
  | "default-off"
  /** It is off unless it is given a budget of tokens. */
  | "budget"
  /** Another maker's model behind the same API. It takes a budget, and may think unless that is disabled. */
  | "compatible"
  | "none";

/** What the built-in aliases stand for. */
export const CURRENT_CLAUDE = new Map([
  ["opus", "claude-opus-5-6"],
  ["sonnet", "claude-sonnet-5-6"],
  ["haiku", "claude-haiku-5-5"],
]);

const LARGE = { window: 1_000_000, maxOutput: 128_000 };
const SMALL = { window: 200_000, maxOutput: 64_000 };

const SIZES: [names: RegExp, facts: ClaudeLimits][] = [
  [/^claude-((fable|mythos)-5(-[12])?|opus-(4-[678]|5|5-[56])|sonnet-(4-6|5|5-[56])|haiku-5-5)$/, LARGE],
  [/^claude-(opus|sonnet|haiku)-4-5$/, SMALL],
];

/** The first match wins. A model that is newer than this list is assumed to think always. */
const THINKING: [names: RegExp, kind: ThinkingKind][] = [
  [/^claude-sonnet-5-5$/, "between-tools"],
  [/^claude-(haiku-5-5|sonnet-5|opus-5)$/, "default-on"],
  [/^claude-\w+-4-[678]$/, "default-off"],
  [/^claude-(\w+-4(-[015])?|3-7-sonnet)$/, "budget"],
  [/^claude-[23]\b/, "none"],
];

/** Anthropic's own name for an id as a cloud or a gateway spells it: with a prefix, dots, a date or a version. */
export function claudeName(id: string): string | undefined {
  const name = /claude-.*/.exec(id.toLowerCase())?.[0];
  return name?.replace(/([-@](\d{8}|latest))?(-v\d+(:\d+)?)?$/, "").replaceAll(".", "-");
}

export const claudeLimits = (id: string): ClaudeLimits | undefined =>
  SIZES.find(([names]) => names.test(claudeName(id) ?? ""))?.[1];

export const thinkingKind = (id: string): ThinkingKind =>
  THINKING.find(([names]) => names.test(claudeName(id) ?? ""))?.[1] ?? "always";

/** Whether its text between tool calls arrives as thinking blocks. See `anthropic/updates.ts`. */
export const writesUpdates = (id: string): boolean =>
  claudeName(id) !== undefined && ["always", "between-tools"].includes(thinkingKind(id));

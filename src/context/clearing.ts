// The server's clearing of old tool results: what besom asks for, and what that does to the cache.

import type { PruningSettings } from "../config/agent.js";
import type { Prompt } from "./prompt.js";
import { isPrunable, PROTECTED_STEPS } from "./prune.js";
import type { BlockPlace, Clearing } from "./request.js";
import { calibration, contextTokens } from "./size.js";
import { clearedByServer, tokensOf, type View } from "./view.js";

const TOOL_NAME = /^[\w-]{1,64}$/;
/** The API takes four markers, and the system prompt has one. */
const MAX_MARKS = 3;

export function serverClearing(view: View, window: number, settings: PruningSettings): Clearing {
  const { prefix, items } = view;
  const tools = new Set(prefix.tools.map(({ name }) => name));
  if (prefix.webSearch) tools.add("web_search");
  // A tool that is no longer offered may still have results in the history.
  for (const item of items) if (item.kind === "result" && TOOL_NAME.test(item.entry.tool)) tools.add(item.entry.tool);
  // The server counts tool uses, its own searches too, and the model has yet to read all those of its last step.
  const unread = items.findLast((item) => item.kind === "assistant")?.content ?? [];
  const uses = unread.filter(({ type }) => type === "call" || type === "native").length;
  return {
    triggerTokens: Math.max(50_000, Math.floor(window * 0.3)),
    clearAtLeastTokens: Math.max(12_500, Math.floor(window * 0.05)),
    keepToolUses: Math.max(PROTECTED_STEPS, uses),
    excludeTools: [...tools].filter((tool) => !isPrunable(settings, tool)),
  };
}

/** In real tokens. */
export type ClearingOutlook = {
  /** How much the history must still grow before the server may clear. */
  headroom: number;
  /** All that it may then clear, with what it has cleared before. */
  clearable: number;
  /** What the next request writes to the cache if the server clears all that. */
  rewritten: number;
};

export function clearingOutlook(view: View, clearing: Clearing): ClearingOutlook {
  const { items } = view;
  const ratio = calibration(view);
  const cleared = clearedByServer(view);
  const due = items
    .filter((item) => item.kind === "result" && !clearing.excludeTools.includes(item.entry.tool))
    .slice(0, -clearing.keepToolUses);
  const clearable = tokensOf(due) * ratio;
  const belowTrigger = clearing.triggerTokens - contextTokens(view);
  const next = due.slice(cleared.toolUses);
  const spoiltFrom = next[0]?.seq ?? Number.POSITIVE_INFINITY;
  return {
    headroom: cleared.toolUses ? 0 : Math.max(0, belowTrigger, clearing.clearAtLeastTokens - clearable),
    clearable,
    rewritten: (tokensOf(items.filter(({ seq }) => seq >= spoiltFrom)) - tokensOf(next)) * ratio,
  };
}

/**
 * A clearing spoils every cache entry that holds a result which it clears, and so all those at the ends of recent
 * requests. One more mark keeps an entry just before the oldest result that is still whole. Once the server may clear,
 * another makes one just before the oldest result that it must keep. Both are on calls, which are never cleared.
 */
export function clearingMarks({ messages, marks }: Prompt, view: View, clearing: Clearing): BlockPlace[] {
  const calls: BlockPlace[] = [];
  for (const [message, { content }] of messages.entries()) {
    const lastCall = { message, block: content.findLastIndex(({ type }) => type === "call") };
    for (const block of content)
      if (block.type === "call" && !clearing.excludeTools.includes(block.name)) calls.push(lastCall);
  }
  const oldestWhole = calls[clearedByServer(view).toolUses];
  const oldestKept = clearingOutlook(view, clearing).headroom ? undefined : calls.at(-clearing.keepToolUses);
  return [...new Set([marks.at(-1), oldestWhole, oldestKept, ...marks])]
    .filter((mark) => mark !== undefined)
    .slice(0, MAX_MARKS)
    .sort((a, b) => a.message - b.message || a.block - b.block);
}

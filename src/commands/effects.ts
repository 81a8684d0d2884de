// What an exchange's tool calls have done, which taking it back does not undo.

import { counted } from "../../common/format.js";
import { clip, oneLine, visible } from "../../common/text.js";
import { OUTCOME_UNKNOWN } from "../agent/tool-step.js";
import { callsOf, type ToolCall, textOf } from "../context/messages.js";
import type { Item, ResultItem } from "../context/view.js";
import type { Tool } from "../tools/core/port.js";
import { intendedCall } from "../tools/mcp/lookup.js";

const MAX_DETAIL_CHARS = 100;

const shown = (value: unknown): string => clip(visible(oneLine(String(value ?? ""))), MAX_DETAIL_CHARS);

/** Undefined for a call that changed nothing. */
type Describe = (input: ToolCall["input"], result: string) => string | undefined;

const BUILT_IN: Record<string, Describe> = {
  write: ({ path }) => `wrote ${shown(path)}`,
  edit: ({ path }) => `edited ${shown(path)}`,
  send_file: ({ path }) => `sent ${shown(path)}`,
  exec: ({ command }) => `ran the command: ${shown(command)}`,
  delegate: ({ task }) => `delegated the task: ${shown(task)}`,
  job: ({ action, number }) => (action === "cancel" ? `cancelled job ${shown(number)}` : undefined),
  remember: ({ note }, result) =>
    /^Already saved\.(?! It replaces)/.test(result) ? undefined : `saved the note: ${shown(note)}`,
  schedule({ action, text }, result) {
    const id = /^Task (\w+)/.exec(result)?.[1] ?? "";
    if (action === "add") return `set the reminder ${id}: ${shown(text)}`;
    return action === "cancel" ? `cancelled the reminder ${id}` : undefined;
  },
};

type Tools = { find(name: string): Promise<Pick<Tool, "repeatable"> | undefined> };

async function effectOf(call: ToolCall, { entry }: ResultItem, tools: Tools): Promise<string | undefined> {
  const result = textOf(entry.parts);
  const isUnknown = result === OUTCOME_UNKNOWN;
  // An error with a source is what a command or a server answered, so the call did run.
  if (entry.isError && !entry.source && !isUnknown) return undefined;
  const { name, input } = intendedCall(call);
  const other = (await tools.find(name))?.repeatable
    ? undefined
    : `called ${shown(name)} ${shown(JSON.stringify(input))}`;
  const done = Object.hasOwn(BUILT_IN, name) ? BUILT_IN[name]?.(input, result) : other;
  if (!done || !entry.isError) return done;
  return `${done} (${isUnknown ? "interrupted, so perhaps not" : "it failed"})`;
}

/** A line for each, in order. Of the other tools, those that are `repeatable` only read. */
export async function effectsOf(items: readonly Item[], tools: Tools): Promise<string[]> {
  const effects = new Set<string>();
  let calls: ToolCall[] = [];
  for (const item of items) {
    if (item.kind === "assistant") calls = callsOf(item.content);
    if (item.kind !== "result") continue;
    const call = calls.find(({ id }) => id === item.entry.callId);
    const effect = call && (await effectOf(call, item, tools));
    if (effect) effects.add(effect);
  }
  return [...effects];
}

export function listEffects(effects: readonly string[], most: number): string {
  const rest = effects.length > most ? [`and ${counted(effects.length - most, "more call")}`] : [];
  return [...effects.slice(0, most), ...rest].map((line) => `- ${line}`).join("\n");
}

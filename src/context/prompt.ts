import { memoized } from "../../common/compute.js";
import { frame } from "./frames.js";
import { callsOf, type Message, type Part, type ToolResult, textPart } from "./messages.js";
import type { BlockPlace } from "./request.js";
import type { ResultItem, View } from "./view.js";

const LOST_RESULT: Part[] = [{ type: "text", text: "No result was recorded for this call." }];

const framed = memoized((entry: ResultItem["entry"]) =>
  memoized((parts: Part[]) =>
    parts.map((part) => (part.type === "text" ? textPart(frame("data", part.text, { source: entry.source })) : part)),
  ),
);

export function toResult({ entry, parts, altered }: ResultItem): ToolResult {
  const shown = entry.source && altered !== "cleared" ? framed(entry)(parts) : parts;
  return { type: "result", callId: entry.callId, parts: shown, isError: entry.isError };
}

export type Prompt = { messages: Message[]; marks: BlockPlace[] };

/** Calls and results always pair up: a call without a result is given one, and a result without a call is left out. */
export function toPrompt({ prefix, summary, items, editedFrom }: View): Prompt {
  const messages: Message[] = [];
  let open = new Set<string>();
  // Earlier requests left cache entries where they ended, which is just before each assistant message.
  let previousEnd: BlockPlace | undefined;
  let intactEnd: BlockPlace | undefined;

  const end = (): BlockPlace | undefined => {
    const last = messages.at(-1);
    return last && { message: messages.length - 1, block: last.content.length - 1 };
  };
  function addUser(blocks: readonly (Part | ToolResult)[]): void {
    const last = messages.at(-1);
    if (last?.role === "user") last.content.push(...blocks);
    else if (blocks.length) messages.push({ role: "user", content: [...blocks] });
  }
  function closeCalls(): void {
    for (const callId of open) addUser([{ type: "result", callId, parts: LOST_RESULT, isError: true }]);
    open.clear();
  }

  addUser([prefix.notes, prefix.pins].filter(Boolean).map(textPart));
  addUser(summary?.parts ?? []);
  for (const item of items) {
    if (item.kind === "result") {
      if (open.delete(item.entry.callId)) addUser([toResult(item)]);
      continue;
    }
    closeCalls();
    if (item.kind !== "assistant") {
      item.kind satisfies "user" | "aside";
      addUser(item.parts);
      continue;
    }
    previousEnd = end();
    if (editedFrom !== undefined && item.seq < editedFrom) intactEnd = previousEnd;
    const last = messages.at(-1);
    if (last?.role === "assistant") last.content.push(...item.content);
    else messages.push({ role: "assistant", content: [...item.content] });
    open = new Set(callsOf(item.content).map(({ id }) => id));
  }
  closeCalls();

  const marks = new Set([editedFrom === undefined ? previousEnd : intactEnd, end()]);
  return { messages, marks: [...marks].filter((mark) => mark !== undefined) };
}

/** The same prefix and marks, with one more text from besom. */
export function withInstruction({ messages, marks }: Prompt, text: string): Prompt {
  const last = messages.at(-1);
  const earlier = last?.role === "user" ? last.content : [];
  const message: Message = { role: "user", content: [...earlier, { type: "text", text }] };
  return { messages: [...(last?.role === "user" ? messages.slice(0, -1) : messages), message], marks };
}

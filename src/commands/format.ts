import type { Button, InboundCommand } from "../../queue/messages.js";
import { cutPaths } from "../context/frames.js";
import type { View } from "../context/view.js";

export function bar(share: number, width = 10): string {
  const filled = Math.min(width, Math.max(share > 0 ? 1 : 0, Math.round(share * width)));
  return "█".repeat(filled) + "░".repeat(width - filled);
}

export const numbered = (lines: readonly string[]): string =>
  lines.map((line, index) => `${index + 1}. ${line}`).join("\n");

/** `3`, `#3` or `3.`, as people copy it from a list. */
export const numberIn = (argument: string): number | undefined =>
  Number(argument.match(/^#?(\d{1,9})\.?$/)?.[1]) || undefined;

/** Figures about other chats are only for an owner, where nobody else reads along. */
export const seesEverything = ({ sender, chat }: InboundCommand): boolean =>
  sender.role === "owner" && chat.kind === "private";

/** Names what the prompt holds only a part of. */
export function cutWarning({ prefix }: View): string | undefined {
  const paths = cutPaths(prefix.notes);
  if (paths.length === 0) return undefined;
  return `⚠️ Shortened to fit the prompt: ${paths.join(", ")}. I can look up the rest, but do not see it unasked.`;
}

// A long list with a button for each line, a page at a time.

/** Letters, since the terminal numbers the buttons. A page of this many fits one message on every platform. */
const LETTERS = "ABCDEFGH";

type Page<Item> = {
  rows: { letter: string; item: Item }[];
  /** Both are empty if all fits on one page. */
  footer: string[];
  buttons: Button[];
};

/** `index` counts from 0, and wraps around. */
export function pageOf<Item>(
  items: readonly Item[],
  index: number,
  turnTo: (index: number) => string,
  size = LETTERS.length,
): Page<Item> {
  const count = Math.max(1, Math.ceil(items.length / size));
  const at = index % count;
  const shown = items.slice(at * size, (at + 1) * size);
  const rows = shown.map((item, row) => ({ letter: LETTERS.charAt(row), item }));
  if (count === 1) return { rows, footer: [], buttons: [] };
  const buttons = [
    ...(count > 2 ? [{ label: "Previous", action: turnTo((at + count - 1) % count) }] : []),
    { label: "Next", action: turnTo((at + 1) % count) },
  ];
  return { rows, footer: [`Page ${at + 1} of ${count}.`], buttons };
}

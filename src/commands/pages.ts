// A long list with a button for each line, a page at a time.
import type { Button } from "../../queue/messages.js";

/** Letters, since the terminal numbers the buttons. A page of this many fits one message on every platform. */
const LETTERS = "ABCDEFGH";

export type Page<Item> = {
  rows: { letter: string; item: Item }[];
  /** Both are empty if all fits on one page. */
  footer: string[];
  buttons: Button[];
};

/** `index` counts from 0, and wraps around. */
export function pageOf<Item>(items: readonly Item[], index: number, turnTo: (index: number) => string): Page<Item> {
  const count = Math.max(1, Math.ceil(items.length / LETTERS.length));
  const at = index % count;
  const shown = items.slice(at * LETTERS.length, (at + 1) * LETTERS.length);
  const rows = shown.map((item, row) => ({ letter: LETTERS.charAt(row), item }));
  if (count === 1) return { rows, footer: [], buttons: [] };
  const buttons = [
    ...(count > 2 ? [{ label: "Previous", action: turnTo((at + count - 1) % count) }] : []),
    { label: "Next", action: turnTo((at + 1) % count) },
  ];
  return { rows, footer: [`Page ${at + 1} of ${count}.`], buttons };
}

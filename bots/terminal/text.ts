import type { Button } from "../../queue/messages.js";

/** These could move the cursor, rewrite the screen, or reorder the command that an approval shows. */
const CONTROL = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Writes control characters as escapes, so that the terminal shows them instead of acting on them. */
export function escapeControls(text: string): string {
  return text.toWellFormed().replace(CONTROL, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

export const listChoices = (buttons: readonly Button[]): string =>
  buttons.map((button, index) => `[${index + 1}] ${button.label}`).join("  ");

const lettersOf = (text: string) => text.replace(/^[^\p{L}\p{N}/]+|[.!\s]+$/gu, "").toLowerCase();

/** A choice is a button's number or label. Yes is the first button, and no the last. */
export function chosenBy(line: string, buttons: readonly Button[]): Button | undefined {
  if (line.length > 100) return undefined;
  const answer = lettersOf(line);
  if (answer === "y" || answer === "yes") return buttons[0]?.isAside ? undefined : buttons[0];
  if (answer === "n" || answer === "no") return buttons.length > 1 && !buttons[0]?.isAside ? buttons.at(-1) : undefined;
  if (/^\d+$/.test(line.trim())) return buttons[Number(line) - 1];
  return answer ? buttons.find((button) => lettersOf(button.label) === answer) : undefined;
}

// Output, confirmation and argument parsing for the verbs that work on stored data.

import { once } from "node:events";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { escapeControls } from "../../../bots/terminal/text.js";
import { SetupError } from "../../../common/errors.js";
import { folded, oneLine } from "../../../common/text.js";
import type { Chat } from "../../../queue/messages.js";
import type { ChatState } from "../../chat/state.js";
import type { ChatStore } from "../../chat/store/store.js";

/** Escapes control characters, because titles, names and messages are untrusted text. */
export const print = (text: string): void => console.log(escapeControls(text));

/** A reader that closes the pipe early, such as `head`, is not an error. */
export async function printStream(text: AsyncIterable<string>): Promise<void> {
  process.stdout.on("error", () => {});
  await pipeline(text, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}

/** Throws unless the answer is yes. */
export async function confirm(warning: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw new SetupError(`${escapeControls(warning)} To go ahead, add --yes.`);
  const prompt = `${escapeControls(warning)} Go ahead? [y/N] `;
  const lines = createInterface({ input: process.stdin, output: process.stderr, prompt });
  lines.prompt();
  const [answer = ""] = await Promise.race([once(lines, "line"), once(lines, "close")]);
  lines.close();
  if (!/^\s*y(es)?\s*$/i.test(answer)) throw new SetupError("Nothing was changed.");
}

export function wholeNumber(typed: string, what: string): number {
  const digits = /^\s*#?(\d{1,9})\.?\s*$/.exec(typed)?.[1];
  if (digits === undefined) throw new SetupError(`${what} must be a whole number, not "${escapeControls(typed)}".`);
  return Number(digits);
}

export const sessionNumber = (typed: string | undefined): number | undefined =>
  typed === undefined ? undefined : wholeNumber(typed, "The session");

const LISTED_CHATS = 10;

export const chatLabel = ({ id, title }: Chat): string => `${id} (${oneLine(title)})`;

/** Finds a chat by its id, a unique prefix of the id (with or without the platform), or its title. */
export async function findChat(store: ChatStore, typed: string): Promise<ChatState> {
  const wanted = folded(typed);
  const exact = wanted && (await store.state(wanted));
  if (exact) return exact;
  const { states, damaged } = await store.survey(wanted ? undefined : []);
  const fits = (id: string): boolean => id.startsWith(wanted) || id.replace(/^[^-]+-/, "").startsWith(wanted);
  // The user may mean the damaged chat, so no other may be taken in its place.
  for (const [id, error] of damaged) if (fits(id)) throw error;
  const found = states.filter(({ chat }) => fits(chat.id) || folded(chat.title) === wanted);
  if (found[0] && found.length === 1) return found[0];
  const listed = found.slice(0, LISTED_CHATS).map(({ chat }) => chatLabel(chat));
  const lines = found.length
    ? [`"${typed}" fits ${found.length} chats. Give the id of one:`, ...listed]
    : [`No chat is called "${typed}". \`besom sessions list\` names them all.`];
  throw new SetupError(escapeControls(lines.join("\n  ")));
}

export const noSuchSession = (chatId: string, session: number): SetupError =>
  new SetupError(
    `Chat ${chatId} has nothing in session ${session}. \`besom sessions list ${chatId}\` lists its sessions.`,
  );

// Whether a web address was given word for word. One that the model made up could carry the chat's text to its server.

import { readFile } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { notGivenIn } from "../../common/addresses.js";
import type { Sender } from "../../queue/messages.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import type { Entry } from "../context/entries.js";
import { hasOmittedText } from "../context/omitted.js";
import { addressSources, isWebTool } from "../context/provenance.js";
import { filesNamed, noteFiles, readNoteFile } from "../memory/notes/note-files.js";
import { isUnverified } from "../memory/notes/trust.js";
import type { ToolContext } from "../tools/core/port.js";
import { resolveInside } from "../workspace/paths.js";
import { entriesAt } from "../workspace/walk.js";

const MAX_SKILL_FILES = 500;
const MAX_COMPACTED_ENTRIES = 2000;
const MAX_LONG_PAGES = 10;

type Source = () => Promise<string[]> | string[];

/** A source is read only while some address has not been found. */
export const givenBy =
  (...sources: Source[]): ToolContext["areGiven"] =>
  async (addresses) => {
    let open = addresses;
    for (const source of sources) if (open.length) open = notGivenIn(await source(), open);
    return open.length === 0;
  };

async function skillFiles(workspace: string): Promise<string[]> {
  const root = await resolveInside(workspace, ".");
  const names: string[] = [];
  for await (const { path, kind } of entriesAt(await resolveInside(root, "skills"))) {
    if (!kind.isDirectory() && names.push(relative(root, path)) === MAX_SKILL_FILES) break;
  }
  return names;
}

/** The start-up files, HEARTBEAT.md, the skills and the verified notes. */
export async function followedFiles(workspace: string): Promise<string[]> {
  const others = await filesNamed(workspace, ["HEARTBEAT.md", ...(await skillFiles(workspace).catch(() => []))]);
  const texts: string[] = [];
  for (const file of [...(await noteFiles(workspace)), ...others]) {
    const lines = (await readNoteFile(file).catch(() => "")).split("\n");
    texts.push(lines.filter((line) => !isUnverified(line)).join("\n"));
  }
  return texts;
}

/** A long page's entry holds only its head and tail. */
export function longPages(entries: readonly Entry[], mediaFolder: string): Promise<string[]> {
  const files = entries.flatMap((entry) => (entry.kind === "result" && isWebTool(entry.tool) && entry.wholeFile) || []);
  const read = (file: string) => readFile(join(mediaFolder, basename(file)), "utf8").catch(() => "");
  return Promise.all(files.slice(-MAX_LONG_PAGES).map(read));
}

export function givenInChat(chat: ChatTransaction): ToolContext["areGiven"] {
  const { turn, store, workspace, mediaFolder } = chat;
  const isAsker = ({ id }: Sender): boolean => turn.askerIds.includes(id);
  const textsOf = (entries: readonly Entry[]): string[] => entries.flatMap((entry) => addressSources(entry, isAsker));
  const { number, activeFrom } = chat.state.session;
  const from = Math.max(1, activeFrom - MAX_COMPACTED_ENTRIES);
  return givenBy(
    () => [...chat.state.pins, ...textsOf(chat.entries)],
    () => longPages(chat.entries, mediaFolder),
    () => followedFiles(workspace),
    async () => (chat.entries.some(hasOmittedText) ? chat.loadPruned().then(() => textsOf(chat.entries)) : []),
    async () => (from < activeFrom ? textsOf(await store.read(chat.id, number, from, activeFrom - 1)) : []),
  );
}

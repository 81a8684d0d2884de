// `besom sessions list`, `show` and `export`.

import { open, rm, writeFile } from "node:fs/promises";
import { localTime } from "../../../common/dates.js";
import { SetupError } from "../../../common/errors.js";
import { counted, table } from "../../../common/format.js";
import { oneLine } from "../../../common/text.js";
import type { ChatStore } from "../../chat/store/store.js";
import { OVERHEARD } from "../../chat/transcripts.js";
import type { Entry } from "../../context/entries.js";
import { isLost } from "../../context/lost.js";
import { type ExportedStretch, escapedJson, exportChat } from "../../ops/maintenance/export.js";
import type { Config } from "../../ops/settings/load.js";
import { withStore } from "../wiring/base.js";
import { findChat, noSuchSession, print, printStream, sessionNumber, wholeNumber } from "./terminal.js";

const zoneOf = ({ settings }: Config): string => settings.agents.defaults.userTimezone;

async function listChats(store: ChatStore, timeZone: string, json?: boolean): Promise<string> {
  const { states, damaged } = await store.survey();
  for (const { message } of damaged.values()) console.error(`Warning: ${message}`);
  const chats = states.map(({ chat: { id, platform, kind, title }, session, activeAt }) => ({
    ...{ id, platform, kind, title, activeAt },
    session: session.number,
  }));
  if (json) return escapedJson(chats, 2);
  if (!chats.length && !damaged.size) return "No chats yet.";
  return table([
    ["chat", "kind", "session", "last active", "title"],
    ...chats.map((chat) => [chat.id, chat.kind, chat.session, localTime(chat.activeAt, timeZone), oneLine(chat.title)]),
  ]);
}

async function listSessions(store: ChatStore, typed: string, timeZone: string, json?: boolean): Promise<string> {
  const { chat, session: current, overheard } = await findChat(store, typed);
  const heard = { session: OVERHEARD, entries: overheard.lastSeq, title: "Overheard talk" };
  const sessions = ((await store.sessions(chat.id))?.sessions ?? []).map(
    ({ number, lastSeq, title, compactions, startedAt, updatedAt }) => ({
      ...{ session: number, entries: lastSeq, title, compactions, startedAt, updatedAt },
      current: number === current.number,
    }),
  );
  if (json) return escapedJson(heard.entries ? [heard, ...sessions] : sessions, 2);
  return table([
    ["session", "entries", "compactions", "started", "updated", "title"],
    ...(heard.entries ? [[heard.session, heard.entries, "", "", "", heard.title]] : []),
    ...sessions.map((each) => [
      `${each.session}${each.current ? " current" : ""}`,
      each.entries,
      each.compactions,
      localTime(each.startedAt, timeZone),
      localTime(each.updatedAt, timeZone),
      each.title,
    ]),
  ]);
}

export const list = (config: Config, chat: string | undefined, { json }: { json?: boolean }): Promise<void> =>
  withStore(config, async (store) => {
    const timeZone = zoneOf(config);
    print(await (chat === undefined ? listChats(store, timeZone, json) : listSessions(store, chat, timeZone, json)));
  });

/** The entry range of the wanted session, or of every session that has entries. */
async function rangesOf(store: ChatStore, chatId: string, wanted: number | undefined): Promise<ExportedStretch[]> {
  const logs = (await store.logs(chatId)).logs.filter(
    ({ session, lastSeq }) => lastSeq && session === (wanted ?? session),
  );
  if (wanted !== undefined && !logs.length) throw noSuchSession(chatId, wanted);
  return logs.map(({ session, lastSeq, retracted }) => ({ session, from: 1, to: lastSeq, retracted }));
}

export function show(config: Config, typed: string, session: string | undefined, options: { last: string }) {
  const wanted = sessionNumber(session);
  const last = /^all$/i.test(options.last) ? Number.POSITIVE_INFINITY : wholeNumber(options.last, "--last");
  return withStore(config, async (store) => {
    const { chat, session: current, timeZone = zoneOf(config) } = await findChat(store, typed);
    const whole = await rangesOf(store, chat.id, wanted ?? current.number);
    const ends = whole.map((stretch) => ({ ...stretch, from: Math.max(1, stretch.to - last + 1) }));
    for (const { from } of ends) if (from > 1) print(`… ${from - 1} earlier. Add --last all to see them.\n`);
    await printStream(exportChat(store, chat, ends, { format: "text", timeZone }));
  });
}

async function saveAs(path: string, text: AsyncIterable<string>): Promise<void> {
  const file = await open(path, "wx", 0o600).catch((cause: NodeJS.ErrnoException) => {
    const problem = cause.code === "EEXIST" ? "already exists. Name a new file" : `cannot be written (${cause.code})`;
    throw new SetupError(`${path} ${problem}.`, { cause });
  });
  try {
    await writeFile(file, text);
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

type ExportOptions = { output?: string; format?: string };

export function exportSessions(config: Config, typed: string, session: string | undefined, options: ExportOptions) {
  const { output = "", format: named = /\.(md|markdown)$/i.test(output) ? "markdown" : "jsonl" } = options;
  const wanted = sessionNumber(session);
  const format = named.trim().toLowerCase().replace(/^md$/, "markdown");
  if (format !== "jsonl" && format !== "markdown") throw new SetupError("--format must be jsonl or markdown.");
  return withStore(config, async (store) => {
    const { chat, timeZone = zoneOf(config) } = await findChat(store, typed);
    let lost = 0;
    async function read(...stretch: Parameters<ChatStore["read"]>): Promise<Entry[]> {
      const entries = await store.read(...stretch);
      lost += entries.filter(isLost).length;
      return entries;
    }
    const ranges = await rangesOf(store, chat.id, wanted);
    const text = exportChat({ read }, chat, ranges, { format, timeZone });
    await (output && output !== "-" ? saveAs(output, text) : printStream(text));
    if (lost)
      console.error(
        `${counted(lost, "archive line")} cannot be read, and each is marked. \`besom doctor\` says where.`,
      );
  });
}

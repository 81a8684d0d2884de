// Finding all that holds a fact that is to be forgotten.
import { readFile } from "node:fs/promises";
import { pacer } from "../common/pace.js";
import { clip, oneLine } from "../context/text.js";
import type { Transcripts } from "../session/port.js";
import type { Tombstone } from "./forgotten.js";
import type { Indexes } from "./indexes.js";
import { keptVersions, type NoteFile, noteFiles } from "./note-files.js";
import type { NoteLine } from "./notes-index.js";
import { type Place, refOf, type Said } from "./passages.js";
import { MAX_SUSPECTS, saidAt, suspectsOf } from "./suspects.js";
import { isQuestion, passagesWhere, Reading, sentences, type Traces, topicOf, tracesOf, valuesIn } from "./traces.js";

const MAX_WORDS_CHARS = 200;
/** Values are taken from the notes and from this many of the newest sentences. */
const MAX_SENTENCES = 200;
/** A reply this short is taken to be about what it answers, and nothing else. */
const SHORT_REPLY_CHARS = 200;

export type ForgetRequest = { chatId: string; workspace: string; words: string };
export type Findings = {
  /** The lines of the notes and start-up files that go. */
  lines: NoteLine[];
  /** How many lines go from kept previous versions of those files. */
  versionLines: number;
  /** How many of this chat's messages and tool results hold it. They stay stored, but hidden. */
  messages: number;
  /** There are too many to count them all. */
  hasMore: boolean;
};

async function linesWith(files: NoteFile[], test: (reading: Reading) => boolean) {
  const pace = pacer();
  const lines: (NoteLine & { found: string[] })[] = [];
  for (const { name, path } of files) {
    for (const line of (await readFile(path, "utf8")).split(/[\r\n]/)) {
      const found = await passagesWhere(line, test, pace);
      if (found.length > 0) lines.push({ file: name, text: line.trim(), found });
    }
  }
  return lines;
}

/** The sentences that name the topic, each with the next if that gives a value or the answer. */
function sentencesOn(topic: string[], text: string): string[] {
  const all = sentences(text);
  const names = all.map((sentence) => new Reading(sentence).hasAll(topic));
  const goesOn = (sentence: string, at: number): boolean =>
    Boolean(names[at - 1]) &&
    (/[?？:]\s*$/.test(all[at - 1] ?? "") ||
      (valuesIn(all[at - 1] ?? "").length === 0 && sentence.length < 40 && valuesIn(sentence).length > 0));
  return names.includes(true) ? all.filter((sentence, at) => names[at] || goesOn(sentence, at)) : all;
}

async function mentions(topic: string[], chat: AsyncIterable<Said & Place>) {
  const pace = pacer();
  const said: string[] = [];
  const replies: string[] = [];
  let count = 0;
  let pending: { session: number; isAsked: boolean } | undefined;
  for await (const message of chat) {
    const found = await passagesWhere(message.text, (reading) => reading.hasAll(topic), pace);
    const own =
      message.by === "tool" ? [] : found.slice(0, MAX_SENTENCES).flatMap((passage) => sentencesOn(topic, passage));
    const isShort = message.text.length <= SHORT_REPLY_CHARS;
    if (pending?.session === message.session && message.by !== "tool") {
      const isAnswer = pending.isAsked && isShort;
      if (message.by === "assistant" || isAnswer) replies.push(refOf(message));
      if (isAnswer && found.length === 0) said.push(...sentences(message.text));
    }
    said.push(...own);
    count += found.length;
    const isAsked = isQuestion(own.at(-1) ?? "");
    if (own.length > 0 && (message.by === "user" || isAsked)) pending = { session: message.session, isAsked };
    else if (message.by !== "tool") pending = undefined;
  }
  return { said: said.slice(-MAX_SENTENCES), replies, count };
}

export async function survey(
  { chatId, workspace, words }: ForgetRequest,
  { transcripts, indexes }: { transcripts: Transcripts; indexes: Indexes },
): Promise<{ tombstone: Tombstone; findings: Findings }> {
  if (words.length > MAX_WORDS_CHARS)
    throw new RangeError(`Name what to forget in at most ${MAX_WORDS_CHARS} characters.`);
  const topic = topicOf(words);
  if (topic.length === 0)
    throw new RangeError(`"${clip(oneLine(words), 40)}" names nothing to forget. Give a word from it.`);
  const at = Date.now();
  const [logs, files, versions] = await Promise.all([
    transcripts.logs(chatId),
    noteFiles(workspace),
    keptVersions(workspace),
  ]);
  const noted = await linesWith([...files, ...versions], (reading) => reading.hasAll(topic));
  const read = (places: Place[]) => saidAt(transcripts, { chatId, ...logs }, places);
  const onTopic = await indexes.withChat(chatId, ({ terms }) =>
    suspectsOf(terms, { topic, values: [], facts: [] }, []),
  );
  const { said, replies, count } = await mentions(topic, read(onTopic));
  const notes = await indexes.notes(workspace);
  const all = [
    ...new Set([
      ...noted
        .flatMap(({ found }) => found)
        .slice(0, MAX_SENTENCES)
        .flatMap((text) => sentencesOn(topic, text)),
      ...said,
    ]),
  ];
  const traces = await indexes.withChat(chatId, ({ terms }): Traces => {
    const rare = 2 * (count + noted.length) + 2;
    return tracesOf(topic, all, (...stems) => terms.together(stems, rare) + notes.together(stems, rare) <= rare);
  });

  const shows = (reading: Reading): boolean => reading.shows(traces);
  const pace = pacer();
  const isReply = new Set(replies);
  const suspects = await indexes.withChat(chatId, ({ terms }) => suspectsOf(terms, traces, all));
  let messages = 0;
  for await (const message of read(suspects)) {
    if (isReply.has(refOf(message)) || (await passagesWhere(message.text, shows, pace)).length > 0) messages++;
  }
  const lines = (await linesWith(files, shows)).map(({ file, text }) => ({ file, text }));
  const versionLines = (await linesWith(versions, shows)).length;
  return {
    tombstone: { ...traces, ...logs, words: oneLine(words), at, chatId, replies, renewed: [], restated: [] },
    findings: { lines, versionLines, messages, hasMore: suspects.length === MAX_SUSPECTS },
  };
}

// Searching a chat's archive and notes, when asked and unasked. Loaded on first use.
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { atMost } from "../../../common/compute.js";
import { counted } from "../../../common/format.js";
import { clip } from "../../../common/text.js";
import { within } from "../../../common/wait.js";
import type { UntrustedLevel } from "../../../queue/messages.js";
import { retractedIn, type SessionLog } from "../../chat/transcripts.js";
import { escapeTags } from "../../context/frames.js";
import { retractedBy } from "../../context/retracted.js";
import type { ModelInstaller } from "../embedding/installer.js";
import type { Forgotten } from "../forget/forgotten.js";
import { noteKey } from "../notes/note.js";
import { noteFiles, versionOfAll } from "../notes/note-files.js";
import type { EntryPosition } from "../text/passages.js";
import type { Found, Hit, Paths } from "./engine.js";
import type { EngineProcess } from "./engine-process.js";
import { dayName, type Excerpt, layOut } from "./excerpts.js";
import { Indexer, type IndexerDeps, type Scope } from "./indexer.js";
import {
  chatIndexPath,
  DamagedIndexError,
  indexedChats,
  notesIndexPath,
  removeChatIndexes,
  removeNotesIndex,
  removeOtherFormats,
  whileMarked,
} from "./location.js";

const SEARCH_PATIENCE_MS = 30_000;
/** A reply waits this long for an index that is catching up, and then takes what is there. */
const INDEX_PATIENCE_MS = 250;
/** And this long for the answer, which is enough to start the search process and load the model. */
const REPLY_PATIENCE_MS = 1500;
/** The search process serves one at a time. Beyond this many waiting replies, the next goes without. */
const MAX_ATTACHING = 16;
/** Time for the request to the model to leave, before indexing takes a core. */
const AFTER_REPLY_MS = 30;
const MAX_NOTES_CHARS = 3400;
const NOTHING = "Nothing found. Try other words.";
const UNFINISHED = {
  words: "\n(The index is still being built, so not everything was searched.)",
  meaning: "\n(The index is still being built, so some of the past was searched by words only.)",
};
/** The entries that a turn has between its message and a search: usually, and at most. */
const LOOK_BACK = [8, 200];

export type RecallOptions = IndexerDeps & {
  log: Logger;
  /** Without it, search goes by words. */
  installer?: ModelInstaller;
};

export type Search = Scope & {
  query: string;
  maxChars: number;
  /** The newest message is the one being answered, and so is left out. */
  inTurn?: boolean;
  /** Called if the answer may hold untrusted text. */
  onUntrusted?: () => void;
};

export type NewMessage = Scope & {
  session: number;
  /** The first entry that the model still sees. */
  before: number;
  text: string;
  /** Entries that were attached already. */
  skip: Set<number>;
  /** All text in the model's view that may hold notes. */
  notesInView: string;
};
export type Attachment = { text: string; quotes: number[]; untrusted?: UntrustedLevel };

const MAX_HEADING_CHARS = 60;

/** The heading above a note, which may say whom it is about. */
const headingOf = ({ source }: Found): string => source.split("\n")[1] ?? "";

/** The model needs a note's day to tell old from new, and its file only to open it. */
function placeOf(note: Found, withFile: boolean): string {
  const [file = ""] = note.source.split("\n");
  const day = note.day > 0 && dayName(note.day);
  const place = !day ? file : !withFile ? day : file.includes(day) ? file : `${file}, noted ${day}`;
  return headingOf(note) ? `${place}, under "${clip(headingOf(note), MAX_HEADING_CHARS)}"` : place;
}

function excerptOf(found: Found, { withFile }: { withFile: boolean }): Excerpt {
  const { kind, source, session, seq, start, day, text, isUntrusted } = found;
  if (kind === "note") return { heading: placeOf(found, withFile), text, isUntrusted };
  const message = { session, seq, start, speaker: source, isResult: kind === "tool" };
  return { heading: dayName(day), text, message, isUntrusted };
}

/** Each statement follows what changed it, so that it is never the one that is left when the room runs out. */
function inOrderOfNeed(hits: Hit[], isHidden: (found: Found) => boolean): Found[] {
  const all = hits.flatMap(({ found, updates }) =>
    isHidden(found) ? [] : [...updates.filter((each) => !isHidden(each)), found],
  );
  const nameOf = (found: Found) =>
    (found.kind === "note" ? [headingOf(found), noteKey(found.text)] : [found.session, found.seq, found.start]).join(
      "\n",
    );
  const named = new Map<string, Found>();
  // Of a fact that was noted several times, the newest day tells how long it has held.
  for (const found of all)
    if (found.day >= (named.get(nameOf(found))?.day ?? found.day)) named.set(nameOf(found), found);
  return [...named.values()];
}

type Located = { paths: Paths; stamp: string; logs: SessionLog[] };

/** The index may not have caught up with a forgetting yet, and it keeps what was taken back. */
const hiddenBy =
  (forgotten: Forgotten, chatId: string, { stamp, logs }: Located) =>
  ({ kind, source, session, seq, at, text }: Found): boolean => {
    if (kind === "note") return [text, ...source.split("\n").slice(1)].some((each) => forgotten.hides(each));
    const entry = { kind: kind === "tool" ? "result" : kind, seq, at } as const;
    const isRetracted = retractedBy(retractedIn(logs, session), entry) !== undefined;
    return isRetracted || forgotten.hidesStored({ chatId, stamp, session, entry }, text);
  };

const isInView = (note: string, view: string): boolean => view.includes(note) || view.includes(escapeTags(note));

export class Recall {
  readonly #engine: EngineProcess;
  readonly #indexer: Indexer;
  #attaching = 0;
  /** The compacted part of each chat that is known to be in its index. */
  readonly #indexed = new LRUCache<string, string>(atMost(10_000));

  constructor(private readonly options: RecallOptions) {
    this.#engine = options.engine;
    this.#indexer = new Indexer(options);
  }

  search(search: Search, forgotten: Forgotten, patienceMs = SEARCH_PATIENCE_MS): Promise<string> {
    const attempt = () => this.#search(search, forgotten, patienceMs);
    return attempt().catch((error: Error) =>
      error.name === DamagedIndexError.name ? attempt() : Promise.reject(error),
    );
  }

  async #search(search: Search, forgotten: Forgotten, patienceMs: number): Promise<string> {
    const { chatId, query, maxChars, inTurn, onUntrusted } = search;
    let unfinished = UNFINISHED.words;
    const building = this.build(search, () => {
      unfinished = UNFINISHED.meaning;
    });
    if (
      await within(
        patienceMs,
        building.then(() => true),
      )
    )
      unfinished = "";
    const [located, ask] = await Promise.all([this.#locate(search), inTurn ? this.#newestAsk(chatId) : undefined]);
    const answer = await within(SEARCH_PATIENCE_MS, this.#engine.call("search", located.paths, query, ask));
    if (!answer) throw new Error("The search did not answer in time. Try again in a few minutes.");
    const { hits, lost } = answer;
    const damaged = `\n(Not searched: ${counted(lost, "damaged line")} of the archive. \`besom doctor\` says where.)`;
    const caveat = unfinished + (lost ? damaged : "");
    const excerpts = inOrderOfNeed(hits, hiddenBy(forgotten, chatId, located)).map((found) =>
      excerptOf(found, { withFile: true }),
    );
    const { text, shown } = layOut(excerpts, maxChars - caveat.length);
    if (shown.some(({ isUntrusted }) => isUntrusted)) onUntrusted?.();
    return clip((text || NOTHING) + caveat, maxChars);
  }

  /** Resolves once all words and meanings are indexed. */
  async build(scope: Scope, onWordsIndexed?: () => void): Promise<void> {
    this.options.installer?.ensure();
    await Promise.all([this.#indexer.chat(scope), this.#indexer.notes(scope.workspace)]);
    onWordsIndexed?.();
    await this.#engine.call("embedAll", (await this.#locate(scope)).paths);
  }

  /** Resolves once the indexes beside the workspace hold all that is not forgotten, and no trace of what is. */
  async eraseForgotten(workspace: string): Promise<void> {
    const chats = await indexedChats(workspace);
    if (!chats) return;
    const orRemove = (update: Promise<void>, remove: () => Promise<void>) =>
      update.catch((error: unknown) => {
        this.#warn(error);
        return remove();
      });
    await whileMarked(workspace, () =>
      Promise.all([
        removeOtherFormats(workspace),
        orRemove(this.#indexer.notes(workspace), () => removeNotesIndex(workspace)),
        ...chats.map((chatId) =>
          orRemove(this.#indexer.chat({ chatId, workspace }), () => removeChatIndexes(workspace, chatId)),
        ),
      ]),
    );
  }

  async attach(message: NewMessage): Promise<Attachment | undefined> {
    this.options.installer?.ensure();
    if (this.#attaching >= MAX_ATTACHING || this.#engine.isStalled) return undefined;
    this.#attaching++;
    const attached = this.#attach(message).finally(() => this.#attaching--);
    return within(REPLY_PATIENCE_MS, attached);
  }

  async #attach(message: NewMessage): Promise<Attachment | undefined> {
    const { chatId, workspace, session, before, text, skip, notesInView } = message;
    const isCompacted = before > 1;
    const [located, forgotten] = await Promise.all([this.#locate(message), this.options.forgotten(workspace)]);
    const paths = isCompacted ? located.paths : { notes: located.paths.notes };
    const compactedPart = [paths.chat, session, before].join();
    const indexChat = async (): Promise<void> => {
      if (!isCompacted) return;
      await this.#indexer.chat(message);
      this.#indexed.set(chatId, compactedPart);
    };
    // Only the compacted part is searched, so newer messages can be indexed once the reply is on its way.
    const isIndexed = this.#indexed.get(chatId) === compactedPart;
    const indexing = isIndexed ? Promise.resolve() : indexChat().catch(this.#warn);
    if (!isIndexed) await within(Math.max(0, INDEX_PATIENCE_MS - this.#indexer.busyMs(chatId)), indexing);
    const bringUp = () => this.#engine.call("bringUp", paths, text, { session, seq: before });
    // The notes have seldom changed, so their many files are looked at while the search process already searches.
    let [broughtUp, files] = await Promise.all([bringUp(), noteFiles(workspace)]);
    if (broughtUp.notesVersion !== versionOfAll(files)) {
      await within(INDEX_PATIENCE_MS, this.#indexer.notes(workspace).catch(this.#warn));
      broughtUp = await bringUp();
    }
    const { notes, messages, room } = broughtUp;
    indexing
      .then(() => sleep(AFTER_REPLY_MS, undefined, { ref: false }))
      .then(indexChat)
      .then(() => this.#engine.call("embedAll", paths))
      .catch(this.#warn);

    // What is in view was ranked with the rest, or each return to a topic would bring in weaker matches.
    const isSeen = ({ kind, seq, text }: Found): boolean =>
      kind === "note" ? isInView(text, notesInView) : skip.has(seq);
    const isForgotten = hiddenBy(forgotten, chatId, located);
    const isHidden = (found: Found): boolean => isForgotten(found) || (found.kind === "note" && found.isUntrusted);
    const laidOut = (hits: Hit[], maxChars: number) => {
      const wanted = inOrderOfNeed(
        hits.filter(({ found }) => !isSeen(found)),
        isHidden,
      );
      return layOut(
        wanted.map((found) => excerptOf(found, { withFile: false })),
        maxChars,
      );
    };
    const parts = [laidOut(notes, MAX_NOTES_CHARS), laidOut(messages, room)];
    const shown = parts.flatMap((part) => part.shown);
    if (shown.length === 0) return undefined;
    return {
      text: parts.flatMap((part) => part.text || []).join("\n"),
      quotes: [...new Set(shown.flatMap(({ message }) => message?.seq ?? []))].sort((a, b) => a - b),
      untrusted: shown.some(({ isUntrusted }) => isUntrusted) || undefined,
    };
  }

  readonly #warn = (err: unknown): void => this.options.log.debug({ err }, "the search index was not updated");

  async #locate({ chatId, workspace }: Scope): Promise<Located> {
    const { stamp, logs } = await this.options.transcripts.logs(chatId);
    const chat = logs.length > 0 ? chatIndexPath(workspace, chatId, stamp) : undefined;
    return { stamp, logs, paths: { notes: notesIndexPath(workspace), chat } };
  }

  async #newestAsk(chatId: string): Promise<EntryPosition | undefined> {
    const { transcripts } = this.options;
    const [log] = (await transcripts.logs(chatId)).logs.toSorted((a, b) => b.session - a.session);
    if (!log?.session) return undefined;
    for (const count of LOOK_BACK) {
      const entries = await transcripts.read(chatId, log.session, Math.max(1, log.lastSeq - count), log.lastSeq);
      const ask = entries.findLast((entry) => entry.kind === "user" && !retractedBy(log.retracted, entry));
      if (ask) return { session: log.session, seq: ask.seq };
    }
    return undefined;
  }
}

// What the search process does: it keeps the indexes, runs the embedding model, and ranks.
import type { Embed } from "../embedding/embedder.js";
import { isInstalled } from "../embedding/model.js";
import type { EntryPosition } from "../text/passages.js";
import { words } from "../text/words.js";
import { Backfill } from "./backfill.js";
import { bestFirst, candidatesFor, type Plan } from "./candidates.js";
import { addBatch, type Batch, indexedUpTo, lostEntries, messagesBefore, sessionOf } from "./chat-index.js";
import { ALL_IDS, dayTerm, type Indexed, type Passage } from "./index-file.js";
import { indexedVersion, indexNotes, retirementOf } from "./notes-index.js";
import { type OpenIndex, OpenIndexes } from "./open-indexes.js";
import { gist, type Query, queryOf } from "./query.js";
import { rankAsked } from "./rank.js";
import { isPleasantry, mayBeSmallTalk, PLEASANTRIES } from "./small-talk.js";
import { LASTING_FACTS, messagesToBringUp, notesToBringUp, type Pool } from "./unasked.js";
import { type Known, successorOf, updatesOf } from "./updates.js";
import { meanOf, unit } from "./vectors.js";
import { EXCHANGE } from "./word-scores.js";

const PLANS = {
  asked: {
    byWords: 150,
    byMeaning: 200,
    postings: 6000,
    reach: { byWords: EXCHANGE.reach, byMeaning: EXCHANGE.reach },
    passages: 800,
    range: ALL_IDS,
    measure: "angle",
  },
  askedNotes: {
    byWords: 40,
    byMeaning: 200,
    postings: 10_000,
    reach: { byWords: 0, byMeaning: 0 },
    passages: 300,
    range: ALL_IDS,
    measure: "angle",
  },
  unasked: {
    byWords: 20,
    byMeaning: 60,
    postings: 2000,
    reach: { byWords: EXCHANGE.reach, byMeaning: 0 },
    passages: 300,
    range: ALL_IDS,
    measure: "distance",
  },
  // The note that a message needs is often only faintly like it, and the signs of its vector do not show that.
  unaskedNotes: {
    byWords: 40,
    byMeaning: 1500,
    postings: 3000,
    reach: { byWords: 0, byMeaning: 0 },
    passages: 1500,
    range: ALL_IDS,
    measure: "distance",
  },
} satisfies Record<string, Plan>;
/** `updated` is how many of the best hits come with what changed them. */
const ASKED = { hits: 150, notes: 15, updated: 3 };
/** What changed an older statement is looked for among this many notes, and messages, nearest to the new message. */
const UPDATE_CANDIDATES = 30;
const MAX_NOTES_OF_A_DAY = 500;

/** The index files to search. A chat without messages has none. */
export type Paths = { notes: string; chat?: string };
export type Found = Omit<Passage, "id" | "thread"> & { session: number };
export type Hit = { found: Found; updates: Found[] };
/** `room` is how many characters the messages may take, and `notesVersion` says which notes were searched. */
type BroughtUp = { notes: Hit[]; messages: Hit[]; room: number; notesVersion: string };
type Model = { embed: Embed; backfill: Backfill; pleasantries?: Float32Array[]; lastingFact?: Float32Array };

class ModelError extends Error {}

const foundOf = ({ id, kind, source, seq, start, at, day, isUntrusted, text }: Indexed): Found => {
  return { session: sessionOf(id), kind, source, seq, start, at, day, isUntrusted, text };
};
const hitOf = (passage: Indexed, updates: Indexed[]): Hit => ({
  found: foundOf(passage),
  updates: updates.map(foundOf),
});

function knownFrom({ file }: OpenIndex, candidates: { passage: Indexed }[]): Known {
  const notesOf = (day: number) =>
    file.passages(file.matching([[dayTerm(day)]], ALL_IDS, "newest", MAX_NOTES_OF_A_DAY));
  return { candidates: candidates.map(({ passage }) => passage), notesOf };
}

function poolOf(index: OpenIndex, query: Query, vector: Float32Array | undefined, plan: Plan): Pool {
  const meaning = vector && { vector, likeness: index.background().likenessTo(vector, plan.measure) };
  return { query, candidates: candidatesFor(index.file, query, meaning, plan), size: index.file.totals().passages };
}

/** Without a model in `modelFolder`, it goes by words. One that is installed later is taken up. */
export function createEngine(modelFolder: string | undefined, onModelFailure: (reason: string) => void) {
  const indexes = new OpenIndexes();
  let loading: Promise<Model | undefined> | undefined;

  async function load(folder: string): Promise<Model> {
    // The model's vocabulary is in SQLite too, and its errors must not pass for those of an index.
    const failed = ({ message }: Error) => Promise.reject(new ModelError(message));
    const run = await import("../embedding/embedder.js").then(({ loadEmbedder }) => loadEmbedder(folder)).catch(failed);
    const embed: Embed = (text) => run(text).catch(failed);
    return { embed, backfill: new Backfill(indexes, embed) };
  }

  /** Unset without a model. One that fails is not used again. */
  async function withModel<Result>(work: (model: Model) => Promise<Result>): Promise<Result | undefined> {
    if (!loading && modelFolder && isInstalled(modelFolder)) loading = load(modelFolder);
    try {
      const model = await loading;
      return model && (await work(model));
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      loading = Promise.resolve(undefined);
      onModelFailure(error.message);
      return undefined;
    }
  }

  const vectorOf = (text: string) => withModel(async ({ embed }) => unit(await embed(text)));

  const vectorsOf = async ({ embed }: Model, texts: string[]) => (await Promise.all(texts.map(embed))).map(unit);

  async function lastingFactOf(loaded: Model): Promise<Float32Array> {
    loaded.lastingFact ??= meanOf(await vectorsOf(loaded, LASTING_FACTS));
    return loaded.lastingFact;
  }

  /** Unset for small talk, which is near to all other small talk. */
  async function topicOf(loaded: Model, text: string): Promise<Float32Array | undefined> {
    const chance = mayBeSmallTalk(text);
    if (chance === "surely") return undefined;
    const vector = unit(await loaded.embed(text));
    if (chance === "no") return vector;
    loaded.pleasantries ??= await vectorsOf(loaded, PLEASANTRIES);
    return isPleasantry(vector, loaded.pleasantries) ? undefined : vector;
  }

  const withBoth = <Result>(
    { notes, chat }: Paths,
    work: (notes: OpenIndex, chat?: OpenIndex) => Result | Promise<Result>,
  ) => indexes.use(notes, (first) => (chat ? indexes.use(chat, (second) => work(first, second)) : work(first)));

  return {
    ping: () => {},
    indexedUpTo: (path: string, forgotten: string) => indexes.use(path, ({ file }) => indexedUpTo(file, forgotten)),
    addBatch: (path: string, batch: Batch) => indexes.use(path, ({ file }) => addBatch(file, batch)),
    erase: (path: string) => indexes.use(path, ({ file }) => file.erase()),
    indexNotes: (path: string, workspace: string) => indexes.use(path, ({ file }) => indexNotes(file, workspace)),

    /** False if the model is missing, or does not run here. */
    hasModel: async () => Boolean(await vectorOf("Hello")),

    /** Resolves once all passages have their vectors, or at once if there is no model. */
    async embedAll({ notes, chat }: Paths): Promise<void> {
      await withModel(({ backfill }) => Promise.all([notes, chat].map((path) => path && backfill.complete(path))));
    },

    /** Best first. `lost` counts the entries that could not be read. */
    search: (paths: Paths, asked: string, leftOut?: EntryPosition): Promise<{ hits: Hit[]; lost: number }> =>
      withBoth(paths, async (notes, chat) => {
        const ofNotes = queryOf(notes.file, asked, { typos: true });
        const ofChat = chat && queryOf(chat.file, asked, { typos: true });
        const [main, query] = [chat ?? notes, ofChat ?? ofNotes];
        const vector = words(query.subject).length > 0 ? await vectorOf(query.subject) : undefined;
        const messages = chat && ofChat ? poolOf(chat, ofChat, vector, PLANS.asked).candidates : [];
        const candidates = [
          ...messages.filter(({ passage: { id, seq } }) => seq !== leftOut?.seq || sessionOf(id) !== leftOut.session),
          ...poolOf(notes, ofNotes, vector, PLANS.askedNotes).candidates,
        ];
        let notesLeft = ASKED.notes;
        const ranked = rankAsked(candidates, {
          text: asked,
          query,
          totals: main.file.totals(),
          background: main.background(),
        })
          .filter(({ passage }) => passage.kind !== "note" || notesLeft-- > 0)
          .slice(0, ASKED.hits);
        const known = knownFrom(notes, ranked.slice(0, UPDATE_CANDIDATES * 2));
        const hits = ranked.flatMap(({ passage }, place) => {
          if (passage.kind === "note" && retirementOf(passage.text)) return hitOf(passage, updatesOf(passage, known));
          return [passage, ...(place < ASKED.updated ? updatesOf(passage, known) : [])].map((each) => hitOf(each, []));
        });
        return { hits, lost: chat ? lostEntries(chat.file) : 0 };
      }),

    /** What a new message brings up from the notes, and from its session's entries before `before`. */
    async bringUp(paths: Paths, message: string, before: EntryPosition): Promise<BroughtUp> {
      const vector = await withModel((model) => topicOf(model, gist(message)));
      const lastingFact = vector && (await withModel(lastingFactOf));
      return withBoth(paths, (notes, chat) => {
        const pool = (index: OpenIndex, plan: Plan) =>
          poolOf(index, queryOf(index.file, message, { typos: false }), vector, plan);
        const ofNotes = pool(notes, PLANS.unaskedNotes);
        // A note that outside text may have caused must not come into a turn that is trusted not to have read it.
        ofNotes.candidates = ofNotes.candidates.filter(({ passage }) => !passage.isUntrusted);
        const ofChat = chat && pool(chat, { ...PLANS.unasked, range: messagesBefore(chat.file, before) });
        const { passages, room } = ofChat ? messagesToBringUp(ofChat) : { passages: [], room: 0 };
        const current = notesToBringUp(ofNotes, notes.traits(lastingFact)).flatMap(
          (note) => successorOf(note, knownFrom(notes, [])) ?? [],
        );
        const nearest = [ofNotes, ofChat].flatMap((each) =>
          bestFirst(each?.candidates ?? [], ({ words, cosine }) => words + cosine, UPDATE_CANDIDATES),
        );
        const known = knownFrom(notes, nearest);
        const withUpdates = (passage: Indexed): Hit => hitOf(passage, updatesOf(passage, known));
        return {
          notes: current.map(withUpdates),
          messages: passages.map(withUpdates),
          room,
          notesVersion: indexedVersion(notes.file),
        };
      });
    },
  };
}

export type Engine = ReturnType<typeof createEngine>;

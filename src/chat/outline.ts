import type { Entry } from "../context/entries.js";
import { withRetraction } from "../context/retracted.js";
import { newSession, type Session, sessionTitle } from "./state.js";

/** Of an imported conversation, `/resume` shows the model about this much. The rest is there for `recall`. */
const ACTIVE_CHARS = 100_000;

/** Works out the record of a session that lies wholly in files from its entries, which it is given in order. */
export class Outline {
  /** The newest user messages, each with the size of all before it. Only the last may lie further back than `ACTIVE_CHARS`. */
  #asks: { seq: number; start: number }[] = [];
  #chars = 0;
  /** Unset until the first prompt prefix. The entries before that were imported. */
  #activeFrom: number | undefined;
  /** Where the active part began before each compaction that was not undone. */
  readonly #compactions: number[] = [];
  #retracted: Session["retracted"];
  #first: Entry | undefined;
  #title: string | undefined;
  #last: Entry | undefined;

  add(entry: Entry): void {
    this.#first ??= entry;
    this.#last = entry;
    if (entry.kind === "user") this.#title ??= entry.text;
    if (entry.kind === "prefix") this.#activeFrom ??= this.#asks[0]?.seq ?? entry.seq;
    if (entry.kind === "undo") this.#activeFrom = this.#compactions.pop() ?? this.#activeFrom;
    if (entry.kind === "retraction") this.#retracted = withRetraction(this.#retracted, entry);
    if (entry.kind === "compaction") {
      this.#compactions.push(entry.previousFrom);
      this.#activeFrom = entry.keepFrom;
    }
    if (this.#activeFrom !== undefined) return;
    // Overheard talk has no parts, and is never shown as a session's own.
    if (entry.kind === "user" && entry.parts.length) this.#asks.push({ seq: entry.seq, start: this.#chars });
    this.#chars += JSON.stringify(entry).length;
    while (this.#asks.length > 1 && this.#chars - (this.#asks[0]?.start ?? 0) > ACTIVE_CHARS) this.#asks.shift();
  }

  session(number: number, titleLead = ""): Session {
    const { seq = 0, at = 0 } = this.#last ?? {};
    return {
      ...newSession(number, this.#first?.at ?? 0),
      title: sessionTitle(titleLead + (this.#title ?? "")),
      updatedAt: at,
      lastSeq: seq,
      archivedSeq: seq,
      activeFrom: this.#activeFrom ?? this.#asks[0]?.seq ?? seq + 1,
      compactions: this.#compactions.length,
      retracted: this.#retracted,
    };
  }
}

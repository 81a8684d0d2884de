import { formatCount } from "../../../common/format.js";
import { head, tail } from "../../../common/text.js";

const KEPT_CHARACTERS = 1_000_000;
/** The end of a build says more than its start. */
const HEAD_SHARE = 0.25;

/** The start and end of a command's output, however much it prints. */
export class Output {
  #head = "";
  #tail = "";
  #length = 0;

  add(text: string): void {
    const start = this.#tail ? "" : head(text, KEPT_CHARACTERS * HEAD_SHARE - this.#head.length);
    this.#head += start;
    this.#tail += text.slice(start.length);
    this.#length += text.length;
    // Cut seldom, since each cut copies the text.
    if (this.#tail.length > 1.5 * KEPT_CHARACTERS) this.#tail = tail(this.#tail, KEPT_CHARACTERS);
  }

  /** At most `length` characters of it, and a mark where any are left out. */
  text(length = KEPT_CHARACTERS): string {
    if (this.#length <= length) return this.#head + this.#tail;
    const start = head(this.#head, Math.floor(length * HEAD_SHARE));
    const room = length - start.length;
    const end = tail(this.#tail.length >= room ? this.#tail : this.#head + this.#tail, room);
    const leftOut = formatCount(this.#length - start.length - end.length);
    const advice = length === KEPT_CHARACTERS ? "To keep all, redirect it to a file" : "This is an excerpt";
    return `${start}\n[… ${leftOut} characters of output are left out. ${advice} …]\n${end}`;
  }
}

/** What an import copied, and what it skipped. It never holds a secret or a message's text. */
export class Report {
  readonly imported: string[] = [];
  readonly #skipped = new Map<string, Set<string>>();

  /** Things that are left out for the same reason are listed together. */
  skip(what: string, why: string): void {
    this.#skipped.set(why, (this.#skipped.get(why) ?? new Set()).add(what));
  }

  get skipped(): { why: string; things: string[] }[] {
    return [...this.#skipped].map(([why, things]) => ({ why, things: [...things] }));
  }
}

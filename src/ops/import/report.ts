/** What an import brings over, and what it leaves out. No line holds a secret or a message. */
export class Report {
  readonly brought: string[] = [];
  readonly #leftOut = new Map<string, Set<string>>();

  /** Things that are left out for the same reason are listed together. */
  leave(what: string, why: string): void {
    this.#leftOut.set(why, (this.#leftOut.get(why) ?? new Set()).add(what));
  }

  get leftOut(): { why: string; things: string[] }[] {
    return [...this.#leftOut].map(([why, things]) => ({ why, things: [...things] }));
  }
}

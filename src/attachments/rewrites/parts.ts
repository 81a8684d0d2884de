// The conversion to Markdown drops or garbles some things. The files in this folder rewrite them as text beforehand.
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";

/** These are never shown, and may be most of the file. */
const MEDIA = /^(\w+\/(media|embeddings|fonts)|Pictures|Media|ObjectReplacements)\/|\.(jpe?g|png|gif|mp[34]|[ot]tf)$/i;

export class Parts {
  readonly #parts: Record<string, Uint8Array>;

  constructor(zip: Uint8Array) {
    this.#parts = unzipSync(zip, { filter: ({ name }) => !MEDIA.test(name) });
  }

  /** Empty if there is no such part. */
  get(name: string): string {
    return strFromU8(this.#parts[name] ?? new Uint8Array());
  }

  set(name: string, xml: string): void {
    this.#parts[name] = strToU8(xml);
  }

  /** A part that stays the same keeps its bytes, which need not be UTF-8. */
  change(names: RegExp, rewrite: (xml: string) => string): this {
    for (const name of Object.keys(this.#parts).filter((name) => names.test(name))) {
      const xml = this.get(name);
      const changed = rewrite(xml);
      if (changed !== xml) this.set(name, changed);
    }
    return this;
  }

  zipped(): Uint8Array {
    return zipSync(this.#parts, { level: 0 });
  }
}

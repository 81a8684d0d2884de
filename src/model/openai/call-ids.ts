// A model gets back the ids that it wrote: Kimi reads the tool's name from them, and LiteLLM keeps signatures there.
// Any other id is replaced by one that every server takes.
import { createHash } from "node:crypto";
import type { IdChooser } from "../history.js";
import type { Exchange } from "./protocol.js";

/** Mistral takes nine letters or digits, and nothing else. */
const portableId = (seed: string): string => createHash("sha256").update(seed).digest("hex").slice(0, 9);

export function idChooser({ target, dialect }: Exchange): IdChooser {
  // Kimi K2 stops calling tools once its history holds ids of another form.
  const wantsKimiIds = /kimi-?k2/i.test(target.id) && !dialect.refusesOwnIds;
  return ({ id, name, writtenBy }, taken) => {
    if (writtenBy === target.ref && !dialect.refusesOwnIds && !taken.has(id)) return id;
    for (let serial = taken.size; ; serial++) {
      const fresh = wantsKimiIds ? `functions.${name}:${serial}` : portableId(`${serial} ${id}`);
      if (!taken.has(fresh)) return fresh;
    }
  };
}

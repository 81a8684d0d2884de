// A request's fingerprint, which shows where two requests differ without keeping either.
import { createHash } from "node:crypto";
import { memoized } from "../../common/compute.js";
import type { ModelRequest } from "../context/request.js";

export type PrefixPrint = { model: string; tools: number; system: number; messages: Uint32Array };

const hash = (text: string): number => createHash("sha1").update(text).digest().readUInt32LE();
const hashOf = memoized((value: object) => hash(JSON.stringify(value)));

export function printOf(model: string, { tools, system, messages }: ModelRequest): PrefixPrint {
  const hashes = messages.map(({ content }) => {
    let combined = 0;
    for (const block of content)
      combined = Math.imul(combined, 31) + hashOf(block.type === "result" ? block.parts : block);
    return combined;
  });
  return { model, tools: hashOf(tools), system: hash(system), messages: Uint32Array.from(hashes) };
}

/** Where `later` stops extending `earlier`, in the order in which the cache is matched. */
export function firstDifference(earlier: PrefixPrint, later: PrefixPrint): string | undefined {
  const part = (["model", "tools", "system"] as const).find((name) => earlier[name] !== later[name]);
  const message = earlier.messages.findIndex((each, index) => each !== later.messages[index]);
  return part ?? (message < 0 ? undefined : `messages.${message}`);
}

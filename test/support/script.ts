// A scripted model for whole-product tests. Its summaries hold no facts, so what survives was carried by code.
import type { FakeAnswer, FakeRequest } from "../fakes/anthropic.js";

/** "read": a local server is only to read the prompt into its cache. */
export type Kind = "turn" | "flush" | "summary" | "consolidate" | "renewal" | "read";

export const FLUSHED_NOTE = "The user keeps bees.";

const WORDS = "hive frame honey smoke wax queen swarm meadow clover winter spring jar label we the a of and to".split(
  " ",
);

/** Seeded filler of `length` characters, which starts with a word of its own: `topic<seed>`. */
export function filler(length, seed = 1) {
  let text = `topic${seed}`;
  for (let state = seed + 1; text.length < length; ) {
    state = (state * 16807) % 2147483647;
    text += ` ${WORDS[state % WORDS.length]}${state % 11 ? "" : "."}`;
  }
  return text.slice(0, length).trimEnd();
}

export const blocksOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

/** The text of a message or a tool result, without that of nested blocks. */
export const wordsOf = ({ content }) =>
  blocksOf(content)
    .flatMap((block) => (block.type === "text" ? [block.text] : []))
    .join("\n");

export const toolResults = ({ body }: FakeRequest) =>
  body.messages.flatMap(({ content }) => blocksOf(content)).filter(({ type }) => type === "tool_result");

export function kindOf({ body }: FakeRequest): Kind {
  if (body.max_tokens === 0) return "renewal";
  if ((body.max_tokens ?? body.options?.num_predict) === 1) return "read";
  const words = wordsOf(body.messages.at(-1));
  if (words.includes('<housekeeping kind="summary">')) return "summary";
  if (words.includes('<housekeeping kind="consolidate">')) return "consolidate";
  return words.includes('<housekeeping kind="memory-flush">') ? "flush" : "turn";
}

export const toolUse = (name, input) => ({ type: "tool_use", name, input });

/** An answer that calls one tool. */
export const use = (name, input): FakeAnswer => ({ content: [toolUse(name, input)] });

export function summaryFor({ body }: FakeRequest, first = "They talked.") {
  const headings = wordsOf(body.messages.at(-1))
    .split('<housekeeping kind="summary">')
    .at(-1)
    .match(/^## .+/gm);
  return headings.map((heading, index) => `${heading}\n${index ? "None." : first}`).join("\n");
}

/** A promise that never settles: a model that hangs. */
export const never = () => new Promise<never>(() => {});

/** Holds answers back until `open` is called. */
export function gate() {
  let open = () => {};
  const opened = new Promise<undefined>((resolve) => {
    open = () => resolve(undefined);
  });
  return { opened, open };
}

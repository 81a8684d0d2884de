// A local server cannot be interrupted while it processes a batch of a prompt, which takes many seconds on a CPU. So a
// background call sends ever longer prefixes of its prompt. Each adds one slice to the KV cache, and a user's message
// never waits for more than one slice.
import { sum } from "../../../common/compute.js";
import type { Message } from "../../context/messages.js";
import type { BlockPlace, CachedUpTo, Usage } from "../../context/request.js";
import { blockTokens, headTokens, textTokens } from "../../context/tokens.js";

const SLICE_MS = 800;
/** On a CPU, llama.cpp can take ten times as long for each token of a batch under 64. This allows for the estimate. */
const SMALLEST_SLICE_TOKENS = 80;
const MOST_GROWTH = 4;
/** If slices take this long, and the server does not report that it used its cache, it may read all of each prefix. */
const USELESS_MS = 4 * SLICE_MS;

type Slice = { messages: Message[]; tokens: number };

/** The shortest prefix that ends in a user's text and has `tokens` after `from`. Undefined if that is all. */
export function sliceOf(messages: readonly Message[], from: BlockPlace, tokens: number): Slice | undefined {
  let taken = 0;
  for (const [index, message] of messages.entries()) {
    if (index < from.message) continue;
    for (const [place, block] of message.content.entries()) {
      if (index === from.message && place < from.block) continue;
      const parts = block.type === "result" ? block.parts : [block];
      if (message.role === "user" && block.type === "text") {
        const start = headTokens(block.text, Math.max(1, tokens - taken));
        // Half a word would be read again with the next slice.
        const text = start.replace(/(?<=\S)\s\S{0,20}$/, "");
        if (start.length < block.text.length && text.trim()) {
          const content = [...message.content.slice(0, place), { type: "text", text } as const];
          const earlier = messages.slice(0, index);
          return { messages: [...earlier, { role: "user", content }], tokens: taken + textTokens(text) };
        }
      }
      taken += sum(parts, blockTokens);
    }
  }
  return undefined;
}

/** `read` sends one prefix to the server. Each slice is sized by how long the last one took. */
export async function readInSlices(
  messages: readonly Message[],
  from: CachedUpTo,
  read: (start: Message[]) => Promise<{ usage: Pick<Usage, "cacheRead"> }>,
): Promise<void> {
  let done = from.tokens;
  let size = SMALLEST_SLICE_TOKENS;
  let slowSlices = 0;
  while (slowSlices < 2) {
    const slice = sliceOf(messages, from, done + size);
    // The call itself reads the rest, which must not be too small either.
    if (!slice || !sliceOf(messages, from, slice.tokens + SMALLEST_SLICE_TOKENS)) return;
    const startedAt = performance.now();
    const { usage } = await read(slice.messages);
    const ms = performance.now() - startedAt;
    const added = Math.max(size, slice.tokens - done);
    slowSlices = !usage.cacheRead && (ms * size) / added > USELESS_MS ? slowSlices + 1 : 0;
    size = Math.max(SMALLEST_SLICE_TOKENS, Math.min(size * MOST_GROWTH, (added * SLICE_MS) / ms));
    done += added;
  }
}

import { basename, relative } from "node:path";
import bytes from "bytes";
import { z } from "zod";
import { head, tail } from "../../../common/text.js";
import { BINARY, garbledNote, partsOf } from "../../attachments/content.js";
import { readWhole } from "../../attachments/files.js";
import { formatOfFile } from "../../attachments/formats.js";
import { withFile } from "../../workspace/files.js";
import { resolveInside } from "../../workspace/paths.js";
import { isBinary, textInPieces } from "../../workspace/text.js";
import { contentOf } from "../core/media.js";
import { defineTool, says, type ToolContext, type ToolOutcome } from "../core/port.js";

const MAX_CHARACTERS = 50_000;

const input = z.object({
  path: z.string(),
  line: z.number().optional(),
  offset: z.number().optional(),
  limit: z.number().optional(),
  encoding: z.string().optional(),
});
type Input = z.output<typeof input>;

/** Streams the file, keeping only the requested range in memory. Undefined if it is not text. */
async function excerpt(pieces: AsyncIterable<string> | string[], range: Input, signal: AbortSignal) {
  const limit = Math.min(MAX_CHARACTERS, Math.max(2, Math.floor(range.limit || MAX_CHARACTERS)));
  let linesToSkip = Math.floor(range.line ?? 1) - 1;
  // An offset comes from an earlier read, so it counts from the file's start even if `line` is repeated.
  const offset = Math.max(0, Math.floor(range.offset ?? 0));
  let seen = 0;
  let text = "";
  for await (const piece of pieces) {
    signal.throwIfAborted();
    if (seen === 0 && isBinary(piece)) return undefined;
    let from = 0;
    while (linesToSkip > 0 && from < piece.length) {
      const end = piece.indexOf("\n", from);
      from = end < 0 ? piece.length : end + 1;
      if (end >= 0) linesToSkip--;
    }
    text += tail(piece, piece.length - Math.max(from, offset - seen));
    seen += piece.length;
    if (text.length > limit) {
      const shown = head(text, limit);
      return { text: shown, seen, next: seen - text.length + shown.length };
    }
  }
  return { text, seen };
}

async function readFile(range: Input, context: ToolContext): Promise<ToolOutcome> {
  const { workspace, signal } = context;
  const path = await resolveInside(workspace, range.path);
  const source = `file ${range.path}`;
  const shows = [relative(await resolveInside(workspace, "."), path)];
  return withFile(path, range.path, async (file, stats) => {
    const { size } = stats;
    const name = basename(path);
    // Plain text is streamed, so that it may have any size.
    const content = (await formatOfFile(file)) && (await contentOf(await readWhole(file, stats), context, { name }));
    if (content && !content.text) return { parts: partsOf(content), source, shows };
    const found = await excerpt(content ? [content.text] : textInPieces(file, range.encoding), range, signal);
    if (!found) throw new Error(`${BINARY} (${range.path}, ${bytes(size)})`);
    if (found.seen === 0) return says("The file is empty.");
    if (!found.text) throw new Error(`That is past the end: ${range.path} has ${found.seen} characters.`);
    const more = found.next ? `\n[The file (${bytes(size)}) goes on. Read it with offset ${found.next}.]` : "";
    const { media = [], note } = content ?? { note: garbledNote(found.text) };
    return { parts: partsOf({ text: found.text + more, media: range.offset ? [] : media, note }), source, shows };
  });
}

export const readTool = defineTool({
  name: "read",
  description:
    "Read a workspace file: text, picture, document or recording. Gives up to `limit` (50000) characters, from `line` or character `offset`.",
  input,
  needs: "member",
  repeatable: true,
  prepare: (range, context) => ({ progress: `Reading ${range.path}`, run: () => readFile(range, context) }),
});

import { basename, relative } from "node:path";
import bytes from "bytes";
import { z } from "zod";
import { head, tail } from "../../../common/text.js";
import { readWhole } from "../../attachments/files.js";
import { mediaKind, SIGNATURE_BYTES } from "../../attachments/media.js";
import { textOf } from "../../context/messages.js";
import { isBinary, textInPieces, withFile } from "../../workspace/files.js";
import { resolveInside } from "../../workspace/paths.js";
import { mediaParts } from "../core/media.js";
import { defineTool, says, type ToolContext, type ToolOutcome } from "../core/port.js";

const MAX_CHARACTERS = 50_000;
const GARBLED =
  "\n[\ufffd stands for bytes that could not be decoded. Give the file's `encoding`, such as windows-1252.]";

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
    const { buffer: start } = await file.read({ buffer: Buffer.alloc(SIGNATURE_BYTES), position: 0 });
    const parts = mediaKind(start) && (await mediaParts(await readWhole(file, stats), context, basename(path)));
    if (parts?.some(({ type }) => type !== "text")) return { parts, source, shows };
    // A PDF that comes as text is read by range too.
    const pieces = parts ? [textOf(parts)] : await textInPieces(file, range.encoding || undefined);
    const found = await excerpt(pieces, range, signal);
    if (!found) {
      throw new Error(`${range.path} is a binary file (${bytes(size)}). Only text, pictures and PDFs can be read.`);
    }
    if (found.seen === 0) return says("The file is empty.");
    if (!found.text) throw new Error(`That is past the end: ${range.path} has ${found.seen} characters.`);
    const more = found.next ? `\n[The file (${bytes(size)}) goes on. Read it with offset ${found.next}.]` : "";
    const garbled = !parts && found.text.includes("\ufffd") ? GARBLED : "";
    return says(found.text + garbled + more, { source, shows });
  });
}

export const readTool = defineTool({
  name: "read",
  description:
    "Read a workspace file: text, picture or PDF. Gives up to `limit` (50000) characters, from `line` or character `offset`.",
  input,
  needs: "member",
  repeatable: true,
  prepare: (range, context) => ({ progress: `Reading ${range.path}`, run: () => readFile(range, context) }),
});

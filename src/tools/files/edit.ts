import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { formatOf } from "../../attachments/formats.js";
import { defineTool, type Tool } from "../core/port.js";
import { checkFileSize, type FileStorage, prepareChange } from "./change.js";

const MAX_REPLACEMENTS = 100_000;

const input = z.object({ path: z.string(), old: z.string(), new: z.string(), all: z.boolean().optional() });
type Edit = z.output<typeof input>;

const withLf = (text: string): string => text.replaceAll("\r\n", "\n");

/** Line endings play no part in the match. New lines get the file's usual ending, and the others keep theirs. */
export function replaceText(text: string, edit: Edit): string {
  if (!edit.old) throw new Error("`old` is empty. Give the text to replace.");
  const plain = withLf(text);
  const old = withLf(edit.old);
  const first = plain.indexOf(old);
  if (first < 0) throw new Error(`\`old\` is not in ${edit.path}. Read the file and copy the text exactly.`);
  if (!edit.all && plain.includes(old, first + 1)) {
    throw new Error(`\`old\` is in ${edit.path} more than once. Give more of the text around it, or set \`all\`.`);
  }
  const pieces = plain.split(old, MAX_REPLACEMENTS + 2);
  const matches = pieces.length - 1;
  if (matches > MAX_REPLACEMENTS) throw new Error(`One edit makes at most ${MAX_REPLACEMENTS} replacements.`);
  const crlfs = text.length - plain.length;
  const mostlyCrlf = crlfs > 0 && crlfs * 2 >= plain.split("\n", crlfs * 2 + 1).length;
  const replacement = mostlyCrlf ? withLf(edit.new).replaceAll("\n", "\r\n") : withLf(edit.new);
  checkFileSize(matches * replacement.length);

  let at = 0;
  let crlf = text.indexOf("\r\n");
  const take = (plainLength: number): string => {
    const from = at;
    for (at += plainLength; crlf >= 0 && crlf < at; at++) crlf = text.indexOf("\r\n", crlf + 2);
    return text.slice(from, at);
  };
  const kept = pieces.map((piece) => {
    const original = take(piece.length);
    take(old.length);
    return original;
  });
  return kept.join(replacement);
}

function applyEdit(before: Buffer | undefined, edit: Edit): string {
  if (!before) throw new Error(`${edit.path} does not exist.`);
  if (formatOf(before) || !isUtf8(before)) {
    const instead = "Read it, with its `encoding` if it needs one, and write the changed text to a new file.";
    throw new Error(`${edit.path} is not UTF-8 text, so an edit would damage it. ${instead}`);
  }
  return replaceText(before.toString(), edit);
}

export const editTool = (storage: FileStorage): Tool =>
  defineTool({
    name: "edit",
    description: "Replace the exact text `old` with `new` in a workspace file. It must occur once, unless `all`.",
    input,
    needs: "guest",
    isMemberTool: true,
    repeatable: false,
    prepare: (edit, context) =>
      prepareChange({ path: edit.path, verb: "Editing", apply: (before) => applyEdit(before, edit) }, context, storage),
  });

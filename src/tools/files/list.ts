import { relative } from "node:path";
import bytes from "bytes";
import { z } from "zod";
import { explain } from "../../workspace/files.js";
import { resolveInside } from "../../workspace/paths.js";
import { entriesAt, type Found, isClutter, sizeOf } from "../../workspace/walk.js";
import { defineTool, says } from "../core/port.js";

const MAX_ENTRIES = 300;

async function describe(root: string, found: Found): Promise<string> {
  const name = relative(root, found.path);
  if (found.kind.isDirectory()) return `${name}/${isClutter(found.path) ? " (list it to see inside)" : ""}`;
  if (found.kind.isFile()) return `${name} (${bytes(await sizeOf(found))})`;
  return `${name} (${found.kind.isSymbolicLink() ? "link" : "special file"})`;
}

async function listing(root: string, start: string, offset: number): Promise<string> {
  const lines: Promise<string>[] = [];
  let more = "";
  let passed = 0;
  for await (const found of entriesAt(start)) {
    if (passed++ < offset) continue;
    if (lines.length === MAX_ENTRIES) {
      more = `\n[Only the nearest ${MAX_ENTRIES} are shown. List a subfolder, or go on with offset ${passed - 1}.]`;
      break;
    }
    lines.push(describe(root, found));
  }
  return (await Promise.all(lines)).sort().join("\n") + more;
}

export const listTool = defineTool({
  name: "list",
  description: "List the files in the workspace, or under a folder of it.",
  input: z.object({ path: z.string().optional(), offset: z.number().optional() }),
  needs: "member",
  repeatable: true,
  prepare: ({ path = ".", offset = 0 }, { workspace }) => ({
    progress: "Listing files",
    async run() {
      const root = await resolveInside(workspace, ".");
      const text = await listing(root, await resolveInside(root, path), offset).catch(explain(path));
      if (text) return says(text, { source: `folder ${path}` });
      return says(offset ? "There are no more." : "The folder is empty.");
    },
  }),
});

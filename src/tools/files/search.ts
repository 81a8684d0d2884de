import { stat } from "node:fs/promises";
import { z } from "zod";
import { inSubprocess } from "../../../common/subprocess.js";
import { notedText } from "../../attachments/content.js";
import { type Content, readWhole } from "../../attachments/files.js";
import { formatOfFile } from "../../attachments/formats.js";
import { explain, withFile } from "../../workspace/files.js";
import { resolveInside } from "../../workspace/paths.js";
import { contentOf } from "../core/media.js";
import { defineTool, says, type ToolContext } from "../core/port.js";
import type findMatches from "./matches.js";

/** Only a document that is asked for by name is opened, since a folder of them would take minutes. */
async function documentAt(path: string, name: string, context: ToolContext): Promise<Content | undefined> {
  if (!(await stat(path).catch(explain(name))).isFile()) return undefined;
  return withFile(path, name, async (file, stats) => {
    const kind = (await formatOfFile(file))?.kind;
    if (kind !== "office" && kind !== "pdf") return undefined;
    return contentOf(await readWhole(file, stats), context, { textOnly: true });
  });
}

export const searchTool = defineTool({
  name: "search",
  description: "Find workspace file names and lines by a case-insensitive regular expression.",
  input: z.object({ pattern: z.string(), path: z.string().optional() }),
  needs: "member",
  repeatable: true,
  prepare: ({ pattern, path = "." }, context) => ({
    progress: "Searching files",
    async run() {
      const { workspace, signal } = context;
      const root = await resolveInside(workspace, ".");
      const start = await resolveInside(root, path);
      const regExp = new RegExp(pattern, "i");
      const document = await documentAt(start, path, context);
      const query = { root, start, pattern: regExp, document: document?.text };
      const job = new URL("./matches.js", import.meta.url);
      const options = { what: "The search", signal };
      const found = await inSubprocess<typeof findMatches>(job, query, options).catch(explain(path));
      const shows = [...new Set(found.match(/^.+?(?=:\d+: )/gm))];
      return says(notedText({ text: found, note: document?.note }), { source: `search of ${path}`, shows });
    },
  }),
});

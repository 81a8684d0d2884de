import { z } from "zod";
import { inSubprocess } from "../../../common/subprocess.js";
import { explain } from "../../workspace/files.js";
import { resolveInside } from "../../workspace/paths.js";
import { defineTool, says } from "../core/port.js";
import type findMatches from "./matches.js";

export const searchTool = defineTool({
  name: "search",
  description: "Find workspace file names and lines by a case-insensitive regular expression.",
  input: z.object({ pattern: z.string(), path: z.string().optional() }),
  needs: "member",
  repeatable: true,
  prepare: ({ pattern, path = "." }, { workspace, signal }) => ({
    progress: "Searching files",
    async run() {
      const root = await resolveInside(workspace, ".");
      const query = { root, start: await resolveInside(root, path), pattern: new RegExp(pattern, "i") };
      const job = new URL("./matches.js", import.meta.url);
      const options = { what: "The search", signal };
      const found = await inSubprocess<typeof findMatches>(job, query, options).catch(explain(path));
      const shows = [...new Set(found.match(/^.+?(?=:\d+: )/gm))];
      return says(found, { source: `search of ${path}`, shows });
    },
  }),
});

import { z } from "zod";
import { RECALL_TOOL } from "../context/entries.js";
import type { Memory } from "../memory/memory.js";
import { defineTool, says, type Tool } from "./core/port.js";

/** 6,000 characters, less the frame that is put around the result. */
const MAX_CHARS = 5920;

export const recallTool = (memory: Memory): Tool =>
  defineTool({
    name: RECALL_TOOL,
    description:
      "Search all of this chat's past and its notes by keywords, names or a date. " +
      "Or give a hit's ref (#2.14) to read around it, or to get a tool result whole, from offset on.",
    input: z
      .object({ query: z.string().optional(), ref: z.string().optional(), offset: z.number().min(0).optional() })
      .refine(({ query, ref }) => query?.trim() || ref?.trim(), "Give a query or a ref."),
    needs: "member",
    repeatable: true,
    prepare: ({ query = "", ref, offset = 0 }, { chat, workspace, mediaFolder }) => ({
      progress: "Searching the archive",
      async run() {
        let untrusted: true | undefined;
        const onUntrusted = () => {
          untrusted = true;
        };
        const scope = { chatId: chat.id, workspace, maxChars: MAX_CHARS, onUntrusted };
        const text = ref?.trim()
          ? await memory.around({ ...scope, mediaFolder, ref, offset: Math.floor(offset) })
          : await memory.search({ ...scope, query, inTurn: true });
        return says(text, { source: RECALL_TOOL, untrusted });
      },
    }),
  });

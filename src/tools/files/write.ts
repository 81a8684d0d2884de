import { z } from "zod";
import type { Quota } from "../../workspace/quota.js";
import { defineTool, type Tool } from "../port.js";
import { prepareChange } from "./change.js";

export const createWrite = (quota: Quota): Tool =>
  defineTool({
    name: "write",
    description: "Create or replace a workspace file, making its folders.",
    input: z.object({ path: z.string(), content: z.string() }),
    needs: "guest",
    repeatable: false,
    prepare: ({ path, content }, context) =>
      prepareChange({ path, verb: "Writing", apply: () => content }, context, quota),
  });

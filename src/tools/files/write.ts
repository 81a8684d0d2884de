import { relative } from "node:path";
import { z } from "zod";
import { formatOf } from "../../attachments/formats.js";
import { versionPath, versionsOf } from "../../workspace/history.js";
import { resolveInside } from "../../workspace/paths.js";
import { defineTool, type Tool } from "../core/port.js";
import { type FileStorage, prepareChange, readEditable } from "./change.js";

const input = z
  .object({ path: z.string(), content: z.string().optional(), version: z.number().optional() })
  // Some models fill every field, with 0 or "" where they mean nothing.
  .refine(({ content, version }) => (version ? !content : content !== undefined), "Give `content` or else `version`.");

async function readVersion(workspace: string, path: string, version: number): Promise<Buffer> {
  const root = await resolveInside(workspace, ".");
  const name = relative(root, await resolveInside(root, path));
  const kept = await versionsOf(root, name);
  if (!kept.includes(version)) {
    throw new Error(`${path} has no version ${version}. Kept, newest first: ${kept.join(", ") || "none"}.`);
  }
  const stored = versionPath(name, version);
  return readEditable(await resolveInside(root, stored), stored);
}

/** `read` shows a document as text, so a model may take it for text that can be written back. */
function replaceWithText(path: string, before: Buffer | undefined, content: string): string {
  if (before && formatOf(before) && !formatOf(Buffer.from(content))) {
    throw new Error(`${path} is not a text file, so writing text would destroy it. Write to another name.`);
  }
  return content;
}

export const writeTool = (storage: FileStorage): Tool =>
  defineTool({
    name: "write",
    description: "Create or replace a workspace file with `content`, making its folders. Or restore an old `version`.",
    input,
    needs: "guest",
    isMemberTool: true,
    repeatable: false,
    async prepare({ path, content = "", version }, context) {
      const restored = version ? await readVersion(context.workspace, path, version) : undefined;
      const apply = (before?: Buffer) => restored ?? replaceWithText(path, before, content);
      return prepareChange({ path, verb: version ? "Restoring" : "Writing", apply }, context, storage);
    },
  });

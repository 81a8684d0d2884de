import { readdir } from "node:fs/promises";
import { z } from "zod";
import { clip, frame, oneLine } from "../context/text.js";
import { textInPieces, withFile } from "../workspace/open.js";
import { resolveInside } from "../workspace/paths.js";

const MAX_FOLDERS = 200;
const MAX_FRONT_MATTER = 16_000;
const MAX_DESCRIPTION = 1024;
const MAX_CHARACTERS = 8000;

const frontMatter = z.object({ name: z.string().optional(), description: z.string().optional() }).catch({});

async function startOf(workspace: string, path: string): Promise<string> {
  return withFile(await resolveInside(workspace, path), path, async (file) => {
    for await (const piece of await textInPieces(file)) return piece.slice(0, MAX_FRONT_MATTER);
    return "";
  });
}

async function describe(workspace: string, folder: string): Promise<string> {
  const path = `skills/${folder}/SKILL.md`;
  // Text that was copied from a web page has no-break spaces, which YAML does not take for spaces.
  const start = (await startOf(workspace, path)).replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ");
  const yaml = /^\s*---[ \t]*\n(.*?)\n---/s.exec(start)?.[1] ?? "";
  const { parseDocument } = await import("yaml");
  const document = parseDocument(yaml, { schema: "failsafe" });
  const { name, description } = frontMatter.parse({
    name: document.get("name"),
    description: document.get("description"),
  });
  const unreadable = document.errors.length > 0 ? "(its front matter is not valid YAML)" : "(no description)";
  return `- ${clip(oneLine(name || folder), 64)} (${path}): ${clip(oneLine(description || unreadable), MAX_DESCRIPTION)}`;
}

/** The workspace's skills as the prompt shows them, or "" if it has none. */
export async function listSkills(workspace: string): Promise<string> {
  const folders = await resolveInside(workspace, "skills")
    .then((path) => readdir(path))
    .catch(() => []);
  const lines: string[] = [];
  let room = MAX_CHARACTERS;
  let more = folders.length > MAX_FOLDERS;
  // A folder with no readable SKILL.md inside the workspace is not a skill.
  const described = folders
    .sort()
    .slice(0, MAX_FOLDERS)
    .map((folder) => describe(workspace, folder).catch(() => undefined));
  for (const line of await Promise.all(described)) {
    if (line === undefined) continue;
    room -= line.length + 1;
    if (room < 0) {
      more = true;
      break;
    }
    lines.push(line);
  }
  if (lines.length === 0) return "";
  if (more) lines.push("There are more: list skills/ to see them.");
  return frame("skills", ["When a skill fits the task, read its file first.", ...lines].join("\n"));
}

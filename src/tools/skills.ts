import { readdir } from "node:fs/promises";
import { z } from "zod";
import { clip, oneLine, shareOut } from "../../common/text.js";
import { cutMark, frame } from "../context/frames.js";
import { textInPieces, withFile } from "../workspace/files.js";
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

/** A skill's line in the list. `least` is the length of its name and path, which must not be cut. */
async function describe(workspace: string, folder: string): Promise<{ text: string; least: number }> {
  const path = `skills/${folder}/SKILL.md`;
  // Text that was copied from a web page has no-break spaces, which YAML does not take for spaces.
  const start = (await startOf(workspace, path)).replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ");
  const yaml = /^\s*---[ \t]*\n(.*?)\n---/s.exec(start)?.[1] ?? "";
  const { parseDocument } = await import("yaml");
  const document = parseDocument(yaml, { schema: "failsafe" });
  // People write a colon inside a description without quotes, which is not YAML. Its one line is then taken as it is.
  const field = (key: string) =>
    (document.errors.length > 0 && new RegExp(`^${key}:[ \\t]+([^\\s"'|>[{].*)`, "m").exec(yaml)?.[1]) ||
    document.get(key);
  const { name, description } = frontMatter.parse({ name: field("name"), description: field("description") });
  const unreadable = document.errors.length > 0 ? "(its front matter is not valid YAML)" : "(no description)";
  const label = `- ${clip(oneLine(name || folder), 64)} (${path}): `;
  return { text: label + clip(oneLine(description || unreadable), MAX_DESCRIPTION), least: label.length };
}

/** The workspace's skills as the prompt shows them, or "" if it has none. */
export async function listSkills(workspace: string): Promise<string> {
  const folders = await resolveInside(workspace, "skills")
    .then((path) => readdir(path))
    .catch(() => []);
  // A folder with no readable SKILL.md inside the workspace is not a skill.
  const described = folders
    .sort()
    .slice(0, MAX_FOLDERS)
    .map((folder) => describe(workspace, folder).catch(() => []));
  const skills = (await Promise.all(described)).flat();
  if (skills.length === 0) return "";
  // Descriptions are shortened first, so that every skill is at least named.
  const lines = shareOut(
    skills,
    MAX_CHARACTERS - skills.length,
    (text) => text.length,
    ({ text, least }, share) => (share < least ? "" : clip(text, share)),
  );
  const isCut = folders.length > MAX_FOLDERS || skills.some(({ text }, at) => lines[at] !== text);
  const all = ["When a skill fits the task, read its file first.", ...lines, isCut && cutMark("skills/")];
  return frame("skills", all.filter(Boolean).join("\n"));
}

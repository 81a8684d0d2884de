import { readdir } from "node:fs/promises";
import { clip, oneLine, shareOut } from "../../../common/text.js";
import { cutMark, frame } from "../../context/frames.js";
import { withFile } from "../../workspace/files.js";
import { resolveInside } from "../../workspace/paths.js";
import { textInPieces } from "../../workspace/text.js";
import { parseFrontMatter } from "./front-matter.js";
import { obstacleTo, type SkillHost } from "./needs.js";

const MAX_FOLDERS = 200;
const MAX_FRONT_MATTER = 16_000;
const MAX_DESCRIPTION = 1024;
const MAX_CHARACTERS = 8000;

const HOW_TO_USE = "When a skill fits the task, read its file first. In that, {baseDir} means the file's folder.";

/** `text` is its line in the list. `least` is the length of its name and path, which must not be cut. */
type Skill = { folder: string; text: string; least: number; obstacle: string | undefined };

async function startOf(workspace: string, path: string): Promise<string> {
  return withFile(await resolveInside(workspace, path), path, async (file) => {
    for await (const piece of textInPieces(file)) return piece.slice(0, MAX_FRONT_MATTER);
    return "";
  });
}

async function readSkill(workspace: string, folder: string, host: SkillHost): Promise<Skill> {
  const path = `skills/${folder}/SKILL.md`;
  const frontMatter = await parseFrontMatter(await startOf(workspace, path));
  const { name, description, isValid } = frontMatter;
  const unreadable = isValid ? "(no description)" : "(its front matter is not valid YAML)";
  const label = `- ${clip(oneLine(name || folder), 64)} (${path}): `;
  const text = label + clip(oneLine(description || unreadable), MAX_DESCRIPTION);
  return { folder, text, least: label.length, obstacle: await obstacleTo(frontMatter, host) };
}

export async function readSkills(workspace: string, host: SkillHost): Promise<{ skills: Skill[]; hasMore: boolean }> {
  const folders = await resolveInside(workspace, "skills")
    .then((path) => readdir(path))
    .catch(() => []);
  // A folder with no readable SKILL.md inside the workspace is not a skill.
  const described = folders
    .sort()
    .slice(0, MAX_FOLDERS)
    .map((folder) => readSkill(workspace, folder, host).catch(() => []));
  return { skills: (await Promise.all(described)).flat(), hasMore: folders.length > MAX_FOLDERS };
}

/** The skills that can run here, as the prompt shows them, or "" if there are none. */
export async function listSkills(workspace: string, host: SkillHost): Promise<string> {
  const { skills: found, hasMore } = await readSkills(workspace, host);
  const skills = found.filter(({ obstacle }) => !obstacle);
  if (skills.length === 0) return "";
  // Descriptions are shortened first, so that every skill is at least named.
  const lines = shareOut(
    skills,
    MAX_CHARACTERS - skills.length,
    (text) => text.length,
    ({ text, least }, share) => (share < least ? "" : clip(text, share)),
  );
  const isCut = hasMore || skills.some(({ text }, at) => lines[at] !== text);
  const all = [HOW_TO_USE, ...lines, isCut && cutMark("skills/")];
  return frame("skills", all.filter(Boolean).join("\n"));
}

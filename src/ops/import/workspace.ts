// Copies the workspace and the skills. A file of besom's is never replaced: OpenClaw's version is put beside it.
import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { chmod, open, readdir, realpath, stat } from "node:fs/promises";
import { extname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import pLimit from "p-limit";
import { writeDurably } from "../../../common/files.js";
import { counted } from "../../../common/format.js";
import type { Home } from "../../config/home.js";
import { isInside, resolveInside } from "../../workspace/paths.js";
import type { ImportRun, Report } from "./run.js";
import type { Source } from "./source.js";

const SKIPPED_FOLDERS = [".git", ".openclaw", "node_modules"];
/** Files that are copied in parallel share their disk syncs. */
const FILES_AT_ONCE = 16;
const UNREAD_AT_START = ["IDENTITY.md", "TOOLS.md"];

async function hashOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex");
}

/** Maps each file's name in besom's workspace to its source path. Of two skills with one name, the first wins. */
async function findFiles(source: Source, home: Home, report: Report): Promise<Map<string, string>> {
  const { workspace, folder } = source.agent;
  const homes = await Promise.all([source.root, home.root].map((path) => realpath(path).catch(() => path)));
  const files = new Map<string, string>();

  async function walk(top: string, path: string, name: string, ancestors: string[]): Promise<void> {
    const real = await realpath(path).catch(() => undefined);
    if (!real || !isInside(top, real) || ancestors.includes(real))
      return report.skip(name, "Links that lead elsewhere");
    const found = await stat(real);
    if (found.isFile()) return void files.set(name, real);
    if (!found.isDirectory()) return report.skip(name, "What is neither a file nor a folder");
    if (homes.includes(real)) return report.skip(name || path, "Folders that hold a program's own secrets");
    const entries = await readdir(real).catch(() => report.skip(name || path, "Folders that cannot be read"));
    for (const entry of entries?.sort() ?? []) {
      if (SKIPPED_FOLDERS.includes(entry)) report.skip(join(name, entry), "History, state and installed packages");
      else await walk(top, join(real, entry), join(name, entry), [...ancestors, real]);
    }
  }

  if (existsSync(workspace)) await walk(await realpath(workspace), workspace, "", []);
  const taken = new Set([...files.keys()].map((name) => name.split("/", 2).join("/")));
  const skills = [join(workspace, ".agents/skills"), join(source.root, "skills"), join(folder, "workshop-skills")];
  for (const skillsFolder of skills) {
    for (const skill of await readdir(skillsFolder).catch(() => [])) {
      const name = join("skills", skill);
      if (taken.has(name)) report.skip(join(skillsFolder, skill), "Skills whose name is taken");
      else await walk(await realpath(skillsFolder), join(skillsFolder, skill), name, []);
      taken.add(name);
    }
  }
  return files;
}

/** Claims the first name that is free. Undefined if the same content is there already. */
async function claimName(workspace: string, name: string, hash: string, claimed: Set<string>) {
  const ending = extname(name);
  const stem = name.slice(0, name.length - ending.length);
  for (let attempt = 0; ; attempt++) {
    const candidate = attempt === 0 ? name : `${stem}.openclaw${attempt === 1 ? "" : `-${attempt}`}${ending}`;
    const path = join(workspace, candidate);
    if (!claimed.has(candidate) && !existsSync(path)) {
      claimed.add(candidate);
      return candidate;
    }
    if ((await hashOf(path).catch(() => undefined)) === hash) return undefined;
  }
}

/** Writes atomically: a running besom may read the file at any time, and a repeat would not fix a partial copy. */
async function copyInto(from: string, workspace: string, name: string): Promise<void> {
  const path = await resolveInside(workspace, name);
  const file = await open(from);
  try {
    await writeDurably(path, file.createReadStream({ autoClose: false }));
    if ((await file.stat()).mode & 0o100) await chmod(path, 0o700);
  } finally {
    await file.close();
  }
}

export async function copyWorkspace(source: Source, home: Home, { history, report, dryRun }: ImportRun): Promise<void> {
  const copied: string[] = [];
  const beside: string[] = [];
  const claimed = new Set<string>();
  async function copy([name, path]: [string, string]): Promise<void> {
    try {
      const hash = await hashOf(path);
      const free = history.has(name, hash) ? undefined : await claimName(home.mainWorkspace, name, hash, claimed);
      if (free && !dryRun) await copyInto(path, home.mainWorkspace, free);
      history.add(name, hash);
      if (free) (free === name ? copied : beside).push(free);
    } catch (error) {
      const { code = "it would lie outside the workspace" } = error as NodeJS.ErrnoException;
      report.skip(name, `Files that could not be copied (${code})`);
    }
  }
  const limit = pLimit(FILES_AT_ONCE);
  await Promise.all([...(await findFiles(source, home, report))].map((file) => limit(copy, file)));

  const notes = copied.filter((name) => /^(memory\/|MEMORY\.md$)/.test(name)).length;
  const skills = copied.filter((name) => /^skills\/[^/]+\/SKILL\.md$/.test(name)).length;
  const unread = UNREAD_AT_START.filter((name) => copied.includes(name));
  if (copied.length > 0)
    report.imported.push(
      `Workspace: ${counted(copied.length, "file")}, with ${counted(notes, "note")} and ${counted(skills, "skill")}`,
    );
  if (unread.length > 0)
    report.imported.push(`Copied, but not read at a session's start (SOUL.md and AGENTS.md are): ${unread.join(", ")}`);
  if (beside.length > 0)
    report.imported.push(`Put beside besom's own files, for you to merge: ${beside.sort().join(", ")}`);
}

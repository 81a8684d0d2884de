import { mkdir, readlink, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { clip } from "../../common/text.js";

const MAX_PATH_LENGTH = 1024;
const MAX_LINKS = 40;

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Like `realpath`, but also for what does not exist yet, such as the target of a dangling link. */
async function realTarget(path: string, links: { followed: number }): Promise<string> {
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined) return real;
  const folder = await realTarget(dirname(path), links);
  const candidate = join(folder, basename(path));
  const target = await readlink(candidate).catch(() => undefined);
  if (target === undefined) return candidate;
  if (++links.followed > MAX_LINKS) throw new Error("The path leads through a loop of symbolic links.");
  return realTarget(resolve(folder, target), links);
}

/** The real path, free of links, of `path` in the workspace. Use that path from then on, never the one given. */
export async function resolveInside(workspace: string, path: string): Promise<string> {
  if (path.length > MAX_PATH_LENGTH) throw new Error(`A path may have at most ${MAX_PATH_LENGTH} characters.`);
  if (/\p{Cc}/u.test(path)) throw new Error("A path may not hold control characters.");
  await mkdir(workspace, { recursive: true, mode: 0o700 });
  const root = await realpath(workspace);
  const real = await realTarget(resolve(root, path), { followed: 0 });
  if (!isInside(root, real)) throw new Error(`${clip(path, 200)} is outside this chat's workspace.`);
  return real;
}

export const STARTUP_FILES = ["SOUL.md", "USER.md", "AGENTS.md", "MEMORY.md"];
export const NOTES_FOLDER = "memory";
export const GUARDED = [...STARTUP_FILES, "HEARTBEAT.md", NOTES_FOLDER, "skills"];

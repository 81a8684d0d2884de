// Each workspace's `HOME` lies beside it. File tools cannot reach it there, so only an approved command can write a
// `.gitconfig` or `.npmrc` that later commands obey.

import { execFile } from "node:child_process";
import { mkdir, realpath, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

export const HOME_SUFFIX = ".home";
/** What programs download again by themselves. Backups leave these folders out. */
export const HOME_CACHES = [".cache", ".npm"];

const GIT_IDENTITY = "[user]\n\tname = besom\n\temail = besom@localhost\n";
const PROBE_MS = 10_000;

export const gitConfigIn = (home: string): string => join(home, ".gitconfig");

/** Creates it if need be, with an identity for git, and resolves to its real path. */
export async function homeOf(workspace: string): Promise<string> {
  const home = resolve(workspace) + HOME_SUFFIX;
  await mkdir(home, { recursive: true, mode: 0o700 });
  // "wx" neither replaces the file, nor follows a link that a command has put in its place.
  await writeFile(gitConfigIn(home), GIT_IDENTITY, { flag: "wx" }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EEXIST") throw error;
  });
  return realpath(home);
}

/** Whether the user that besom runs as can commit. */
export const hasGitIdentity = (env: Record<string, string>): Promise<boolean> =>
  promisify(execFile)("git", ["var", "GIT_AUTHOR_IDENT"], { cwd: "/", env, timeout: PROBE_MS }).then(
    () => true,
    () => false,
  );

// What `write` and `edit` share: the approval, the history, the quota and the atomic replacement.

import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, relative, sep } from "node:path";
import bytes from "bytes";
import pLimit, { type LimitFunction } from "p-limit";
import { visible } from "../../../common/text.js";
import { explain, replaceIfUnchanged, withFile } from "../../workspace/files.js";
import { type History, versionPath } from "../../workspace/history.js";
import { resolveInside } from "../../workspace/paths.js";
import { BLOCK_BYTES, type Quota, workspaceFull } from "../../workspace/quota.js";
import { type Approval, type PreparedCall, says, type ToolContext } from "../core/port.js";
import { checkMayChangeGuarded, isGuarded, isHistory } from "./guarded.js";
import { checkIsList } from "./lists.js";

const MAX_FILE_BYTES = 5 * 1024 * 1024;
const MAX_SHOWN_CHARACTERS = 6000;
const MAX_SHOWN_LINES = 300;

export type Change = {
  path: string;
  verb: "Writing" | "Editing" | "Restoring";
  /** The new content, given the old if there is any. */
  apply(before: Buffer | undefined): string | Buffer;
};

export type FileStorage = { quota: Quota; history: History };

export function checkFileSize(size: number): void {
  if (size > MAX_FILE_BYTES) throw new Error(`write and edit handle files of up to ${bytes(MAX_FILE_BYTES)}.`);
}

export const readEditable = (path: string, name: string): Promise<Buffer> =>
  withFile(path, name, (file, { size }) => {
    checkFileSize(size);
    return file.readFile();
  });

type Plan = { root: string; path: string; name: string; before?: Buffer; after: Buffer; guarded: boolean };

async function plan(change: Change, workspace: string, earlier?: Plan): Promise<Plan> {
  const root = await resolveInside(workspace, ".");
  const path = await resolveInside(root, change.path);
  if (await isHistory(root, path)) throw new Error("Earlier versions can be read, but not changed.");
  const before = existsSync(path) ? await readEditable(path, change.path) : undefined;
  const after = before && earlier?.before?.equals(before) ? earlier.after : Buffer.from(change.apply(before));
  checkFileSize(after.length);
  return { root, path, name: relative(root, path), before, after, guarded: await isGuarded(root, path) };
}

async function askAbout({ name, before, after }: Plan): Promise<Approval> {
  const { structuredPatch } = await import("diff");
  const patch = structuredPatch(name, name, before?.toString() ?? "", after.toString(), "", "", {
    context: 0,
    stripTrailingCr: true,
    maxEditLength: MAX_SHOWN_LINES,
  });
  const lines = patch?.hunks.flatMap((hunk) => [`At line ${hunk.newStart}:`, ...hunk.lines]) ?? [];
  const shown = visible(lines.filter((line) => !line.startsWith("\\")).join("\n"));
  if (!patch || shown.length > MAX_SHOWN_CHARACTERS) {
    throw new Error(`This change to ${name} needs approval, and it is too long to show. Make it in smaller steps.`);
  }
  const why = "Later conversations follow this file, and I have read outside text.";
  return { question: `${before ? "Change" : "Create"} ${visible(name)}? ${why}\n\n${shown || "No line changes."}` };
}

/** Writes the file. Resolves to a sentence about its earlier version for the tool's result, or to "". */
async function applyPlan({ root, path, name, before, after }: Plan, { quota, history }: FileStorage): Promise<string> {
  if (before?.equals(after)) return "";
  const growth = after.length + (before ? -before.length : name.split(sep).length * BLOCK_BYTES);
  if (!(await quota.claim(root, growth))) throw new Error(`Nothing was written: ${workspaceFull(quota)}.`);
  const version = before && (await history.keep(root, name, before));
  await mkdir(dirname(path), { recursive: true });
  if (!(await replaceIfUnchanged(path, before, after))) {
    throw new Error("Nothing was written: the file changed in the meantime. Try again.");
  }
  if (version) return ` What it held before is version ${version}, in ${versionPath(name, version)}`;
  return before ? " What it held before was too large to keep." : "";
}

const busy = new Map<string, LimitFunction>();

/** Runs a workspace's changes one at a time. Chats can share a workspace, and concurrent edits would lose one. */
async function oneAtATime<Result>(workspace: string, work: () => Promise<Result>): Promise<Result> {
  const queue = busy.get(workspace) ?? pLimit(1);
  busy.set(workspace, queue);
  return queue(() =>
    work().finally(() => {
      if (queue.pendingCount === 0) busy.delete(workspace);
    }),
  );
}

export async function prepareChange(change: Change, context: ToolContext, storage: FileStorage): Promise<PreparedCall> {
  const { workspace, readUntrusted, untrustedInView, signal } = context;
  const planned = await plan(change, workspace);
  if (context.asker.role === "member") await checkIsList(planned);
  if (planned.guarded) checkMayChangeGuarded(context, planned.name);
  return {
    progress: `${change.verb} ${change.path}`,
    changes: { name: planned.name, isWhole: change.verb === "Writing" },
    approval: (readUntrusted || untrustedInView) && planned.guarded ? await askAbout(planned) : undefined,
    run: () =>
      oneAtATime(workspace, async () => {
        const current = await plan(change, workspace, planned);
        if (current.path !== planned.path || current.guarded !== planned.guarded) {
          throw new Error(`Nothing was written: a link changed where ${change.path} leads.`);
        }
        signal.throwIfAborted();
        const earlier = await applyPlan(current, storage).catch(explain(change.path));
        // Nothing records whether an earlier version holds untrusted text, so it is assumed to.
        const untrustedFiles = change.verb === "Restoring" ? [current.name] : undefined;
        return says(`Saved ${change.path} (${bytes(current.after.length)}).${earlier}`, { untrustedFiles });
      }),
  };
}

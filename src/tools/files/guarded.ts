// Guarded files are those that later sessions follow as instructions, so untrusted text must not change them freely.

import { GUARDED, isInside, resolveInside } from "../../workspace/paths.js";
import { HISTORY, walk } from "../../workspace/walk.js";
import type { ToolContext } from "../core/port.js";

/** Normalizes case and Unicode, since some file systems treat such variants as the same name. */
const fold = (path: string): string =>
  path
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .toUpperCase();

/** Whether `path` is a start-up file, a note, part of a skill, or where a link among those leads. Takes real paths. */
export async function isGuarded(root: string, path: string): Promise<boolean> {
  const places = new Set(GUARDED);
  for (const place of places) {
    const real = await resolveInside(root, place).catch(() => undefined);
    if (real === undefined) continue;
    if (isInside(fold(real), fold(path))) return true;
    for await (const found of walk(real)) if (found.kind.isSymbolicLink()) places.add(found.path);
  }
  return false;
}

/** In a group only owners may change a guarded file, because it also steers the owners' turns. */
export function checkMayChangeGuarded({ chat, asker }: ToolContext, name: string): void {
  if (chat.kind === "group" && asker.role !== "owner")
    throw new Error(`Nothing was written: in a group, only an owner can change ${name}.`);
}

export const isHistory = async (root: string, path: string): Promise<boolean> =>
  isInside(fold(await resolveInside(root, HISTORY)), fold(path));

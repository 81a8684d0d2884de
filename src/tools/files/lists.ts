// The only files that a member may change, in a group that has `memberTools`.

import { readdir } from "node:fs/promises";
import { join } from "node:path";
import bytes from "bytes";

const FOLDER = "lists";
const LIST = /^lists\/[^./][^/]*\.(?:md|txt)$/;
const MAX_LISTS = 50;
const MAX_LIST_BYTES = 32 * 1024;

type ListChange = { root: string; name: string; before?: Buffer; after: Buffer };

/** `name` is the real path in the workspace, so a link leads nowhere else. */
export async function checkIsList({ root, name, before, after }: ListChange): Promise<void> {
  if (!LIST.test(name))
    throw new Error(`Nothing was written: a member can change only the group's lists, as ${FOLDER}/NAME.md.`);
  if (after.length > Math.max(MAX_LIST_BYTES, before?.length ?? 0))
    throw new Error(`Nothing was written: a member's list may take at most ${bytes(MAX_LIST_BYTES)}.`);
  if (!before && (await readdir(join(root, FOLDER)).catch(() => [])).length >= MAX_LISTS)
    throw new Error(`Nothing was written: members can start no more lists, since there are ${MAX_LISTS}.`);
}

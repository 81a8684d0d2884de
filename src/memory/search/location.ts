// Where the indexes lie. They are a cache: any of these files may be deleted at any time.
import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { namesIn, writeDurably } from "../../../common/files.js";

/** Raise it with any change to the tables, the terms or the embedding model. Older files are then deleted. */
export const FORMAT = 2;

/** The search process deletes such a file, so the same call can be made again. */
export class DamagedIndexError extends Error {
  override readonly name = "DamagedIndexError";
}

export const INDEX_FOLDER_SUFFIX = ".index";
/** Beside the workspace, where no file tool reaches. */
export const indexFolder = (workspace: string): string => resolve(workspace) + INDEX_FOLDER_SUFFIX;

export const notesIndexPath = (workspace: string): string => join(indexFolder(workspace), `notes.${FORMAT}.sqlite`);

/** A new stamp gives a new file, so that nothing deleted can be found in it. */
export const chatIndexPath = (workspace: string, chatId: string, stamp: string): string =>
  join(indexFolder(workspace), `${chatId}.${stamp}.${FORMAT}.sqlite`);

export const withJournals = (path: string): string[] => ["", "-wal", "-shm", "-journal"].map((end) => path + end);

const NAME = /^(?:notes|(?<chatId>.+)\.[^.]+)\.(?<format>\d+)\.sqlite/;

async function filesIn(workspace: string): Promise<{ path: string; chatId?: string; format?: string }[]> {
  const folder = indexFolder(workspace);
  return (await namesIn(folder)).map((name) => ({ path: join(folder, name), ...NAME.exec(name)?.groups }));
}

/** The chats that have an index beside this workspace. Unset if nothing at all is indexed there. */
export async function indexedChats(workspace: string): Promise<string[] | undefined> {
  const files = await filesIn(workspace);
  return files.length > 0 ? [...new Set(files.flatMap(({ chatId }) => chatId ?? []))] : undefined;
}

export async function removeNotesIndex(workspace: string): Promise<void> {
  for (const path of withJournals(notesIndexPath(workspace))) await rm(path, { force: true });
}

export async function removeOtherFormats(workspace: string): Promise<void> {
  for (const { path, format } of await filesIn(workspace))
    if (format !== undefined && Number(format) !== FORMAT) await rm(path, { force: true });
}

/** Deletes a chat's indexes but for `kept`, and all of another format. */
export async function removeChatIndexes(workspace: string, chatId: string, kept?: string): Promise<void> {
  await removeOtherFormats(workspace);
  for (const file of await filesIn(workspace))
    if (file.chatId === chatId && !(kept && withJournals(kept).includes(file.path)))
      await rm(file.path, { force: true });
}

const ERASING = ".erasing";

/** One file for each erasure that has begun and not ended. */
export const erasureMarks = async (workspace: string): Promise<string[]> =>
  (await filesIn(workspace)).flatMap(({ path }) => (path.endsWith(ERASING) ? path : []));

/** Runs an erasure under a mark, which a crash leaves behind. It also ends the erasures that began before it. */
export async function whileMarked(workspace: string, erase: () => Promise<unknown>): Promise<void> {
  // A full disk must not prevent the erasure.
  await writeDurably(join(indexFolder(workspace), randomUUID() + ERASING), "").catch(() => {});
  const marks = await erasureMarks(workspace);
  await erase();
  for (const path of marks) await rm(path, { force: true });
}

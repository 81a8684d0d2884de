import { existsSync } from "node:fs";
import { writeDurably } from "../../common/files.js";
import { tail } from "../../common/text.js";
import { shortHash } from "../workspace/files.js";
import { resolveInside } from "../workspace/paths.js";
import { BLOCK_BYTES, type Quota, workspaceFull } from "../workspace/quota.js";
import { UnreadableError } from "./files.js";

/** Resolves to the file's path within the workspace. The same file is kept once, however often it is sent. */
export async function saveToInbox(
  workspace: string,
  name: string,
  content: Uint8Array | string,
  quota: Quota | undefined,
): Promise<string> {
  // 60 units are at most 180 bytes, which every file system takes. The end is kept, for its extension.
  const path = `inbox/${shortHash(content, 10)}-${tail(name.replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_"), 60)}`;
  const real = await resolveInside(workspace, path);
  const growth = existsSync(real) ? 0 : Math.max(BLOCK_BYTES, Buffer.byteLength(content));
  if (quota && !(await quota.claim(workspace, growth))) throw new UnreadableError(workspaceFull(quota));
  await writeDurably(real, content);
  return path;
}

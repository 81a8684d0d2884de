import { extname, join } from "node:path";
import type { Context } from "hono";
import { withFile } from "../../../workspace/files.js";
import { type DashboardDeps, notFound } from "./page.js";

/** No path separator and no leading dot, so that a name cannot leave the media folder. */
const FILE_NAME = /^\w[\w.-]*$/;
/** Types that cannot run scripts, and are shown inline. Every other file is served as a download. */
const SHOWN: Record<string, string> = {
  ".png": "image/png",
  ".jpeg": "image/jpeg",
  ".jpg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
  ".txt": "text/plain; charset=utf-8",
};

const typeOf = (name: string): string | undefined => SHOWN[extname(name).toLowerCase()];

export const isPicture = (name: string): boolean => typeOf(name)?.startsWith("image/") ?? false;

export async function sendMedia(context: Context, { store }: DashboardDeps, chatId: string, name: string) {
  const missing = () => notFound("The chat's media folder has no such file.");
  if (!FILE_NAME.test(name)) missing();
  const bytes = await withFile(join(store.home.media(chatId), name), name, (file) => file.readFile()).catch(missing);
  const type = typeOf(name);
  return context.body(bytes, 200, {
    "Content-Type": type ?? "application/octet-stream",
    "Content-Disposition": type ? "inline" : "attachment",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox allow-downloads",
  });
}

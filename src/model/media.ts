import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { ifMissing } from "../../common/files.js";
import { BadMediaError } from "./errors.js";

// Each step of a turn sends the same files again. A media file is never rewritten, so its path is enough of a key.
const encoded = new LRUCache<string, string>({
  maxSize: 16 * 1024 * 1024,
  sizeCalculation: (data) => data.length,
  ttl: 5 * 60_000,
  ttlAutopurge: true,
});

async function read(path: string): Promise<string> {
  const data = encoded.get(path) ?? (await readFile(path, "base64").catch(ifMissing("")));
  if (data) encoded.set(path, data);
  return data;
}

/** Fills in each part's `data`, in base64. */
export async function loadMedia(folder: string, parts: { file: string; data: string }[]): Promise<void> {
  for (const part of parts) part.data = await read(join(folder, part.file));
  const missing = new Set(parts.filter(({ data }) => !data).map(({ file }) => file));
  if (missing.size > 0) throw new BadMediaError("An attachment is no longer on disk.", { files: [...missing] });
}

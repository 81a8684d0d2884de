import { LRUCache } from "lru-cache";
import { MINUTE_MS } from "../../common/dates.js";
import { collectGarbageAfter } from "../../common/garbage.js";
import { shortHash } from "../workspace/files.js";
import { type Content, parser } from "./files.js";
import type parse from "./office-parse.js";

const parseOffice = parser<typeof parse>(new URL("./office-parse.js", import.meta.url), "Reading the document");

/** `read` goes through a long document in ranges, and parsing it for each would take seconds. */
const recent = new LRUCache<string, Content>({
  max: 1,
  ttl: MINUTE_MS,
  ttlAutopurge: true,
  dispose: ({ text }) => collectGarbageAfter(text.length),
});

/** Reads Word, Excel and PowerPoint files, new and old, their OpenDocument twins, RTF and EPUB. */
export async function readOffice(bytes: Buffer, signal: AbortSignal): Promise<Content> {
  const key = shortHash(bytes, 64);
  const content = recent.get(key) ?? { ...(await parseOffice(bytes, signal)), media: [] };
  recent.set(key, content);
  return content;
}

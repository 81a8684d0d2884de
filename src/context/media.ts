// Takes pictures out of the replayed history. The transcript keeps them.

import { memoized } from "../../common/compute.js";
import type { Replacement } from "./entries.js";
import { type Part, textPart } from "./messages.js";
import { partItems, startsTurn, type View } from "./view.js";

const KEPT_TURNS = 3;
const IMAGE_REMOVED = "[image data removed - already processed by model]";
const REFERENCE_REMOVED = "[media reference removed - already processed by model]";
const MEDIA_REFUSED = "[an attachment was removed: the model's provider could not read it]";
const MEDIA_TOO_LARGE = "[an attachment was removed: the request was too large with it]";
/** The search for the closing bracket stops at the next reference, which keeps the match linear in time. */
const REFERENCE =
  /\[(?:media attached(?: \d+\/\d+)?|Image: source): (?:(?!\[media |\[Image: )[^\]\n]){0,2000}\]|media:\/\/inbound\/[^\s\]<>"')]+/g;

/** A picture, or the note that clean-up has left in its place. */
export const standsForImage = (part: Part): boolean =>
  part.type === "image" || (part.type === "text" && part.text === IMAGE_REMOVED);

const cleaned = memoized((part: Part): Part => {
  if (part.type === "image") return textPart(IMAGE_REMOVED);
  if (part.type !== "text") return part;
  const text = part.text.replace(REFERENCE, REFERENCE_REMOVED);
  return text === part.text ? part : textPart(text);
});

function replaceParts(items: ReturnType<typeof partItems>, replace: (part: Part) => Part): Replacement[] {
  return items.flatMap(({ seq, parts, altered }) =>
    parts.some((part) => replace(part) !== part) ? [{ seq, parts: parts.map(replace), how: altered ?? "media" }] : [],
  );
}

/** For a view that ends with the messages of a new turn. */
export function planImageCleanup(view: View): Replacement[] {
  const starts = view.items.filter((_, index) => startsTurn(view.items, index));
  const keptFrom = starts.at(-1 - KEPT_TURNS);
  if (!keptFrom || keptFrom === view.items[0]) return [];
  // The summary's attachments belong to the turn that it was cut in.
  const old = partItems(view).filter(({ kind, seq }) => kind === "compaction" || seq < keptFrom.seq);
  return replaceParts(old, cleaned);
}

/** Replaces the files that the provider refused. If it named none, those of the newest message that has any. */
export function planMediaRepair(view: View, files: readonly string[]): Replacement[] {
  const isRefused = (part: Part) => part.type !== "text" && (!files.length || files.includes(part.file));
  const replacements = replaceParts(partItems(view), (part) => (isRefused(part) ? textPart(MEDIA_REFUSED) : part));
  return files.length ? replacements : replacements.slice(-1);
}

/** The last resort for a request that is too large: removes the older half of the attachments. */
export function planMediaShedding(view: View): Replacement[] {
  const items = partItems(view);
  const media = items.flatMap(({ parts }) => parts.filter(({ type }) => type !== "text"));
  const shed = new Set(media.slice(0, Math.ceil(media.length / 2)));
  return replaceParts(items, (part) => (shed.has(part) ? textPart(MEDIA_TOO_LARGE) : part));
}

export const holdsMedia = (view: View): boolean =>
  partItems(view).some(({ parts }) => parts.some(({ type }) => type !== "text"));

export function filesIn(things: readonly object[]): string[] | undefined {
  const files = things.flatMap((thing) => ("file" in thing && typeof thing.file === "string" ? [thing.file] : []));
  return files.length ? files : undefined;
}

/** What an entry records of the files that came with it. */
export function namedFiles(things: readonly object[]): { files?: string[]; fileNames?: string[] } {
  const files = filesIn(things);
  const fileNames = things.flatMap((thing) => ("file" in thing && "name" in thing ? String(thing.name) : []));
  return { files, fileNames: files && fileNames };
}

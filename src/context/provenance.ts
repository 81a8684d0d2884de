// Tells the text that owners and guests wrote themselves (`own`) from untrusted text.

import { siteOf } from "../../common/addresses.js";
import { memoized } from "../../common/compute.js";
import { isRecord } from "../../common/json.js";
import type { Sender, UntrustedLevel } from "../../queue/messages.js";
import type { Entry, UserMessage } from "./entries.js";
import { framesIn, withoutTags } from "./frames.js";
import { type AssistantBlock, textOf } from "./messages.js";
import { isRequest, startsTurn, type View } from "./view.js";

type UntrustedText = {
  text: string;
  level: UntrustedLevel;
  /** The model saw more than `text`: a picture, a PDF, or search results that the provider encrypts. */
  isOpaque?: boolean;
};
export type Provenance = { own: string[]; untrusted: UntrustedText[] };

/** The untrusted text that the model can see. `turn` is the part that came with the newest turn. */
export type UntrustedInView = Provenance & { level: UntrustedLevel; turn: Provenance };

const NONE: Provenance = { own: [], untrusted: [] };
const FORWARDED = /^<besom-message [^>]*\bforwarded-from="/;
/** How a forward starts in the overheard log, which keeps only text. */
export const FORWARD_MARK = "[Forwarded]";

const untrustedText = (text: string, level: UntrustedLevel = true, isOpaque = false): Provenance => ({
  own: [],
  untrusted: [{ text, level, isOpaque }],
});
const own = (text: string): Provenance => ({ own: [text], untrusted: [] });
const joined = (all: Provenance[]): Provenance => ({
  own: all.flatMap((each) => each.own),
  untrusted: all.flatMap((each) => each.untrusted),
});

export const strongest = (texts: readonly { level: UntrustedLevel }[]): UntrustedLevel | undefined =>
  texts.some(({ level }) => level === true) || texts[0]?.level;

/** What an owner or guest wrote is their own, but not what it quotes. Other people's words there are untrusted. */
function ofFramed(text: string): Provenance {
  const quotes = framesIn(text, "quote");
  const others = quotes.filter(({ attributes }) => !attributes.includes(' by="'));
  const rest = quotes.reduce((left, { whole }) => left.replace(whole, ""), text);
  return joined([own(withoutTags(rest)), ...others.map(({ body }) => untrustedText(body))]);
}

/** Reads the `<besom-…>` tags, which only code can write, so it also works for messages stored by older versions. */
function ofMessage({ sender, text, parts, untrusted }: UserMessage): Provenance {
  const [first, ...attached] = parts;
  if (first?.type !== "text")
    return sender.role === "member" || text.startsWith(FORWARD_MARK) ? untrustedText(text) : own(text);
  if (sender.role === "member" || untrusted || FORWARDED.test(first.text)) {
    const hasMedia = attached.some(({ type }) => type !== "text");
    return untrustedText(withoutTags(textOf(parts)), true, hasMedia);
  }
  const written = ofFramed(first.text);
  const quotesBotsFiles = first.text.includes(' by="you"') && textOf(attached).includes("<besom-quoted>");
  const isOthers = written.untrusted.length > 0 || quotesBotsFiles;
  // In a reply to someone else, an attached voice note may be theirs, so only a caption counts as the sender's own.
  const spoken = isOthers ? /^<besom-caption>/ : /^<besom-(?:caption|voice)[ >]/;
  return joined([
    written,
    ...attached.map((part) => {
      if (part.type !== "text") return untrustedText("", true, true);
      if (/^<besom-(?:unread |quoted>)/.test(part.text)) return NONE;
      return (spoken.test(part.text) ? own : untrustedText)(withoutTags(part.text));
    }),
  ]);
}

function ofOverheard(text: string): Provenance {
  const said = framesIn(text, "message").map(({ attributes, body }) =>
    attributes.includes(' role="member"') || body.includes(FORWARD_MARK)
      ? untrustedText(withoutTags(body))
      : ofFramed(body),
  );
  return joined(said);
}

/** What the provider's own search found. The query, which the model wrote, is no part of it. */
function searchResults(content: readonly AssistantBlock[]): string {
  const results = content.flatMap((block): { url?: string; title?: string }[] => {
    const found = block.type === "native" && isRecord(block.native.data) && block.native.data.content;
    return Array.isArray(found) ? found : [];
  });
  return results.map(({ title = "", url = "" }) => `${title}\n${url}`).join("\n");
}

/** Uses the entry as stored, not as shown: the model may have repeated a result that has since been pruned. */
export const provenanceOf = memoized((entry: Entry): Provenance => {
  switch (entry.kind) {
    case "user":
      return ofMessage(entry);
    case "aside":
      if (entry.topic === "overheard") return ofOverheard(entry.text);
      if (entry.untrusted) return untrustedText(withoutTags(entry.text), entry.untrusted);
      return entry.topic === "pin" ? own(withoutTags(entry.text)) : NONE;
    case "result": {
      const text = textOf(entry.parts);
      const isOpaque = entry.omitted !== undefined || entry.parts.some(({ type }) => type !== "text");
      if (entry.untrusted) return untrustedText(text, entry.untrusted, isOpaque);
      // The other tools may give back what the model itself wrote.
      return entry.tool === "read" && !entry.isError ? own(text) : NONE;
    }
    case "assistant":
      if (!entry.content.some(({ type }) => type === "native"))
        return entry.untrusted ? untrustedText(textOf(entry.content), entry.untrusted) : NONE;
      return untrustedText(`${searchResults(entry.content)}\n${textOf(entry.content)}`, true, true);
    case "compaction": {
      if (!entry.untrusted) return own(withoutTags(entry.text));
      const { lines, level } = entry.untrusted;
      const rest = entry.summary.split("\n").filter((line) => !lines.includes(line));
      return joined([own(rest.join("\n")), untrustedText(lines.join("\n"), level, entry.media.length > 0)]);
    }
    case "prefix":
    case "undo":
    case "retraction":
    case "projection":
      return NONE;
  }
});

/** In the prefix, only unverified notes are wrapped in `<besom-data>`, and so untrusted. */
const ofPrefix = memoized(({ notes, pins }: View["prefix"]) =>
  joined([
    ...framesIn(notes, "file").map(({ body }) => own(body)),
    ...framesIn(notes, "data").map(({ body }) => untrustedText(body)),
    own(withoutTags(pins)),
  ]),
);

/** Leaves out asides such as overheard group messages, since nobody asked the model to act on them. */
export function newestTurn({ items }: View): Provenance {
  const start = items.findLastIndex((_, index) => startsTurn(items, index));
  const asked = items.slice(Math.max(0, start)).filter(({ kind, entry }) => kind !== "aside" || isRequest(entry));
  return joined(asked.map(({ entry }) => provenanceOf(entry)));
}

export function untrustedIn(view: View): UntrustedInView | undefined {
  const entries = [...(view.summary ? [view.summary] : []), ...view.items].map(({ entry }) => provenanceOf(entry));
  const all = joined([ofPrefix(view.prefix), ...entries]);
  const level = strongest(all.untrusted);
  return level && { ...all, level, turn: newestTurn(view) };
}

/** The addresses in these tools' results may be fetched without approval. */
export const isWebTool = (name: string): boolean => name === "web_fetch" || name === "web_search";

/**
 * The texts of an entry whose addresses may be fetched without approval. They exclude anything that the model wrote,
 * and so also errors and other tools' results, which may echo its input.
 */
export function addressSources(entry: Entry, isAsker: (sender: Sender) => boolean): string[] {
  switch (entry.kind) {
    case "user": {
      if (entry.sender.role === "member" && !isAsker(entry.sender)) return [];
      // The quote counts too: whoever replies to a link points at it. The bot's own words do not.
      const quotes = framesIn(textOf(entry.parts.slice(0, 1)), "quote");
      const others = quotes.filter(({ attributes }) => !attributes.includes(' by="you"'));
      return [entry.text, ...others.map(({ body }) => body)];
    }
    case "aside":
      return provenanceOf(entry).own;
    case "result":
      return isWebTool(entry.tool) && !entry.isError ? [textOf(entry.parts)] : [];
    case "assistant":
      return [searchResults(entry.content)];
    case "prefix":
    case "compaction":
    case "undo":
    case "retraction":
    case "projection":
      return [];
  }
}

/** How a site that is allowed for good is stored and listed. */
export const siteAllowance = (url: URL): string => `site: ${siteOf(url)}`;

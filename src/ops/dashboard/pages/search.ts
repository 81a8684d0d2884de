// Searches every stored entry of a chat. It needs no index, so it also finds what `/forget` and `/undo` have hidden.

import { html } from "hono/html";
import { HTTPException } from "hono/http-exception";
import { counted } from "../../../../common/format.js";
import { head, tail } from "../../../../common/text.js";
import { OVERHEARD } from "../../../chat/transcripts.js";
import type { Entry } from "../../../context/entries.js";
import { withoutTags } from "../../../context/frames.js";
import { callsOf, textOf } from "../../../context/messages.js";
import { retractedBy } from "../../../context/retracted.js";
import { clearedByServer, type View } from "../../../context/view.js";
import { type EntryPosition, placeOf, refOf, saidIn } from "../../../memory/text/passages.js";
import { badge, type Content, empty, type Html, name, timestamp } from "../parts/elements.js";
import { message, TAKEN_BACK } from "../parts/entries.js";
import { olderPager, sessionLayout } from "../parts/layout.js";
import { clearedResults, viewOf, withoutForgotten } from "../parts/model-view.js";
import { entryLink, isCurrent, overheardSession, type SessionPage } from "../parts/page.js";
import { parseQuery, type Query } from "../parts/query.js";
import { scanEntries } from "../parts/scan.js";

const PAGE_HITS = 30;
const BATCH_ENTRIES = 2000;
const CONTEXT_CHARS = { before: 100, after: 200 };
const MAX_QUERY_CHARS = 500;

type Hit = { page: SessionPage; entry: Entry; text: string };

function searchedText(entry: Entry): string {
  if (entry.kind === "compaction") return entry.summary;
  const said = saidIn(entry)?.text ?? "";
  if (entry.kind === "assistant")
    return [said, ...callsOf(entry.content).map(({ input }) => JSON.stringify(input))].join("\n");
  return entry.kind === "user" ? `${said}\n${withoutTags(textOf(entry.parts.slice(1)))}` : said;
}

const holds = (text: string, patterns: RegExp[]): boolean => patterns.every((pattern) => pattern.test(text));

/** The newest session first, and overheard talk last. It stops after one more hit than a page holds. */
async function findHits(
  chat: SessionPage,
  { patterns, mayMatch }: Query,
  before: EntryPosition | undefined,
): Promise<Hit[]> {
  const hits: Hit[] = [];
  const sessions = [...chat.sessions.toReversed(), overheardSession(chat.state)];
  for (const session of sessions.filter(({ number }) => !before || number <= before.session)) {
    const page = { ...chat, session };
    const last = session.number === before?.session ? Math.min(session.lastSeq, before.seq - 1) : session.lastSeq;
    for (let to = last; to > 0; to -= BATCH_ENTRIES) {
      const range = { chatId: page.chat.id, session, from: Math.max(1, to - BATCH_ENTRIES + 1), to };
      for (const entry of (await scanEntries(page.store, range, mayMatch)).reverse()) {
        const text = searchedText(entry);
        if (holds(text, patterns) && hits.push({ page, entry, text }) > PAGE_HITS) return hits;
      }
    }
  }
  return hits;
}

function excerpt(text: string, patterns: RegExp[]): Html {
  const start = Math.min(...patterns.map((pattern) => text.search(pattern)));
  const [before, rest] = [tail(text.slice(0, start), CONTEXT_CHARS.before), text.slice(start)];
  const after = head(rest, CONTEXT_CHARS.after);
  const shown = `${before.length < start ? "…" : ""}${before}${after}${after.length < rest.length ? "…" : ""}`;
  const pieces = shown.trim().split(new RegExp(`(${patterns.map(({ source }) => source).join("|")})`, "iu"));
  return html`<div class="text" dir="auto">${pieces.map((piece, index) => (index % 2 ? html`<mark>${piece}</mark>` : piece))}</div>`;
}

/** Why the model does not see the words, unless it does. `view` is the current session's. */
function fateOf({ page, entry }: Hit, patterns: RegExp[], view: View): Content {
  if (retractedBy(page.session.retracted, entry)) return TAKEN_BACK;
  if (page.session.number === OVERHEARD) return badge("overheard");
  if (!isCurrent(page)) return badge("in a closed session");
  if (entry.kind === "compaction" && entry.seq !== view.summary?.seq) return badge("no longer in use");
  if (entry.seq < page.session.activeFrom) return badge("summarised", "compaction");
  const item = view.items.find(({ seq }) => seq === entry.seq);
  const isPruned =
    clearedResults(page, view, clearedByServer(view).toolUses).includes(entry.seq) ||
    (item?.kind === "result" && !holds(textOf(item.parts), patterns));
  return isPruned ? badge("pruned", "prune") : badge("in the context", "good");
}

function hitCard(hit: Hit, patterns: RegExp[], view: View): Html {
  const { page, entry, text } = hit;
  const who = entry.kind === "compaction" ? "Summary" : entry.kind === "assistant" ? "besom" : saidIn(entry)?.speaker;
  const place = `${page.session.number === OVERHEARD ? "" : `session ${page.session.number}, `}#${entry.seq}`;
  const link = html`${timestamp(page, entry.at)} · <a href="${entryLink(page, entry.seq)}">${place}</a>`;
  // What was forgotten is shown only to someone who searches for it, and is then labelled.
  const rest = withoutForgotten(page, entry, text, isCurrent(page) ? view : undefined);
  const [fate, shown] = holds(rest, patterns)
    ? [fateOf(hit, patterns, view), rest]
    : [badge("forgotten", "prune"), text];
  return message(`hit of-${entry.kind}`, [name(who ?? ""), fate], excerpt(shown, patterns), link);
}

export async function searchPage(page: SessionPage): Promise<Html> {
  const typed = page.query.get("q") ?? "";
  if (typed.length > MAX_QUERY_CHARS)
    throw new HTTPException(400, { message: `A search takes up to ${counted(MAX_QUERY_CHARS, "character")}.` });
  const query = parseQuery(typed);
  const { patterns } = query;
  if (!patterns.length) return sessionLayout(page, undefined, empty("Type some words. Put a phrase in quotes."));
  const [hits, view] = await Promise.all([
    findHits(page, query, placeOf(page.query.get("before") ?? "")),
    viewOf({ ...page, session: page.state.session }),
  ]);
  const shown = hits.slice(0, PAGE_HITS);
  const last = hits.length > shown.length ? shown.at(-1) : undefined;
  return sessionLayout(page, undefined, [
    shown.length
      ? shown.map((hit) => hitCard(hit, patterns, view))
      : empty("No entry of this chat has all of those words."),
    olderPager(page, last && refOf({ session: last.page.session.number, seq: last.entry.seq })),
  ]);
}

import { html } from "hono/html";
import { counted } from "../../../../common/format.js";
import { clip, oneLine } from "../../../../common/text.js";
import type { Compaction, Stamped } from "../../../context/entries.js";
import { withoutTags } from "../../../context/frames.js";
import { identifierLine } from "../../../context/identifiers.js";
import { sectionsOf } from "../../../context/summary.js";
import type { View } from "../../../context/view.js";
import { badge, type Content, card, code, empty, type Html, text, timestamp, wholeText } from "../parts/elements.js";
import {
  blocks,
  describeCompaction,
  message,
  original,
  PAGE_ENTRIES,
  sideBySide,
  TAKEN_BACK,
} from "../parts/entries.js";
import { numberIn, olderPager, paginateRange, sessionLayout } from "../parts/layout.js";
import { viewOf, withoutForgotten } from "../parts/model-view.js";
import { notFound, readEntries, readEntry, type SessionPage, summaryLink } from "../parts/page.js";

const PAGE_SUMMARIES = 15;
const EXCERPT_CHARS = 240;

const rangeOf = ({ previousFrom, keepFrom }: Pick<Compaction, "previousFrom" | "keepFrom">): string =>
  keepFrom > previousFrom ? `Entries #${previousFrom} to #${keepFrom - 1}` : "No further entries";

function statusOf(seq: number, view: View, undone: Set<number>): Html {
  if (undone.has(seq)) return TAKEN_BACK;
  return seq === view.summary?.seq ? badge("in use", "good") : badge("no longer in use");
}

export async function summariesPage(page: SessionPage): Promise<Html> {
  const before = numberIn(page, "before") ?? Number.POSITIVE_INFINITY;
  const [found, view] = await Promise.all([page.timelines.compactions(page, before, PAGE_SUMMARIES + 1), viewOf(page)]);
  const shown = found.slice(0, PAGE_SUMMARIES);
  const undone = await page.timelines.undone(page, shown.at(-1)?.seq ?? page.session.lastSeq + 1);
  const cards = shown.map((each) =>
    card(
      [html`<a href="${summaryLink(page, each.seq)}">${rangeOf(each)}</a> `, statusOf(each.seq, view, undone)],
      text(clip(oneLine(withoutForgotten(page, each, each.opening, view)), EXCERPT_CHARS)),
      html`<span class="note">${describeCompaction(each)} · ${timestamp(page, each.at)}</span>`,
    ),
  );
  const none = empty("No summaries yet. One is written when the context grows large, or on /compact.");
  const pager = olderPager(page, found.length > shown.length ? shown.at(-1)?.seq : undefined);
  return sessionLayout(page, "Summaries", [cards.length ? cards : none, pager]);
}

/** The number of the summary entry that was in use when this one was written. */
async function previousSummaryOf(page: SessionPage, { previousFrom, seq }: Stamped<Compaction>) {
  const events = await page.timelines.between(page, previousFrom, seq - 1);
  const undone = new Set(events.map((event) => event.kind === "undo" && event.compaction));
  return events.findLast((event) => event.kind === "compaction" && !undone.has(event.seq))?.seq;
}

function summaryBody(page: SessionPage, view: View, entry: Stamped<Compaction>): Content {
  const { summary, identifiers, request, media } = entry;
  const scrub = (text: string): string => withoutForgotten(page, entry, text, view);
  const section = (heading: string, body: Content): Html => html`${heading && html`<h4>${heading}</h4>`}${body}`;
  return [
    sectionsOf(scrub(summary)).map(({ heading, body }) => section(heading.slice("## ".length), wholeText(body))),
    identifiers.length > 0 &&
      section(
        `${counted(identifiers.length, "identifier")}, carried exactly`,
        code(scrub(identifiers.map(identifierLine).join("\n"))),
      ),
    request && section("The open request, carried exactly", text(withoutTags(scrub(request)))),
    blocks(page, media),
  ];
}

export async function summaryPage(page: SessionPage, seq: number): Promise<Html> {
  const entry = await readEntry(page, seq);
  if (entry?.kind !== "compaction") return notFound("That entry is no summary.");
  const range = { first: entry.previousFrom, last: entry.keepFrom - 1 };
  const { from, to, pager } = paginateRange(page, { ...range, size: PAGE_ENTRIES });
  const [replaced, view, earlier, undone] = await Promise.all([
    readEntries(page, from, to),
    viewOf(page),
    previousSummaryOf(page, entry),
    page.timelines.undone(page, from),
  ]);
  const status = statusOf(seq, view, undone);
  const body = [html`<p class="note">${describeCompaction(entry)}</p>`, summaryBody(page, view, entry)];
  const summary = message("summary", [`Summary #${seq}`, status], body, timestamp(page, entry.at));
  const turns = [
    earlier !== undefined &&
      html`<p class="note absent"><a href="${summaryLink(page, earlier)}">The summary before it</a>, and:</p>`,
    replaced.map((each) => original(page, each, undone.has(each.seq))),
  ];
  return sessionLayout(page, "Summaries", [
    pager,
    sideBySide(html`<h2>${rangeOf(entry)}</h2>`, html`<h2>The summary that replaced them</h2>`, "titles"),
    sideBySide(turns, summary, "replaced"),
    pager,
  ]);
}

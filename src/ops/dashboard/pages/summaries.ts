import { html } from "hono/html";
import { counted } from "../../../../common/format.js";
import type { Compaction, Stamped } from "../../../context/entries.js";
import { withoutTags } from "../../../context/frames.js";
import { identifierLine } from "../../../context/identifiers.js";
import { sectionsOf } from "../../../context/summary.js";
import { badge, type Content, card, code, empty, type Html, text, timestamp, wholeText } from "../parts/elements.js";
import { blocks, describeCompaction, message, original, PAGE_ENTRIES, sideBySide } from "../parts/entries.js";
import { numberIn, paginateRange, sessionLayout } from "../parts/layout.js";
import { notFound, readEntries, type SessionPage, sessionLink, summaryLink, viewOf } from "../parts/page.js";

const PAGE_SUMMARIES = 15;

const inUse = badge("in use", "good");
const rangeOf = ({ previousFrom, keepFrom }: Pick<Compaction, "previousFrom" | "keepFrom">): string =>
  keepFrom > previousFrom ? `Entries #${previousFrom} to #${keepFrom - 1}` : "No further entries";

export async function summariesPage(page: SessionPage): Promise<Html> {
  const before = numberIn(page, "before");
  const [found, view] = await Promise.all([
    page.timelines.compactions(page, before ?? Number.POSITIVE_INFINITY, PAGE_SUMMARIES + 1),
    viewOf(page),
  ]);
  const shown = found.slice(0, PAGE_SUMMARIES);
  const cards = shown.map((each) =>
    card(
      [html`<a href="${summaryLink(page, each.seq)}">${rangeOf(each)}</a> `, each.seq === view.summary?.seq && inUse],
      text(each.excerpt),
      html`<span class="note">${describeCompaction(each)} · ${timestamp(page, each.at)}</span>`,
    ),
  );
  const pager = html`<nav class="pager" aria-label="Pages">
    ${before !== undefined && html`<a href="${sessionLink(page, "/summaries")}">Newest</a>`}
    ${found.length > shown.length && html`<a href="?before=${shown.at(-1)?.seq}">Older</a>`}</nav>`;
  const none = empty("No summaries yet. One is written when the context grows large, or on /compact.");
  return sessionLayout(page, "Summaries", [cards.length ? cards : none, pager]);
}

/** The number of the summary entry that was in use when this one was written. */
async function previousSummaryOf(page: SessionPage, { previousFrom, seq }: Stamped<Compaction>) {
  const events = await page.timelines.between(page, previousFrom, seq - 1);
  const undone = new Set(events.map((event) => event.kind === "undo" && event.compaction));
  return events.findLast((event) => event.kind === "compaction" && !undone.has(event.seq))?.seq;
}

function summaryBody(page: SessionPage, { summary, identifiers, request, media }: Compaction): Content {
  const section = (heading: string, body: Content): Html => html`${heading && html`<h4>${heading}</h4>`}${body}`;
  return [
    sectionsOf(summary).map(({ heading, body }) => section(heading.slice("## ".length), wholeText(body))),
    identifiers.length > 0 &&
      section(
        `${counted(identifiers.length, "identifier")}, carried exactly`,
        code(identifiers.map(identifierLine).join("\n")),
      ),
    request && section("The open request, carried exactly", text(withoutTags(request))),
    blocks(page, media),
  ];
}

export async function summaryPage(page: SessionPage, seq: number): Promise<Html> {
  const [entry] = await readEntries(page, Math.max(1, seq), Math.min(seq, page.session.lastSeq));
  if (entry?.kind !== "compaction") return notFound("That entry is no summary.");
  const range = { first: entry.previousFrom, last: entry.keepFrom - 1 };
  const { from, to, pager } = paginateRange(page, { ...range, size: PAGE_ENTRIES });
  const [replaced, view, earlier] = await Promise.all([
    readEntries(page, from, to),
    viewOf(page),
    previousSummaryOf(page, entry),
  ]);
  const status = view.summary?.seq === seq ? inUse : badge("no longer in use");
  const body = [html`<p class="note">${describeCompaction(entry)}</p>`, summaryBody(page, entry)];
  const summary = message("summary", [`Summary #${seq}`, status], body, timestamp(page, entry.at));
  const turns = [
    earlier !== undefined &&
      html`<p class="note absent"><a href="${summaryLink(page, earlier)}">The summary before it</a>, and:</p>`,
    replaced.map((each) => original(page, each)),
  ];
  return sessionLayout(page, "Summaries", [
    pager,
    sideBySide(html`<h2>${rangeOf(entry)}</h2>`, html`<h2>The summary that replaced them</h2>`, "titles"),
    sideBySide(turns, summary, "replaced"),
    pager,
  ]);
}

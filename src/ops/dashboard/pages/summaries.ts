import { html } from "hono/html";
import { counted } from "../../../../common/format.js";
import type { Compaction, Stamped } from "../../../context/entries.js";
import { withoutTags } from "../../../context/frames.js";
import { identifierLine } from "../../../context/identifiers.js";
import { sectionsOf } from "../../../context/summary.js";
import { notFound, readEntries, type SessionVisit, viewOf } from "../data/page-context.js";
import { shrinkage } from "../parts/edits.js";
import { badge, type Content, card, code, empty, type Html, text, when, wholeText } from "../parts/elements.js";
import { blocks, message, original, PAGE_ENTRIES, sideBySide } from "../parts/entries.js";
import { sessionLayout } from "../parts/layout.js";
import { sessionLink, summaryLink } from "../parts/links.js";
import { numberIn, pageOf } from "../parts/paging.js";

const PAGE_SUMMARIES = 15;

const inUse = badge("in use", "good");
const rangeOf = ({ previousFrom, keepFrom }: Pick<Compaction, "previousFrom" | "keepFrom">): string =>
  keepFrom > previousFrom ? `Entries #${previousFrom} to #${keepFrom - 1}` : "No further entries";

export async function summariesPage(visit: SessionVisit): Promise<Html> {
  const before = numberIn(visit, "before");
  const [found, view] = await Promise.all([
    visit.timelines.compactions(visit, before ?? Number.POSITIVE_INFINITY, PAGE_SUMMARIES + 1),
    viewOf(visit),
  ]);
  const shown = found.slice(0, PAGE_SUMMARIES);
  const cards = shown.map((each) =>
    card(
      [html`<a href="${summaryLink(visit, each.seq)}">${rangeOf(each)}</a> `, each.seq === view.summary?.seq && inUse],
      text(each.excerpt),
      html`<span class="note">${shrinkage(each)} · ${when(visit, each.at)}</span>`,
    ),
  );
  const pager = html`<nav class="pager" aria-label="Pages">
    ${before !== undefined && html`<a href="${sessionLink(visit, "/summaries")}">Newest</a>`}
    ${found.length > shown.length && html`<a href="?before=${shown.at(-1)?.seq}">Older</a>`}</nav>`;
  const none = empty("No summaries yet. One is written when the context grows large, or on /compact.");
  return sessionLayout(visit, "Summaries", [cards.length ? cards : none, pager]);
}

/** The summary that was in use when this one was written. It lies among the entries that were then active. */
async function earlierOf(visit: SessionVisit, { previousFrom, seq }: Stamped<Compaction>): Promise<number | undefined> {
  const moments = await visit.timelines.between(visit, previousFrom, seq - 1);
  const undone = new Set(moments.map((moment) => moment.kind === "undo" && moment.compaction));
  return moments.findLast((moment) => moment.kind === "compaction" && !undone.has(moment.seq))?.seq;
}

function summaryBody(visit: SessionVisit, { summary, identifiers, request, media }: Compaction): Content {
  const section = (heading: string, body: Content): Html => html`${heading && html`<h4>${heading}</h4>`}${body}`;
  return [
    sectionsOf(summary).map(({ heading, body }) => section(heading.slice("## ".length), wholeText(body))),
    identifiers.length > 0 &&
      section(
        `${counted(identifiers.length, "identifier")}, carried exactly`,
        code(identifiers.map(identifierLine).join("\n")),
      ),
    request && section("The open request, carried exactly", text(withoutTags(request))),
    blocks(visit, media),
  ];
}

export async function summaryPage(visit: SessionVisit, seq: number): Promise<Html> {
  const [entry] = await readEntries(visit, Math.max(1, seq), Math.min(seq, visit.session.lastSeq));
  if (entry?.kind !== "compaction") return notFound("That entry is no summary.");
  const { from, to, pager } = pageOf(visit, {
    first: entry.previousFrom,
    last: entry.keepFrom - 1,
    size: PAGE_ENTRIES,
  });
  const [replaced, view, earlier] = await Promise.all([
    readEntries(visit, from, to),
    viewOf(visit),
    earlierOf(visit, entry),
  ]);
  const standing = view.summary?.seq === seq ? inUse : badge("no longer in use");
  const body = [html`<p class="note">${shrinkage(entry)}</p>`, summaryBody(visit, entry)];
  const summary = message("summary", [`Summary #${seq}`, standing], body, when(visit, entry.at));
  const turns = [
    earlier !== undefined &&
      html`<p class="note absent"><a href="${summaryLink(visit, earlier)}">The summary before it</a>, and:</p>`,
    replaced.map((each) => original(visit, each)),
  ];
  return sessionLayout(visit, "Summaries", [
    pager,
    sideBySide(html`<h2>${rangeOf(entry)}</h2>`, html`<h2>The summary that replaced them</h2>`, "titles"),
    sideBySide(turns, summary, "replaced"),
    pager,
  ]);
}

import { html } from "hono/html";
import { counted, formatCount } from "../../../../common/format.js";
import { OVERHEARD } from "../../../chat/transcripts.js";
import { prunedCounts } from "../../../context/prune.js";
import { breakdown, contextTokens } from "../../../context/size.js";
import type { View } from "../../../context/view.js";
import { FORGOTTEN } from "../../../memory/text/passages.js";
import { formatCost } from "../../../usage/format.js";
import { chart } from "../parts/chart.js";
import {
  badge,
  cacheHits,
  card,
  empty,
  figures,
  type Html,
  name,
  shareBar,
  table,
  timestamp,
} from "../parts/elements.js";
import { describeEdit } from "../parts/entries.js";
import { numberIn, paginate, paginateRange, sessionLayout } from "../parts/layout.js";
import { viewOf } from "../parts/model-view.js";
import { chatLink, costsLink, editLink, isCurrent, type SessionPage, sessionLink } from "../parts/page.js";
import type { TimelineEvent } from "../parts/timeline.js";

/** With more entries than this, the chart's compaction marks run together. */
const CHARTED_ENTRIES = 2000;
const PAGE_ROWS = 10;

function editsCard(page: SessionPage, events: TimelineEvent[]): Html {
  const edits = events.filter((event) => event.kind !== "call").reverse();
  const { rows, pager } = paginate(page, edits, { size: PAGE_ROWS, parameter: "edits" });
  const cells = rows.map((edit) => {
    const { label, tone, detail } = describeEdit(edit);
    return [badge(label, tone), timestamp(page, edit.at), html`<a href="${editLink(page, edit)}">${detail}</a>`];
  });
  const list = cells.length ? table(["Edit", "When", "Effect"], cells) : empty("Nothing was compacted or pruned here.");
  return card("Edits to the context", [list, pager]);
}

function breakdownCard(view: View): Html {
  const total = contextTokens(view);
  const rows = Object.entries(total ? breakdown(view) : {}).map(
    ([part, tokens]) =>
      html`<li><span>${part}</span>${shareBar(tokens / total)}<span>${formatCount(tokens)}</span></li>`,
  );
  return card("What fills the context", html`<ul class="shares">${rows}</ul>`, html`<span class="note">tokens</span>`);
}

function sessionsCard(page: SessionPage): Html {
  const { chat, state, sessions } = page;
  const { rows, pager } = paginate(page, sessions.toReversed(), { size: PAGE_ROWS, parameter: "sessions" });
  const cells = rows.map(({ number, title, startedAt, lastSeq, compactions }) => [
    html`<a href="${chatLink(page, chat.id, number)}">${number}. ${name(page.forgotten.hidesFrom(startedAt, title) ? FORGOTTEN : title || "Untitled")}</a>
      ${number === state.session.number && badge("current", "good")}`,
    timestamp(page, startedAt),
    formatCount(lastSeq),
    formatCount(compactions),
  ]);
  const { lastSeq: heard } = state.overheard;
  return card(
    "This chat's sessions",
    [table(["Session", "Started", "Entries", "Compactions"], cells, "numbers"), pager],
    heard > 0 && html`<a href="${chatLink(page, chat.id, OVERHEARD)}">${counted(heard, "overheard message")}</a>`,
  );
}

export async function overviewPage(page: SessionPage): Promise<Html> {
  const { chat, session, ledger, timelines } = page;
  const size = numberIn(page, "count") || CHARTED_ENTRIES;
  const { from, to, pager } = paginateRange(page, { last: session.lastSeq, size, opensAt: "end" });
  const [events, view, spent] = await Promise.all([
    timelines.between(page, from, to),
    viewOf(page),
    ledger.session(chat.id, session.number),
  ]);
  const { trimmed, cleared } = prunedCounts(view);
  const range =
    pager &&
    html`<div class="range"><span class="note">Entries</span>${pager}
    <a href="${sessionLink(page, `?count=${session.lastSeq}`)}">Whole session</a></div>`;
  return sessionLayout(page, "Overview", [
    figures([
      [
        isCurrent(page) ? "Context now" : "Context at the end",
        formatCount(session.lastSeq && contextTokens(view)),
        trimmed + cleared ? `tokens, with ${counted(trimmed + cleared, "result")} pruned` : "tokens",
      ],
      ["Compactions", formatCount(session.compactions), `over ${counted(session.lastSeq, "entry", "entries")}`],
      ["Cache hits", cacheHits(spent), "of this session's prompt tokens"],
      [
        "Session cost",
        formatCost(spent),
        html`${counted(spent.calls, "call")}. <a href="${costsLink(page, chat.id)}">The chat's costs</a>`,
      ],
    ]),
    card("Context over time", chart(page, events), range),
    session.lastSeq > 0 && html`<div class="split">${editsCard(page, events)}${breakdownCard(view)}</div>`,
    sessionsCard(page),
  ]);
}

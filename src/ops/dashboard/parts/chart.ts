// Widths are in percent and heights in pixels, so the chart fits any screen while its text keeps its size.

import { html } from "hono/html";
import { counted, formatCount, percent } from "../../../../common/format.js";
import { formatDollars } from "../../../usage/format.js";
import { badge, type Content, dateOf, empty, fold, type Html, type Tone, table } from "./elements.js";
import { describeEdit } from "./entries.js";
import { editLink, entryLink, type SessionPage, sessionLink } from "./page.js";
import type { CallEvent, EditEvent, TimelineEvent } from "./timeline.js";

type Band = { titleAt: number; top: number; bottom: number };

const CONTEXT: Band = { titleAt: 14, top: 62, bottom: 262 };
const COST: Band = { titleAt: 292, top: 308, bottom: 368 };
const HEIGHT = 394;
/** The chart is laid out for at least this many columns, so that a few calls do not become very wide bars. */
const MIN_SLOTS = 24;
const TIME_LABELS = 6;
/** With more edits than this, their vertical lines are left out, since they would hide the columns. */
const MAX_RULES = 30;

const MARKS: { tone: Tone; label: string; y: number; path: string }[] = [
  { tone: "compaction", label: "Compaction", y: 32, path: "M0-6 6 0 0 6-6 0Z" },
  { tone: "prune", label: "Prune", y: 47, path: "M-6-5H6L0 5Z" },
  { tone: "plain", label: "Other edit", y: 58, path: "M-3-3H3V3H-3Z" },
];
const FILLS = {
  read: "Read from the cache",
  written: "Written to the cache",
  fresh: "Not cached",
  estimate: "Estimated",
  cost: "Cost",
};

const short = new Intl.NumberFormat("en-US", { notation: "compact" });
const money = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 5 });
const toPercent = (share: number): string => `${(share * 100).toFixed(2)}%`;

function axis({ titleAt, top, bottom }: Band, title: string, ticks: number[], format: (value: number) => string) {
  const y = (value: number): number => Number((bottom - ((bottom - top) * value) / (ticks.at(-1) || 1)).toFixed(1));
  const lines = ticks.map(
    (tick) => html`<line class="grid" x2="100%" y1="${y(tick)}" y2="${y(tick)}"/>
      <text x="-8" y="${y(tick) + 4}" text-anchor="end">${format(tick)}</text>`,
  );
  return { y, drawn: [html`<text class="title" x="-52" y="${titleAt}">${title}</text>`, lines] };
}

/** A column's time, size, cache hits and cost. The last two may be empty. */
function figuresOf(page: SessionPage, { first, calls, tokens, read, billed, dollars }: Column): string[] {
  const [time, size] = [dateOf(page, first.at), `${formatCount(tokens)} tokens`];
  if (first.isEstimate) return [time, `about ${size}`, "", ""];
  return [
    time,
    calls > 1 ? `${counted(calls, "call")}, up to ${size}` : size,
    `${percent(read / (billed || 1))} from the cache`,
    first.dollars === undefined && !dollars ? "" : formatDollars(dollars),
  ];
}

const columnLink = (page: SessionPage, { first, last, calls }: Column): string =>
  calls > 1 ? sessionLink(page, `?from=${first.seq}&count=${last.seq - first.seq + 1}`) : entryLink(page, first.seq);

/** The same as the chart, for a keyboard, a screen reader or a finger. */
function asTable(page: SessionPage, columns: Column[], edits: EditEvent[][]): Html {
  const rows = edits.flatMap((before, index): Content[][] => {
    const editRows = before.map((edit) => {
      const { label, tone, detail } = describeEdit(edit);
      return [
        html`<a href="${editLink(page, edit)}">${dateOf(page, edit.at)}</a>`,
        [badge(label, tone), ` ${detail}`],
        "",
        "",
      ];
    });
    const column = columns[index];
    if (!column) return editRows;
    const [time, ...rest] = figuresOf(page, column);
    return [...editRows, [html`<a href="${columnLink(page, column)}">${time}</a>`, ...rest]];
  });
  return fold("The chart as a table", table(["When", "Context", "Cache hits", "Cost"], rows, "numbers"));
}

function marks(page: SessionPage, edits: EditEvent[][], slots: number): Content {
  return MARKS.map(({ tone, y, path }) => {
    const groups = edits.flatMap((all, index) => {
      const own = all.filter((edit) => describeEdit(edit).tone === tone);
      const edit = own.at(-1);
      return edit ? { x: toPercent(index / slots), edit, others: own.length - 1 } : [];
    });
    const hasRules = tone !== "plain" && groups.length <= MAX_RULES;
    return groups.map(({ x, edit, others }) => {
      const { label, detail } = describeEdit(edit);
      const title = `${label}: ${detail}${others ? `, and ${formatCount(others)} more` : ""}`;
      return html`<a class="mark ${tone}" href="${editLink(page, edit)}"><title>${title}</title>
        ${hasRules && html`<line x1="${x}" x2="${x}" y1="${y}" y2="${COST.bottom}"/>`}
        <svg x="${x}" y="${y}"><path d="${path}"/></svg></a>`;
    });
  });
}

function timeLabels(page: SessionPage, columns: Column[], slots: number): Content {
  return Array.from({ length: TIME_LABELS }, (_, label) => {
    const index = Math.round((label * slots) / TIME_LABELS);
    const [column, x] = [columns[index], toPercent(index / slots)];
    return (
      column &&
      html`<g class="${label % 3 ? "minor" : ""}"><line class="tick" x1="${x}" x2="${x}" y1="${COST.bottom}" y2="${COST.bottom + 20}"/>
      <text x="${x}" dx="5" y="${COST.bottom + 18}">${dateOf(page, column.first.at)}</text></g>`
    );
  });
}

const legendItem = (style: string, shape: Html, label: string): Html =>
  html`<li><svg class="${style}" viewBox="-6 -6 12 12" width="12" height="12" aria-hidden="true">${shape}</svg>${label}</li>`;

const LEGEND = html`<ul class="legend">
  ${Object.entries(FILLS).map(([fill, label]) => legendItem(fill, html`<rect x="-6" y="-6" width="12" height="12" rx="2"/>`, label))}
  ${MARKS.map(({ tone, path, label }) => legendItem(`mark ${tone}`, html`<path d="${path}"/>`, label))}</ul>`;

export function chart(page: SessionPage, events: readonly TimelineEvent[]): Html {
  const { columns, edits } = columnsOf(withEstimates(events));
  if (!columns.length) return empty("No model call is recorded here yet.");
  const slots = Math.max(MIN_SLOTS, columns.length);
  const callsEach = columns[0]?.calls ?? 1;
  const highestCost = Math.max(...columns.map(({ dollars }) => dollars));
  const sizeTicks = ticksTo(Math.max(10, ...columns.map(({ tokens }) => tokens)), 5);
  const size = axis(CONTEXT, "Context, in tokens", sizeTicks, short.format);
  const cost = highestCost
    ? axis(COST, "Cost, in US dollars", ticksTo(highestCost, 2), money.format)
    : axis(COST, "No cost is recorded for these calls", [0], money.format);

  const bars = columns.map((column, index) => {
    const { first, tokens, read, written, billed, dollars } = column;
    const position = html`x="${toPercent((index + 0.08) / slots)}" width="${toPercent(0.84 / slots)}"`;
    const bar = (fill: keyof typeof FILLS, top: number, bottom: number): Content =>
      top < bottom && html`<rect class="${fill}" ${position} y="${top}" height="${(bottom - top).toFixed(1)}"/>`;
    const upTo = (part: number): number => size.y((tokens * part) / (billed || 1));
    return html`<a class="column" href="${columnLink(page, column)}" tabindex="-1">
      <title>${figuresOf(page, column).filter(Boolean).join("\n")}</title>
      <rect class="hover" ${position} y="${CONTEXT.top}" height="${COST.bottom - CONTEXT.top}"/>
      ${bar("read", upTo(read), CONTEXT.bottom)}${bar("written", upTo(read + written), upTo(read))}
      ${bar(first.isEstimate ? "estimate" : "fresh", size.y(tokens), upTo(read + written))}${bar("cost", cost.y(dollars), COST.bottom)}</a>`;
  });

  const each =
    callsEach > 1
      ? `Each column is ${counted(callsEach, "call")}: their largest context and total cost.`
      : "One column for each.";
  return html`<figure>${LEGEND}
    <div class="chart"><svg width="100%" height="${HEIGHT}" role="group" aria-label="Context size and cost over time">
      ${size.drawn}${cost.drawn}${bars}${marks(page, edits, slots)}${timeLabels(page, columns, slots)}</svg></div>
    <figcaption>The model's calls, in order of time. ${each}</figcaption></figure>${asTable(page, columns, edits)}`;
}

export const MAX_COLUMNS = 120;
/** A call shows the size before a compaction if it had this share of it. */
const SHOWS_SIZE_SHARE = 0.8;

/** Adds a compaction's own sizes where no call shows them, as for an imported history or before the next message. */
function withEstimates(events: readonly TimelineEvent[]): readonly TimelineEvent[] {
  let shown = 0;
  const lastCall = events.findLastIndex(({ kind }) => kind === "call");
  const all = events.flatMap((event, index): TimelineEvent[] => {
    if (event.kind === "call") shown = event.tokens;
    if (event.kind !== "compaction") return [event];
    const { seq, at, tokensBefore, tokensAfter } = event;
    const estimate = (tokens: number): CallEvent[] => [
      {
        kind: "call",
        seq,
        at,
        tokens,
        billed: 0,
        read: 0,
        written: 0,
        dollars: undefined,
        cleared: 0,
        isEstimate: true,
      },
    ];
    const before = shown < tokensBefore * SHOWS_SIZE_SHARE ? estimate(tokensBefore) : [];
    shown = tokensAfter;
    return [...before, event, ...(index > lastCall ? estimate(tokensAfter) : [])];
  });
  // A column that stands for several calls must not count an estimate among them.
  return all.filter(({ kind }) => kind === "call").length > MAX_COLUMNS ? events : all;
}

type Column = Pick<CallEvent, "billed" | "read" | "written"> & {
  first: CallEvent;
  last: CallEvent;
  calls: number;
  /** The largest context among them. */
  tokens: number;
  dollars: number;
};

/**
 * `edits[n]` are drawn between columns n - 1 and n. An edit among a column's calls is drawn after that column, because
 * the column shows the largest context, which is the one before the edit.
 */
export function columnsOf(events: readonly TimelineEvent[]): { columns: Column[]; edits: EditEvent[][] } {
  const callsEach = Math.ceil(events.filter(({ kind }) => kind === "call").length / MAX_COLUMNS);
  const columns: Column[] = [];
  const edits: EditEvent[][] = [[]];
  let calls = 0;
  for (const event of events) {
    if (event.kind !== "call") {
      edits.at(-1)?.push(event);
      continue;
    }
    const index = Math.floor(calls++ / callsEach);
    edits[index + 1] ??= [];
    columns[index] ??= { first: event, last: event, calls: 0, tokens: 0, billed: 0, read: 0, written: 0, dollars: 0 };
    const column = columns[index];
    column.last = event;
    column.calls++;
    column.tokens = Math.max(column.tokens, event.tokens);
    column.billed += event.billed;
    column.read += event.read;
    column.written += event.written;
    column.dollars += event.dollars ?? 0;
  }
  return { columns, edits };
}

/** Axis ticks: round values from 0 to at least `largest`, in at most `steps` steps. */
export function ticksTo(largest: number, steps: number): number[] {
  const power = 10 ** Math.floor(Math.log10(largest / steps));
  const step = power * ([1, 2, 5].find((each) => each * power * steps >= largest) ?? 10);
  return Array.from({ length: Math.ceil(largest / step) + 1 }, (_, index) => index * step);
}

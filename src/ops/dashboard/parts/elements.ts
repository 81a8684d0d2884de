// Small HTML elements. `html` escapes every value that is not itself the result of `html`.

import { html } from "hono/html";
import { localTime } from "../../../../common/dates.js";
import { counted } from "../../../../common/format.js";
import { clip, head, oneLine } from "../../../../common/text.js";
import { hitShareOf } from "../../../usage/format.js";
import type { Totals } from "../../../usage/totals.js";
import type { Page } from "./page.js";

export type Html = ReturnType<typeof html>;
export type Content = Html | string | false | undefined | Content[];
export type Tone = "plain" | "good" | "warn" | "bad" | "compaction" | "prune";

const PREVIEW_CHARS = 140;
const LINES_PER_CHAR = 1 / 60;

/** `2027-01-02 09:30`. */
export const dateOf = ({ timeZone }: Page, at: number): string => localTime(at, timeZone).slice(4);

export const timestamp = (page: Page, at: number): Html => html`<time>${dateOf(page, at)}</time>`;

/** Keeps a right-to-left name from reordering what stands around it. */
export const name = (text: string): Html => html`<bdi>${text}</bdi>`;

export const badge = (label: string, tone: Tone = "plain"): Html => html`<span class="badge ${tone}">${label}</span>`;

export const empty = (message: string): Html => html`<p class="empty">${message}</p>`;

export const card = (title: Content, body: Content, aside?: Content): Html =>
  html`<section class="card"><header><h2>${title}</h2>${aside}</header>${body}</section>`;

export const fold = (label: Content, body: Content): Html =>
  html`<details><summary>${label}</summary>${body}</details>`;

/** Untrusted text. It is collapsed to a preview if it is longer than `chars`, or has too many lines for that size. */
export function text(value: string, { style = "prose", chars = 1500 } = {}): Content {
  if (!value) return undefined;
  const whole = html`<div class="text ${style}" dir="auto">${value}</div>`;
  if (value.length <= chars && value.split("\n").length <= 3 + chars * LINES_PER_CHAR) return whole;
  const start = clip(oneLine(head(value, chars)), PREVIEW_CHARS);
  const preview = html`<span class="preview ${style}" dir="auto">${start}</span>`;
  return fold([counted(value.length, "character"), preview], whole);
}

export const code = (value: string): Content => text(value, { style: "code", chars: 400 });

export const wholeText = (value: string): Content => text(value, { chars: Number.POSITIVE_INFINITY });

export const foldedCode = (label: string, value: string): Html =>
  fold(label, html`<div class="text code">${value}</div>`);

export const cacheHits = (totals: Totals): string => (totals.calls ? hitShareOf(totals) : "–");

export const figures = (all: [label: string, value: string, note: Content][]): Html =>
  html`<dl class="figures">${all.map(
    ([label, value, note]) => html`<div><dt>${label}</dt><dd>${value}</dd><dd class="note">${note}</dd></div>`,
  )}</dl>`;

/** On a narrow screen each row is a block, and each cell shows its heading. */
export const table = (headings: string[], rows: Content[][], style = ""): Html =>
  html`<table class="${style}"><thead><tr>${headings.map((heading) => html`<th>${heading}</th>`)}</tr></thead><tbody>${rows.map(
    (cells) =>
      html`<tr>${cells.map((cell, column) => html`<td data-label="${headings[column]}"><div>${cell}</div></td>`)}</tr>`,
  )}</tbody></table>`;

export const searchForm = (label: string, parameter: string, value: string, action?: string): Html =>
  html`<form role="search" ${action && html`action="${action}"`}><input type="search" name="${parameter}" value="${value}" placeholder="${label}" aria-label="${label}" dir="auto"><button>Find</button></form>`;

/** A bar that shows a share from 0 to 1. */
export const shareBar = (share: number): Html =>
  html`<svg class="share" height="8" aria-hidden="true"><rect class="hover" width="100%" height="8" rx="4"/><rect class="read" width="${(share * 100).toFixed(1)}%" height="8" rx="4"/></svg>`;

import { html } from "hono/html";
import { HTTPException } from "hono/http-exception";
import { formatCount } from "../../../../common/format.js";
import type { Page } from "../data/page.js";
import type { Content } from "./elements.js";

/** Items `from` to `to`, counted from 1 and both included, and the links to the others. */
type PageRange = { from: number; to: number; pager: Content };

type PagingOptions = { last: number; size: number; first?: number; opensAt?: "start" | "end"; parameter?: string };

export function numberIn({ query }: Pick<Page, "query">, parameter: string): number | undefined {
  const given = query.get(parameter)?.trim();
  if (!given) return undefined;
  if (/^\d{1,15}$/.test(given)) return Number(given);
  throw new HTTPException(400, { message: `“${parameter}” must be a whole number.` });
}

export function paginateRange(
  page: Page,
  { first = 1, last, size, opensAt = "start", parameter = "from" }: PagingOptions,
): PageRange {
  const lastStart = Math.max(first, last - size + 1);
  const asked = numberIn(page, parameter) ?? (opensAt === "end" ? lastStart : first);
  const from = Math.max(first, asked > last ? lastStart : asked);
  const to = Math.min(last, from + size - 1);
  if (from === first && to === last) return { from, to, pager: undefined };

  function step(label: string, start: number, isPossible: boolean): Content {
    if (!isPossible) return html`<span class="off">${label}</span>`;
    return html`<a href="?${new URLSearchParams({ ...Object.fromEntries(page.query), [parameter]: `${start}` })}">${label}</a>`;
  }
  const pager = html`<nav class="pager" aria-label="Pages">
    ${step("First", first, from > first)}${step("Previous", Math.max(first, from - size), from > first)}
    <span class="place">${formatCount(from)}–${formatCount(to)}${first === 1 && ` of ${formatCount(last)}`}</span>
    ${step("Next", to + 1, to < last)}${step("Last", lastStart, to < last)}
  </nav>`;
  return { from, to, pager };
}

export function paginate<Row>(
  page: Page,
  all: Row[],
  paging: Omit<PagingOptions, "last">,
): PageRange & { rows: Row[] } {
  const range = paginateRange(page, { ...paging, last: all.length });
  return { ...range, rows: all.slice(range.from - 1, range.to) };
}

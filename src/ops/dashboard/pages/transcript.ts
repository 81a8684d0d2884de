// The pages that list messages: each stored entry beside what the model now sees of it, and the prompt as a whole.

import { html } from "hono/html";
import { counted, formatCount } from "../../../../common/format.js";
import type { Entry, Replacement } from "../../../context/entries.js";
import { toPrompt, toResult } from "../../../context/prompt.js";
import { calibration, contextTokens } from "../../../context/size.js";
import { clearedByServer, type Item, type SummaryItem, type View } from "../../../context/view.js";
import { badge, type Content, code, empty, type Html, wholeText } from "../parts/elements.js";
import { blocks, entryLinks, message, original, PAGE_ENTRIES, prefixParts, sideBySide } from "../parts/entries.js";
import { paginate, paginateRange, sessionLayout } from "../parts/layout.js";
import { alterationOf, clearedResults, viewOf } from "../parts/model-view.js";
import {
  entryLink,
  isCurrent,
  notFound,
  readEntries,
  type SessionPage,
  sessionLink,
  summaryLink,
} from "../parts/page.js";

const ALTERED: Record<Replacement["how"], string> = {
  trimmed: "trimmed",
  cleared: "cleared",
  media: "images removed",
  forgotten: "partly forgotten",
};

const entriesPage = (page: SessionPage) =>
  paginateRange(page, { last: page.session.lastSeq, size: PAGE_ENTRIES, opensAt: "end" });

function changeIn(item: Item | SummaryItem): string | undefined {
  const how = alterationOf(item);
  if (how) return ALTERED[how];
  return item.kind === "assistant" && item.content.length < item.entry.content.length ? "thinking dropped" : undefined;
}

const sizeOf = (view: View, { tokens }: Item | SummaryItem): string =>
  `about ${formatCount(tokens * calibration(view))} tokens`;

/** What the provider had cleared for a call. That can be told only of calls since the last compaction. */
function clearedFor(page: SessionPage, view: View, { entry }: Item): Content {
  const count = entry.kind === "assistant" && entry.seq > (view.summary?.seq ?? 0) && entry.call?.cleared?.toolUses;
  return count ? entryLinks(page, "For this call the provider cleared", clearedResults(page, view, count)) : undefined;
}

function row(page: SessionPage, view: View, entry: Entry, stored: Html): Html {
  const item = view.items.find(({ seq }) => seq === entry.seq);
  if (!item) {
    const isPrefix = "seq" in view.prefix && view.prefix.seq === entry.seq;
    const note = isPrefix
      ? html`In use: it opens <a href="${sessionLink(page, "/prompt")}">the prompt</a>.`
      : entry.seq === view.summary?.seq
        ? "In use: its summary stands before the kept turns."
        : "Not sent to the model.";
    return sideBySide(stored, html`<p class="note absent">${note}</p>`, "same");
  }
  if (item.kind === "result" && clearedResults(page, view, clearedByServer(view).toolUses).includes(item.seq))
    return sideBySide(stored, message("seen", badge("cleared by the provider", "prune"), undefined), "changed");
  const change = changeIn(item);
  const body =
    item.kind === "assistant"
      ? blocks(page, item.content)
      : item.kind === "result"
        ? blocks(page, toResult(item).parts, code)
        : blocks(page, item.parts);
  const seen = message("seen", change ? badge(change, "prune") : "Unchanged", body, sizeOf(view, item));
  return sideBySide([stored, clearedFor(page, view, item)], seen, change ? "changed" : "same");
}

function replacementOf(page: SessionPage, view: View): Content {
  const { summary } = view;
  const { activeFrom } = page.session;
  const kept = html`<a href="${entryLink(page, activeFrom)}">#${activeFrom}</a>`;
  if (!summary) return html`<p class="note absent">Nothing before ${kept} is sent to the model.</p>`;
  const about = html`<p class="note">All before ${kept} is replaced by <a href="${summaryLink(page, summary.seq)}">this summary</a>.</p>`;
  const body = blocks(page, summary.parts, wholeText);
  return message("summary", badge("summarised", "compaction"), [about, body], sizeOf(view, summary));
}

export async function transcriptPage(page: SessionPage): Promise<Html> {
  const { activeFrom, lastSeq } = page.session;
  if (!lastSeq) return sessionLayout(page, "Transcript", empty("Nothing has been said in this session yet."));
  const { from, to, pager } = entriesPage(page);
  const [entries, view] = await Promise.all([readEntries(page, from, to), viewOf(page)]);
  const hasCompaction = entries.some(({ kind }) => kind === "compaction");
  const undone = hasCompaction ? await page.timelines.undone(page, from) : new Set();
  const stored = (entry: Entry): Html => original(page, entry, undone.has(entry.seq));
  const compacted = entries.filter(({ seq }) => seq < activeFrom).map(stored);
  const byProvider = clearedByServer(view).toolUses;
  const jump = html`<form><input type="number" name="from" min="1" max="${lastSeq}" placeholder="Entry" aria-label="Go to entry" required><button>Go</button></form>`;
  const seen = isCurrent(page) ? "What the model sees now" : "What the model would see on /resume";
  return sessionLayout(page, "Transcript", [
    pager && html`<div class="range">${pager}${jump}</div>`,
    byProvider > 0 &&
      html`<p class="note">The provider also clears the oldest ${counted(byProvider, "tool result")} on its side.</p>`,
    sideBySide(html`<h2>The original</h2>`, html`<h2>${seen}</h2>`, "titles"),
    compacted.length > 0 && sideBySide(compacted, replacementOf(page, view), "replaced"),
    entries.slice(compacted.length).map((entry) => row(page, view, entry, stored(entry))),
    pager,
  ]);
}

export async function overheardPage(page: SessionPage): Promise<Html> {
  const { from, to, pager } = entriesPage(page);
  const entries = (await readEntries(page, from, to)).map((entry) => original(page, entry));
  const about = html`<p class="note">Talk that did not address besom. The newest joins the next turn, and all of it is there for recall.</p>`;
  const body = entries.length ? [about, pager, entries, pager] : empty("Nothing was overheard.");
  return sessionLayout(page, undefined, body);
}

/** The next request, in the order in which the model reads it. */
export async function promptPage(page: SessionPage): Promise<Html> {
  const view = await viewOf(page);
  const { messages } = toPrompt(view);
  if (!messages.length) return sessionLayout(page, "Prompt", empty("The model has been sent nothing in this session."));
  const { rows, from, pager } = paginate(page, messages, { size: PAGE_ENTRIES });
  const size = `${counted(messages.length, "message")} and about ${counted(contextTokens(view), "token")}`;
  return sessionLayout(page, "Prompt", [
    html`<p class="note">What the next request starts with, in the order in which the model reads it: ${size}.</p>`,
    !isCurrent(page) && html`<p class="note">On /resume, the system prompt, tools and notes are made anew.</p>`,
    pager,
    from === 1 && message("of-prefix", "system", prefixParts(view.prefix)),
    rows.map(({ role, content }, index) => message(`of-${role}`, role, blocks(page, content), `${from + index}`)),
    pager,
  ]);
}

/** The entries of a delegated task, which are stored only while it runs. */
export async function taskPage(chat: SessionPage, job: number): Promise<Html> {
  const entries = await chat.monitor.taskEntries(chat.chat.id, job);
  if (!entries.length)
    notFound("That task is not running. The answer of one that has ended is in its chat's transcript.");
  const page: SessionPage = { ...chat, isTask: true };
  const { rows, pager } = paginate(page, entries, { size: PAGE_ENTRIES, opensAt: "end" });
  const about = html`<p class="note">Delegated task ${job}, in a context of its own. Only its answer joins the chat.</p>`;
  return sessionLayout(page, undefined, [about, pager, rows.map((entry) => original(page, entry)), pager]);
}

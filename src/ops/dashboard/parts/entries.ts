// Renders transcript entries, their content blocks, and the edits to the context.

import { html } from "hono/html";
import { counted, formatCount, percent } from "../../../../common/format.js";
import type { Aside, CallRecord, CompactionReason, Entry, PromptPrefix } from "../../../context/entries.js";
import { withoutTags } from "../../../context/frames.js";
import { type AssistantBlock, type Part, type ToolResult, textOf } from "../../../context/messages.js";
import { promptSize } from "../../../context/request.js";
import { retractedBy } from "../../../context/retracted.js";
import { formatDollars } from "../../../usage/format.js";
import { badge, type Content, code, foldedCode, type Html, name, type Tone, text, timestamp } from "./elements.js";
import { isPicture } from "./media.js";
import { mediaLink, type SessionPage, summaryLink } from "./page.js";
import type { CompactionEvent, EditEvent, ProjectionEvent } from "./timeline.js";

export const PAGE_ENTRIES = 50;

const ASIDES: Record<Aside["topic"], string> = {
  recall: "Recalled",
  overheard: "Overheard",
  pin: "Pinned",
  notice: "Notice",
  timing: "Notice",
  stopped: "Stopped",
  job: "The end of a job",
  lost: "Lost",
};

type Block = Part | AssistantBlock | ToolResult;

const picture = (href: string, size?: Html): Html =>
  html`<a class="picture" href="${href}"><img src="${href}" alt="An attached image" loading="lazy" ${size}></a>`;

type ShowText = (value: string) => Content;

function renderBlock(page: SessionPage, block: Block, showText: ShowText): Content {
  switch (block.type) {
    case "text":
      return showText(block.text);
    case "image":
      return picture(mediaLink(page, block.file), html`width="${block.width}" height="${block.height}"`);
    case "document":
      return html`<p><a href="${mediaLink(page, block.file)}" download="${block.name}">${name(block.name)}</a>, ${counted(block.pages, "page")}</p>`;
    case "call":
      return html`<div class="call"><b>${block.name}</b>${code(JSON.stringify(block.input))}</div>`;
    case "result":
      return html`<div class="call"><b>${block.isError ? "error" : "result"}</b><div>${blocks(page, block.parts, code)}</div></div>`;
    case "thinking":
    case "native": {
      const label = block.type === "thinking" ? "Thinking" : "The provider's own tool";
      return foldedCode(label, JSON.stringify(block.native.data, null, 2));
    }
  }
}

export const blocks = (page: SessionPage, all: readonly Block[], showText: ShowText = text): Content =>
  all.map((block) => renderBlock(page, block, showText));

export const prefixParts = ({ system, tools }: PromptPrefix): Content => [
  foldedCode("System prompt", system),
  foldedCode(counted(tools.length, "tool"), JSON.stringify(tools, null, 2)),
];

function callNote({ model, usage, dollars }: CallRecord): Html {
  const size = promptSize(usage);
  const facts = [
    model,
    `${formatCount(size)} in, ${percent(usage.cacheRead / (size || 1))} cached`,
    `${formatCount(usage.output)} out`,
    ...(dollars === undefined ? [] : [formatDollars(dollars)]),
  ];
  return html`<p class="note">${facts.join(" · ")}</p>`;
}

/** Links to the original files that were attached or sent. */
const fileLinks = (page: SessionPage, files: readonly string[] = []): Content =>
  files.map((file) => html`<p class="note">File: <a href="${mediaLink(page, file)}">${name(file)}</a></p>`);

function partsOf(page: SessionPage, entry: Entry): [heading: Content, body: Content] {
  switch (entry.kind) {
    case "user": {
      const sent = textOf(entry.parts);
      const hasMore = sent && withoutTags(sent) !== entry.text.trim();
      const media = entry.parts.filter(({ type }) => type !== "text");
      const more = hasMore && foldedCode("With its quotes and attachments", sent);
      return [
        [name(entry.sender.name), badge(entry.sender.role)],
        [text(entry.text), blocks(page, media), more, fileLinks(page, entry.files)],
      ];
    }
    case "assistant":
      return ["besom", [blocks(page, entry.content), entry.call && callNote(entry.call)]];
    case "result": {
      const { tool, isError, parts, wholeFile } = entry;
      const sent = entry.files?.filter(isPicture).map((file) => picture(mediaLink(page, file)));
      const whole = wholeFile && html`<p><a href="${mediaLink(page, wholeFile)}">The whole output</a></p>`;
      return [
        [`Result of ${tool}`, isError && badge("error", "bad")],
        [blocks(page, parts, code), whole, sent, fileLinks(page, entry.files)],
      ];
    }
    case "aside":
      return [ASIDES[entry.topic], text(withoutTags(entry.text), { chars: 400 })];
    case "prefix":
      return ["Set-up", [prefixParts(entry), code(entry.notes), code(entry.pins)]];
    case "compaction": {
      const link = html`<a href="${summaryLink(page, entry.seq)}">Its summary</a>`;
      return [badge("Compaction", "compaction"), html`<p>${describeCompaction(entry)}. ${link}</p>`];
    }
    case "projection":
    case "retraction":
    case "undo": {
      const { label, tone, detail } = describeEdit(
        entry.kind === "projection" ? { ...entry, count: entry.replacements.length } : entry,
      );
      return [badge(label, tone), html`<p>${detail}</p>`];
    }
  }
}

export const message = (style: string, heading: Content, body: Content, aside?: Content): Html =>
  html`<article class="message ${style}"><header><h3>${heading}</h3><span class="note">${aside}</span></header>${body}</article>`;

/** An entry as it was stored. */
export function original(page: SessionPage, entry: Entry): Html {
  const [title, body] = partsOf(page, entry);
  const takenBackBy = retractedBy(page.session.retracted, entry);
  const heading = [title, takenBackBy && badge(`taken back by /${takenBackBy}`, "prune")];
  const position = html`${timestamp(page, entry.at)} · #${entry.seq}`;
  return html`<div class="entry" id="e${entry.seq}">${message(`of-${entry.kind}`, heading, body, position)}</div>`;
}

export const sideBySide = (left: Content, right: Content, style: string): Html =>
  html`<div class="pair ${style}"><div>${left}</div><div>${right}</div></div>`;

const REASONS: Record<CompactionReason, string> = {
  manual: "on request",
  limit: "near the limit",
  overflow: "the request did not fit",
  bytes: "over the byte limit",
  economy: "to save money",
  digest: "on request, without a summary",
};

const PROJECTIONS: Record<ProjectionEvent["reason"], [label: string, what: (count: number) => string]> = {
  prune: ["Prune", (count) => `${counted(count, "tool result")} shortened`],
  provider: ["Prune", (count) => `${counted(count, "tool result")} cleared by the provider`],
  images: ["Image clean-up", (count) => `old images taken out of ${counted(count, "message")}`],
  repair: [
    "Repair",
    (count) => (count ? `refused media taken out of ${counted(count, "message")}` : "thinking dropped"),
  ],
  forget: ["Forgetting", (count) => `struck from ${counted(count, "message")}`],
};

export const describeCompaction = ({ tokensBefore, tokensAfter, reason }: Omit<CompactionEvent, "excerpt">): string =>
  `${formatCount(tokensBefore)} → ${formatCount(tokensAfter)} tokens, ${REASONS[reason]}`;

export function describeEdit(edit: EditEvent): { label: string; tone: Tone; detail: string } {
  if (edit.kind === "compaction") return { label: "Compaction", tone: "compaction", detail: describeCompaction(edit) };
  if (edit.kind === "undo") {
    return { label: "Undo", tone: "plain", detail: `compaction #${edit.compaction} taken back` };
  }
  if (edit.kind === "retraction") {
    const what = edit.reason === "undo" ? "the exchange" : "the answer to the messages";
    return { label: `/${edit.reason}`, tone: "plain", detail: `${what} from #${edit.from} on taken back` };
  }
  const [label, what] = PROJECTIONS[edit.reason];
  return { label, tone: label === "Prune" ? "prune" : "plain", detail: what(edit.count) };
}

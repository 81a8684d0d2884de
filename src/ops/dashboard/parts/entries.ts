// Renders transcript entries, their content blocks, and the edits to the context.

import { extname } from "node:path";
import { html } from "hono/html";
import { counted, formatCount, percent } from "../../../../common/format.js";
import type {
  Aside,
  CallRecord,
  CompactionReason,
  Entry,
  PromptPrefix,
  UserMessage,
} from "../../../context/entries.js";
import { withoutTags } from "../../../context/frames.js";
import { type AssistantBlock, type Part, type ToolResult, textOf } from "../../../context/messages.js";
import { promptSize } from "../../../context/request.js";
import { retractedBy } from "../../../context/retracted.js";
import { formatDollars } from "../../../usage/format.js";
import {
  badge,
  type Content,
  code,
  fold,
  foldedCode,
  type Html,
  name,
  type Tone,
  text,
  timestamp,
} from "./elements.js";
import { markCauses } from "./layout.js";
import { deliveryMark } from "./marks.js";
import { isPicture } from "./media.js";
import { entryLink, mediaLink, type SessionPage, summaryLink } from "./page.js";
import type { CompactionEvent, EditEvent, ProjectionEvent } from "./timeline.js";

export const PAGE_ENTRIES = 50;
const UNFOLDED_LINKS = 40;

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

/** Links to the original files that were attached or sent. An older besom did not record their names. */
function fileLinks(page: SessionPage, { files = [], fileNames }: Pick<UserMessage, "files" | "fileNames">): Content {
  return files.map((file, index) => {
    const given = fileNames?.[index] || `file-${index + 1}${extname(file)}`;
    return html`<p class="note">File: <a href="${mediaLink(page, file)}" download="${given}">${name(given)}</a></p>`;
  });
}

const wholeOutput = (page: SessionPage, file: string | undefined): Content =>
  file && html`<p><a href="${mediaLink(page, file)}">The whole output</a></p>`;

export function entryLinks(page: SessionPage, label: string, seqs: readonly number[] = []): Content {
  const links = seqs.toSorted((a, b) => a - b).map((seq) => html` <a href="${entryLink(page, seq)}">#${seq}</a>`);
  if (links.length > UNFOLDED_LINKS) return fold(`${label} ${counted(links.length, "entry", "entries")}`, links);
  return links.length > 0 && html`<p class="note">${label}${links}</p>`;
}

function partsOf(page: SessionPage, entry: Entry): [heading: Content, body: Content] {
  switch (entry.kind) {
    case "user": {
      const sent = textOf(entry.parts);
      const hasMore = sent && withoutTags(sent) !== entry.text.trim();
      const media = entry.parts.filter(({ type }) => type !== "text");
      const more = hasMore && foldedCode("With its quotes and attachments", sent);
      return [
        [name(entry.sender.name), badge(entry.sender.role)],
        [text(entry.text), blocks(page, media), more, fileLinks(page, entry)],
      ];
    }
    case "assistant":
      return ["besom", [blocks(page, entry.content), entry.call && callNote(entry.call)]];
    case "result": {
      const { tool, isError, parts, wholeFile } = entry;
      const sent = entry.files?.filter(isPicture).map((file) => picture(mediaLink(page, file)));
      return [
        [`Result of ${tool}`, isError && badge("error", "bad")],
        [blocks(page, parts, code), wholeOutput(page, wholeFile), sent, fileLinks(page, entry)],
      ];
    }
    case "aside":
      return [
        ASIDES[entry.topic],
        [
          text(withoutTags(entry.text), { chars: 400 }),
          wholeOutput(page, entry.wholeFile),
          entryLinks(page, "From", entry.quotes),
        ],
      ];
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
      const changed = entry.kind === "projection" ? entry.replacements.map(({ seq }) => seq) : [];
      return [badge(label, tone), [html`<p>${detail}</p>`, !page.isTask && entryLinks(page, "It changed", changed)]];
    }
  }
}

export const message = (style: string, heading: Content, body: Content, aside?: Content): Html =>
  html`<article class="message ${style}"><header><h3>${heading}</h3><span class="note">${aside}</span></header>${body}</article>`;

export const TAKEN_BACK = badge("taken back", "prune");

/** An entry as it was stored. `isUndone` is for a compaction. */
export function original(page: SessionPage, entry: Entry, isUndone = false): Html {
  const [title, body] = partsOf(page, entry);
  const takenBackBy = !page.isTask && retractedBy(page.session.retracted, entry);
  const failures = page.failedDeliveries
    .filter(({ entry: place }) => !page.isTask && place?.session === page.session.number && place.seq === entry.seq)
    .map(deliveryMark);
  const heading = [
    title,
    isUndone && TAKEN_BACK,
    takenBackBy && badge(`taken back by /${takenBackBy}`, "prune"),
    failures[0] && badge(failures[0].label, failures[0].tone),
  ];
  const position = html`${timestamp(page, entry.at)} · #${entry.seq}`;
  return html`<div class="entry" id="e${entry.seq}">${message(`of-${entry.kind}`, heading, [markCauses(page, failures), body], position)}</div>`;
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

export const describeCompaction = ({ tokensBefore, tokensAfter, reason }: Omit<CompactionEvent, "opening">): string =>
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

// What users and owners are told about usage and budgets.
import { MINUTE_MS, zoneName } from "../../common/dates.js";
import { counted, formatCount, table } from "../../common/format.js";
import { clip, oneLine } from "../../common/text.js";
import type { Sender } from "../../queue/messages.js";
import { promptSize } from "../context/request.js";
import type { Scope } from "./port.js";
import type { Report, Totals } from "./totals.js";

type TitleOf = (chatId: string) => string;
type Row = [label: string, totals: Totals];

/** Rows of each kind that fit a chat message. */
const CHAT_ROWS = 10;
const LABEL_LENGTH = 32;

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const tokensOf = (totals: Totals): string => `${compact.format(promptSize(totals) + totals.output)} tokens`;
export const hitShareOf = (totals: Totals): string => `${Math.floor(totals.cacheHitShare * 100)}%`;
const labelOf = (title: string): string => clip(oneLine(title.replace(/\p{Cc}/gu, " ")), LABEL_LENGTH);

/** The label to show instead of a cost, if none of the calls had a price. */
function withoutDollars({ calls, freeCalls, unpricedCalls }: Totals): "free" | "no price" | undefined {
  if (calls === 0 || freeCalls + unpricedCalls !== calls) return undefined;
  return unpricedCalls ? "no price" : "free";
}

/** To the cent; under a cent, to a hundredth of one. */
export function formatDollars(dollars: number): string {
  if (dollars > 0 && dollars < 0.0001) return "<$0.0001";
  return `$${dollars.toFixed(dollars > 0 && dollars < 0.01 ? 4 : 2)}`;
}

/** `$0.42`; `12K tokens (free)`; or `$0.42 + 3 unpriced calls`. */
export function formatCost(totals: Totals): string {
  const why = withoutDollars(totals);
  if (why) return `${tokensOf(totals)} (${why})`;
  const rest = totals.unpricedCalls ? ` + ${counted(totals.unpricedCalls, "unpriced call")}` : "";
  return formatDollars(totals.dollars) + rest;
}

const periodOf = ({ days }: Report): string => (days === 1 ? "today" : `in the last ${days} days`);

function sectionsOf(report: Report, titleOf: TitleOf): [name: string, rows: Row[]][] {
  return [
    ["day", report.byDay.map((row) => [row.day, row])],
    ["chat", report.byChat.map((row) => [labelOf(titleOf(row.chatId)), row])],
    ["purpose", report.byPurpose.map((row) => [row.purpose, row])],
  ];
}

/** For `/usage`. Send it as plain text, since chat titles are untrusted. */
export function formatUsage(report: Report, titleOf: TitleOf): string {
  const { total } = report;
  if (!total.calls) return `No model calls ${periodOf(report)}.`;
  const line = ([label, totals]: Row): string =>
    `${label}: ${formatCost(totals)}${withoutDollars(totals) ? "" : ` · ${tokensOf(totals)}`}`;
  const sections = sectionsOf(report, titleOf).map(([name, rows]) => {
    const more = rows.length > CHAT_ROWS ? [`…and ${rows.length - CHAT_ROWS} more`] : [];
    return [`By ${name}`, ...rows.slice(0, CHAT_ROWS).map(line), ...more].join("\n");
  });
  const heading = line([`Usage ${periodOf(report)}`, total]);
  const summary = `${heading}\n${counted(total.calls, "call")} · ${hitShareOf(total)} from the cache`;
  return [summary, ...sections].join("\n\n");
}

/** For `besom usage`: every row, in columns. Labels come last, so that wide characters cannot skew them. */
export function formatUsageTable(report: Report, titleOf: TitleOf): string {
  if (!report.total.calls) return `No model calls ${periodOf(report)}.`;
  const cellsOf = ([label, totals]: Row): string[] => [
    withoutDollars(totals) ?? formatCost(totals),
    ...[totals.calls, promptSize(totals), totals.output].map(formatCount),
    hitShareOf(totals),
    label,
  ];
  const sections = sectionsOf(report, titleOf).flatMap(([name, rows]) => [
    ["cost", "calls", "tokens in", "tokens out", "cached", name],
    ...rows.map(cellsOf),
    [],
  ]);
  return table([...sections, cellsOf([`total ${periodOf(report)}`, report.total])], "padStart");
}

const SCOPES: Record<Scope, { budget: string; command: string }> = {
  all: { budget: "Today's budget", command: "/budget <dollars>" },
  guest: { budget: "Your budget for today", command: "/budget guests <dollars>" },
  others: { budget: "Today's budget for all who are not owners", command: "/budget <dollars>, of which they get half" },
};

export function capNotice(scope: Scope, cap: number, liftsInMs: number, timeZone: string): string {
  const { budget, command } = SCOPES[scope];
  const remedy = `An owner can raise it for today with ${command}.`;
  if (cap === 0) return `${budget} is $0, so no paid model is called until that changes. ${remedy}`;
  const minutes = Math.ceil(liftsInMs / MINUTE_MS);
  const wait = minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${budget} (${formatDollars(cap)}) is spent. The cap lifts at midnight (${zoneName(timeZone)}), in ${wait}. ${remedy}`;
}

export function ownerWarning(scope: Scope, spent: number, cap: number, payer: Sender): string {
  const who = {
    all: "besom",
    guest: `${clip(oneLine(payer.name), 40)} (${payer.id})`,
    others: "The use by all who are not owners",
  }[scope];
  const state = spent >= cap ? "Paid calls stop until midnight." : "That is 80% or more.";
  return `${who} has spent ${formatDollars(spent)} of today's budget of ${formatDollars(cap)}. ${state} Raise it for today with ${SCOPES[scope].command}.`;
}

import { html } from "hono/html";
import { counted, formatCount } from "../../../../common/format.js";
import { clip } from "../../../../common/text.js";
import { overheardText } from "../../../attachments/frames.js";
import { type ChatState, expiryOf } from "../../../chat/state.js";
import type { Backlog, LaneItem } from "../../store/monitor.js";
import { badge, type Content, card, empty, type Html, name, table, text, timestamp } from "../parts/elements.js";
import { listLayout, paginate, titleOf } from "../parts/layout.js";
import { chatLink, type Page, waitingLink } from "../parts/page.js";

const PAGE_ROWS = 25;
const SHOWN_ITEMS = { allChats: 3, oneChat: 200 };
const ITEM_CHARS = 300;

const ITEM_LABELS = {
  press: "A press of a button",
  nothing: "The end of a silent turn",
  compact: "A compaction",
  flush: "A memory flush",
  consolidate: "A consolidation of the notes",
  renew: "A renewal of the cache",
  warm: "Warming the local server's cache",
  report: "The outcome of upkeep",
  ended: "The end of a job",
  question: "A delegated task's question",
  questionClosed: "The end of a delegated task's question",
  start: "A delegated task",
  verdict: "The answer to a delegated task's question",
};

function describeItem(item: LaneItem): string {
  if (item.kind === "message") return overheardText(item);
  if (item.kind === "command") return `/${item.name} ${item.argument}`;
  if (item.kind === "file") return `The file ${item.name}`;
  if ("text" in item) return item.text;
  return ITEM_LABELS[item.kind];
}

function compactionOf(page: Page, { compaction, compactionFailures: failed }: ChatState): Content {
  return [
    compaction &&
      html`<p>${compaction.phase.kind === "ready" ? "A summary is ready, and waits for a good moment." : "A summary is being written."}</p>`,
    failed &&
      html`<p>${badge(counted(failed.count, "failure"), "bad")} ${failed.reason} No new try before ${timestamp(page, failed.retryAt)}.</p>`,
  ];
}

export async function waitingPage(page: Page): Promise<Html> {
  const only = page.query.get("chat") || undefined;
  const { states, damaged } = await page.store.survey(only ? [only] : undefined);
  states.sort((a, b) => a.chat.id.localeCompare(b.chat.id));
  const [queued, tasks, jobs, deadLetters] = await Promise.all([
    page.monitor.backlogs(only),
    Promise.all(states.map(({ chat }) => page.tasks.all(chat.id))),
    Promise.all(states.map(({ chat }) => page.jobs.all(chat.id))),
    Promise.all(states.map(({ chat }) => page.monitor.deadLetters(chat.id))),
  ]);
  const all = states.flatMap(({ chat, turn }) => (turn ? [{ ...turn, chatId: chat.id }] : []));
  const turns = all.filter(({ phase }) => phase.kind !== "suspended");
  const approvals = all.flatMap(({ phase, ...turn }) => (phase.kind === "approval" ? [{ ...turn, phase }] : []));
  const suspended = all.flatMap(({ phase, ...turn }) => (phase.kind === "suspended" ? [{ ...turn, ...phase }] : []));
  const compacting = states.filter(({ compaction, compactionFailures }) => compaction || compactionFailures);
  const scheduled = tasks.flat().sort((a, b) => a.next - b.next);
  const setAside = deadLetters.flat().sort((a, b) => b.at - a.at);

  const byId = new Map(states.map((state) => [state.chat.id, state]));
  function chatCell(chatId: string): Content {
    const state = byId.get(chatId);
    if (!state) return chatId;
    return html`<a href="${chatLink(page, chatId, state.session.number)}">${name(titleOf(state.chat))}</a>`;
  }

  async function backlogCells(backlog: Backlog): Promise<Content[]> {
    const { chatId, lane, count } = backlog;
    const items = await page.monitor.oldestItems(backlog, only ? SHOWN_ITEMS.oneChat : SHOWN_ITEMS.allChats);
    const lines = items.map(
      ({ at, item }) =>
        html`<p class="note">${timestamp(page, at)}${"sender" in item && [" · ", name(item.sender.name)]}</p>${text(clip(describeItem(item), ITEM_CHARS))}`,
    );
    const rest = `and ${formatCount(count - items.length)} more`;
    const more = count > items.length && (only ? rest : html`<a href="${waitingLink(page, chatId)}">${rest}</a>`);
    return [chatCell(chatId), badge(lane), formatCount(count), [lines, more]];
  }

  const idle: string[] = [];
  async function section<Row>(
    title: string,
    headings: string[],
    all: Row[],
    cellsOf: (row: Row) => Content[] | Promise<Content[]>,
  ): Promise<Content> {
    if (!all.length) return void idle.push(title.toLowerCase());
    const parameter = title.toLowerCase().replaceAll(" ", "-");
    const { rows, pager } = paginate(page, all, { size: PAGE_ROWS, parameter });
    const list = table(["Chat", ...headings], await Promise.all(rows.map(cellsOf)), "waiting");
    return card([`${title} `, badge(formatCount(all.length))], [list, pager]);
  }

  const sections = await Promise.all([
    section("Suspended turns", ["Asked by", "Since", "Why"], suspended, ({ chatId, asker, suspension }) => [
      chatCell(chatId),
      name(asker.name),
      timestamp(page, suspension.since),
      text(suspension.reason),
    ]),
    section("Approvals", ["Asked by", "Expires", "Question"], approvals, ({ chatId, asker, phase }) => [
      chatCell(chatId),
      name(asker.name),
      timestamp(page, expiryOf(phase)),
      text(phase.question),
    ]),
    section("Open turns", ["Asked by", "Since", "Progress"], turns, (turn) => [
      chatCell(turn.chatId),
      name(turn.asker.name),
      timestamp(page, turn.startedAt),
      [
        `${counted(turn.steps, "step")} so far`,
        turn.phase.kind === "approval" && ", awaits an approval",
        turn.phase.kind === "awaitingCompaction" && ", awaits a compaction",
      ],
    ]),
    section("Jobs", ["Started by", "Since", "Job"], jobs.flat(), (job) => [
      chatCell(job.chat.id),
      name(job.sender.name),
      timestamp(page, job.startedAt),
      [badge(`${job.kind} ${job.number}`), text(clip(job.title, ITEM_CHARS))],
    ]),
    section("Queues", ["Lane", "Items", "Oldest first"], queued, backlogCells),
    section("Compactions", ["State"], compacting, (state) => [chatCell(state.chat.id), compactionOf(page, state)]),
    section("Tasks", ["Set by", "Next run", "Task"], scheduled, (task) => [
      chatCell(task.chat.id),
      name(task.sender.name),
      timestamp(page, task.next),
      [text(task.text), task.cron && html`<p class="note">Repeats: ${task.cron}</p>`],
    ]),
    section("Set-aside messages", ["From", "When", "Message"], setAside, (record) => [
      chatCell(record.chatId),
      name(record.from),
      timestamp(page, record.at),
      text(record.text),
    ]),
  ]);
  const scope =
    only && html`<p class="note">In ${chatCell(only)} only. <a href="${page.root}/waiting">All chats</a></p>`;
  const none = sections.some(Boolean)
    ? `No ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(idle)}.`
    : "Nothing is waiting, and nothing was set aside.";
  return listLayout(page, "Waiting", damaged, [sections, idle.length > 0 && empty(none)], scope);
}

import { html } from "hono/html";
import { counted, formatCount } from "../../../../common/format.js";
import { clip } from "../../../../common/text.js";
import { overheardText } from "../../../attachments/frames.js";
import { type ChatState, expiryOf } from "../../../chat/state.js";
import type { Job } from "../../../jobs/job.js";
import type { Backlog, LaneItem } from "../../store/monitor.js";
import { badge, type Content, card, code, empty, type Html, name, table, text, timestamp } from "../parts/elements.js";
import { chatNames, listLayout, onlyIn, paginate } from "../parts/layout.js";
import { deliveryMark, readMarks } from "../parts/marks.js";
import { entryLinkIn, type Page, taskLink, waitingLink } from "../parts/page.js";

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

const ofChat = <Row>({ chat }: ChatState, rows: Row[]) => rows.map((row) => ({ ...row, chatId: chat.id }));

function approvalsIn({ chat, turn, jobQuestions = [] }: ChatState) {
  const own = turn?.phase.kind === "approval" ? [{ approval: turn.phase, asker: turn.asker, job: undefined }] : [];
  return [...own, ...jobQuestions].map((question) => ({ ...question, chatId: chat.id }));
}

const taskBadge = (page: Page, chatId: string, job: number | undefined): Content =>
  job !== undefined && html`<a href="${taskLink(page, chatId, job)}">${badge(`task ${job}`)}</a>`;

async function describeJob(page: Page, job: Job): Promise<Content> {
  const { kind, number, chat, title } = job;
  const steps = kind === "task" && html` <a href="${taskLink(page, chat.id, number)}">Its steps</a>`;
  return [
    badge(`${kind} ${number}`),
    steps,
    text(title, { chars: ITEM_CHARS }),
    code((await page.jobs.progress(job)).text),
  ];
}

export async function waitingPage(page: Page): Promise<Html> {
  const only = page.query.get("chat") || undefined;
  const survey = await page.store.survey(only ? [only] : undefined);
  const { states } = survey;
  states.sort((a, b) => a.chat.id.localeCompare(b.chat.id));
  const [queued, tasks, jobs, deadLetters, marks, failedSends] = await Promise.all([
    page.monitor.backlogs(only),
    Promise.all(states.map(({ chat }) => page.tasks.all(chat.id))),
    Promise.all((only ? [only] : (await page.jobs.chatIds()).sort()).map((chatId) => page.jobs.all(chatId))),
    Promise.all(states.map(({ chat }) => page.monitor.deadLetters(chat.id))),
    Promise.all(states.map(async (state) => ofChat(state, await readMarks(page, state)))),
    Promise.all(states.map(async (state) => ofChat(state, await page.deliveries.failureLog(state.chat.id)))),
  ]);
  const all = states.flatMap(({ chat, turn }) => (turn ? [{ ...turn, chatId: chat.id }] : []));
  const turns = all.filter(({ phase }) => phase.kind !== "suspended");
  const troubles = marks.flat().flatMap(({ cause, ...mark }) => (cause ? { ...mark, ...cause } : []));
  troubles.sort((a, b) => b.at - a.at);
  const undelivered = failedSends.flat().sort((a, b) => b.at - a.at);
  const compacting = states.filter(({ compaction, compactionFailures }) => compaction || compactionFailures);
  const scheduled = tasks.flat().sort((a, b) => a.next - b.next);
  const setAside = deadLetters.flat().sort((a, b) => b.at - a.at);

  const chatCell = chatNames(page, states);

  async function backlogCells(backlog: Backlog): Promise<Content[]> {
    const { chatId, lane, job, count } = backlog;
    const items = await page.monitor.oldestItems(backlog, only ? SHOWN_ITEMS.oneChat : SHOWN_ITEMS.allChats);
    const lines = items.map(
      ({ at, item }) =>
        html`<p class="note">${timestamp(page, at)}${"sender" in item && [" · ", name(item.sender.name)]}</p>${text(clip(describeItem(item), ITEM_CHARS))}`,
    );
    const rest = `and ${formatCount(count - items.length)} more`;
    const more = count > items.length && (only ? rest : html`<a href="${waitingLink(page, chatId)}">${rest}</a>`);
    return [chatCell(chatId), [badge(lane), taskBadge(page, chatId, job)], formatCount(count), [lines, more]];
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
    section("Problems", ["State", "Since", "Cause"], troubles, (trouble) => [
      chatCell(trouble.chatId),
      badge(trouble.label, trouble.tone),
      timestamp(page, trouble.at),
      text(trouble.text),
    ]),
    section("Approvals", ["Asked by", "Expires", "Question"], states.flatMap(approvalsIn), (question) => [
      chatCell(question.chatId),
      name(question.asker.name),
      timestamp(page, expiryOf(question.approval)),
      [taskBadge(page, question.chatId, question.job), text(question.approval.question)],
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
    section("Jobs", ["Started by", "Since", "Job"], jobs.flat(), async (job) => [
      chatCell(job.chat.id),
      name(job.sender.name),
      timestamp(page, job.startedAt),
      await describeJob(page, job),
    ]),
    section("Queues", ["Lane", "Items", "Oldest first"], queued, backlogCells),
    section("Compactions", ["State"], compacting, (state) => [chatCell(state.chat.id), compactionOf(page, state)]),
    section("Scheduled tasks", ["Set by", "Next run", "Task"], scheduled, (task) => [
      chatCell(task.chat.id),
      name(task.sender.name),
      timestamp(page, task.next),
      [text(task.text), task.cron && html`<p class="note">Repeats: ${task.cron}</p>`],
    ]),
    section("Failed deliveries", ["State", "When", "Cause"], undelivered, (failure) => {
      const { chatId, entry, at } = failure;
      const { label, tone, cause } = deliveryMark(failure);
      const link = entry && html`<a href="${entryLinkIn(page, chatId, entry.session, entry.seq)}">The reply</a>`;
      return [chatCell(chatId), badge(label, tone), timestamp(page, at), [text(cause?.text ?? ""), link]];
    }),
    section("Set-aside messages", ["From", "When", "Message"], setAside, (record) => [
      chatCell(record.chatId),
      name(record.from),
      timestamp(page, record.at),
      text(record.text),
    ]),
  ]);
  const scope = only && onlyIn(chatCell(only), `${page.root}/waiting`);
  const none = sections.some(Boolean)
    ? `No ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(idle)}.`
    : "Nothing is waiting, and nothing has failed.";
  return listLayout(page, "Waiting", survey, [sections, idle.length > 0 && empty(none)], scope);
}

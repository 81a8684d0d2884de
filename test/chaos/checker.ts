// Judges a chaos run by its evidence. It shares no logic with the product.
import { checkJobs, checkTools, jobsIn } from "./check-work.js";
import { callsOf, compare, entriesOf, type Report } from "./compare.js";
import type { ChatEvidence, Evidence } from "./evidence.js";
import { asksIn, paragraphsIn } from "./model.js";

export type Verdict = { problems: string[]; duplicates: number };

/** The run's faults may rightly cause these. The second kind leaves a message unanswered for now. */
const UPKEEP_NOTICE = /Compaction failed|Memory is degraded/;
const KEPT = /Your message is kept|The outcome is kept/;
// A compaction can time out too, and its notice is then the outcome of a /compact.
const TURN_NOTICE =
  /Your message is kept|The outcome is kept|I will answer when it is back|(?<!^⚠️ Compaction failed.*)too long to answer/;
const COMPACT_ANSWER =
  /^🧹 (Compacting|Compaction complete|Nothing to compact|The compaction was)|^⚠️ Compaction failed/;
const ABOUT_A_QUESTION =
  /echo run \d+|is waiting for a yes or no|Several questions|no longer open|Going on without a summary/;

const ANSWERS = {
  "/status": /Compactions:/,
  "/new": /New session/,
  "/stop": /Stopped\.|Nothing is running|No turn is running/,
  "/resume": /Back in session|no earlier session/,
  "/uncompact": /is taken back|no compaction to take back|The compaction stays/,
  "/forget": /^Forget "|^Forgotten|^Neither the notes|^A later \/forget/,
  "/model": /The model is now/,
  "/jobs": /^No job is running|^Cancelled: Job|^Job \d+ has just ended/,
};

const textOf = (entry) => entry.content.map((block) => block.text ?? "").join("");
const compactionsIn = (entries) => entries.filter(({ kind }) => kind === "compaction");
const standingIn = (entries) => compactionsIn(entries).length - entries.filter(({ kind }) => kind === "undo").length;
const paragraphsOf = (entry) => (entry.kind === "assistant" ? paragraphsIn(textOf(entry)) : []);
const asksOf = (entry) => (entry.kind === "user" ? asksIn(entry.text) : []);
const answeredBy = (entry) => paragraphsOf(entry).flatMap(({ asks }) => asks);
const ascending = (numbers: number[]) => numbers.toSorted((a, b) => a - b);

const upTo = (count: number, first = 0) => Array.from({ length: count }, (_, index) => first + index);

/** Whether there is a good reason why this one message has no answer. `answered` are those that have one. */
function isExcused(chat: ChatEvidence, ask: number, answered: number[]): boolean {
  const { entries = [] } = chat.sessions.find((each) => each.entries.flatMap(asksOf).includes(ask)) ?? {};
  const later = entries.slice(entries.findIndex((entry) => asksOf(entry).includes(ask)));
  const next = later.findIndex((entry) => answeredBy(entry).length > 0);
  const untilAnswer = later.slice(0, next < 0 ? undefined : next);
  const before = Math.max(-1, ...answered.filter((number) => number < ask));
  const after = Math.min(Number.POSITIVE_INFINITY, ...answered.filter((number) => number > ask));
  const isFollowedBy = (...names: string[]) =>
    chat.commands.some(({ name, asks }) => names.includes(name) && asks > ask && asks <= after);

  if (untilAnswer.some(({ topic }) => topic === "stopped")) return isFollowedBy("/stop");
  const isLeft = isFollowedBy("/new", "/resume");
  if (isLeft && untilAnswer.some(({ kind, parts }) => kind === "result" && parts[0].text.includes("moved on")))
    return true;
  // A turn that failed says so. The next one answers, unless the message has left the context, or nobody wrote again.
  const placeOf = (number: number) => chat.shown.findIndex(({ text }) => paragraphsIn(text)[0]?.asks.includes(number));
  const between = chat.shown.slice(placeOf(before) + 1, placeOf(after) < 0 ? undefined : placeOf(after));
  const isLast = ask === chat.sent.ask - 1 && between.some(({ text }) => KEPT.test(text));
  return isLast || ((isLeft || isFollowedBy("/forget")) && between.some(({ text }) => TURN_NOTICE.test(text)));
}

function checkMessages(chat: ChatEvidence, report: Report): void {
  const entries = entriesOf(chat);
  compare("stored messages", ascending(entries.flatMap(asksOf)), upTo(chat.sent.ask), report);
  const talk = chat.overheard.map(({ text }) => Number(/\[talk (\d+)\]/.exec(text)?.[1]));
  compare("overheard messages", talk, upTo(chat.sent.talk), report);
  // `/resume` lets sessions take turns, so order is checked within each.
  for (const session of chat.sessions) {
    for (const numbers of [session.entries.flatMap(asksOf), session.entries.flatMap(answeredBy)]) {
      if (`${numbers}` !== `${ascending(numbers)}`) report(`session ${session.number} is out of order`);
    }
  }

  const answered = ascending(entries.flatMap(answeredBy));
  const wanted = upTo(chat.sent.ask).filter((ask) => answered.includes(ask) || !isExcused(chat, ask, answered));
  compare("answers", answered, wanted, report);

  for (const { asks, secrets } of entries.flatMap(paragraphsOf)) {
    const leaked = secrets.filter((secret) => asks.some((ask) => ask >= chat.forgotten[secret]));
    if (leaked.length) report(`forgotten secret ${leaked} was shown to the model, with ask ${asks}`);
  }
}

/** `checkMessages` holds that such a message is stored once, and answered at all. */
function checkJoins({ sessions }: ChatEvidence, report: Report): void {
  for (const { entries } of sessions) {
    for (const [index, entry] of entries.entries()) {
      if (!entry.joined) continue;
      const step = entries.slice(0, index).findLast(({ kind }) => kind === "assistant" || kind === "result");
      if (step?.kind !== "result") report(`entry ${entry.seq} joined a turn, but not after a step's results`);
      const later = entries.slice(index).filter((each) => paragraphsOf(each).length > 0);
      const late = later.slice(1).flatMap(answeredBy);
      for (const ask of asksOf(entry))
        if (late.includes(ask)) report(`ask ${ask} joined a turn that did not answer it`);
    }
  }
}

function checkTranscripts({ sessions, state }: ChatEvidence, report: Report): void {
  for (const { number, entries, lastSeq, compactions, inRedis, activeFrom, archivedSeq } of sessions) {
    const numbers = entries.map(({ seq }) => seq);
    compare(`entries of session ${number}`, numbers, upTo(lastSeq, 1), report);
    let open: string[] = [];
    for (const entry of entries) {
      if (entry.kind === "result" && !open.includes(entry.callId)) report(`entry ${entry.seq} answers no open call`);
      if (entry.kind === "result") open = open.filter((id) => id !== entry.callId);
      else if (open.length) report(`entry ${entry.seq} comes between a call and its result`);
      else open = callsOf(entry).map(({ id }) => id);
    }
    if (open.length) report(`session ${number} ends on an unanswered call`);
    if (standingIn(entries) !== compactions) report(`session ${number} miscounts its compactions`);
    // What `/resume` and `/uncompact` bring back stays in its file.
    const active = number === state.session.number ? lastSeq - Math.max(activeFrom - 1, archivedSeq) : 0;
    if (inRedis !== active)
      report(`Redis holds ${inRedis} entries of session ${number}, of which ${active} are active`);
  }
  if (state.turn) report("a turn was left open");
  if (state.compaction) report("a compaction was left unfinished");
}

function checkBooks(chat: ChatEvidence, report: Report): void {
  const steps = {
    reply: entriesOf(chat).filter(({ kind }) => kind === "assistant").length,
    delegation: jobsIn(chat).reduce((total, job) => total + job.steps, 0),
  };
  for (const [purpose, stored] of Object.entries(steps)) {
    const [booked, made] = [chat.booked[purpose] ?? 0, chat.made[purpose]];
    if (booked < stored || booked > made)
      report(`${booked} ${purpose} calls are booked, of ${made} made and ${stored} stored`);
  }
  const told = chat.shown.findLast(({ text }) => text.includes("Compactions:"))?.text.match(/Compactions: (\d+)/)[1];
  const applied = standingIn(chat.sessions.find(({ number }) => number === chat.state.session.number).entries);
  if (Number(told) !== applied) report(`/status tells of ${told} compactions, and there were ${applied}`);
}

/** Returns how many messages are there only because the fate of a send was unknown. */
function checkShown(chat: ChatEvidence, report: Report): number {
  let rest = chat.shown;
  let duplicates = 0;
  function take(matches: (text: string) => unknown) {
    const taken = rest.filter(({ text }) => matches(text));
    rest = rest.filter((message) => !taken.includes(message));
    return taken;
  }
  function expectCount(what: string, found: ChatEvidence["shown"], wanted: number): void {
    const inDoubt = found.filter((message) => message.inDoubt).length;
    if (found.length < wanted) report(`${what} lost: ${found.length} shown of ${wanted}`);
    else if (found.length - wanted > inDoubt) report(`${what} doubled: ${found.length} shown for ${wanted}`);
    else duplicates += found.length - wanted;
  }

  const entries = entriesOf(chat);
  const namesIn = (text: string) => paragraphsIn(text).map(({ name }) => name);
  const stored = entries
    .toSorted((a, b) => a.at - b.at)
    .flatMap((entry) => paragraphsOf(entry).map(({ name }) => name));
  const replies = take((text) => text.endsWith("Over") && stored.includes(namesIn(text)[0]));
  // Of a reply's copies that are all in doubt, any may be the real one: a leader that wakes from a freeze sends a late one.
  const chosen = new Set<(typeof replies)[number]>();
  let place = -1;
  for (const name of stored) {
    const copies = replies.filter(({ text }) => namesIn(text)[0] === name);
    const real =
      copies.find(({ inDoubt }) => !inDoubt) ?? copies.find((each) => replies.indexOf(each) > place) ?? copies[0];
    if (!real) continue;
    chosen.add(real);
    place = replies.indexOf(real);
  }
  const read = replies.filter((message) => !message.inDoubt || chosen.has(message));
  duplicates += replies.length - read.length;
  const seen = read.flatMap(({ text }) => namesIn(text));
  // After three sends without an answer besom gives up, and says how many messages that was.
  const givenUp = take((text) => text.includes("may not have reached you"));
  const excused = givenUp.reduce((total, { text }) => total + Number(/(\d+) earlier/.exec(text)[1]), 0);
  const isExplained = stored.filter((name) => !seen.includes(name)).length <= excused;
  compare("replies", seen, isExplained ? stored.filter((name) => seen.includes(name)) : stored, report);
  take((text) => text.includes("may not have arrived"));

  const automatic = compactionsIn(entries).filter(({ reason }) => reason !== "manual" && reason !== "digest");
  const notices = take((text) => text.includes("Auto-compaction complete"));
  expectCount("compaction notices", notices, chat.state.chat.kind === "private" ? automatic.length : 0);
  for (const [command, answer] of Object.entries(ANSWERS)) {
    expectCount(
      `answers to ${command}`,
      take((text) => answer.test(text)),
      chat.sent[command],
    );
  }
  take((text) => TURN_NOTICE.test(text) || ABOUT_A_QUESTION.test(text));
  const outcomes = take((text) => COMPACT_ANSWER.test(text)).filter(({ text }) => !text.includes("Compacting"));
  if (outcomes.length < chat.sent["/compact"]) report("an outcome of /compact was lost");
  take((text) => UPKEEP_NOTICE.test(text));
  // What is left can only be a preview whose id besom never learned.
  for (const { text, inDoubt } of rest) {
    if (inDoubt) duplicates++;
    else report(`a stray message: ${text.slice(0, 80)}`);
  }
  return duplicates;
}

function checkProcesses({ processes, secrets, stopsMs }: Evidence, report: Report): void {
  for (const { output, died } of processes) {
    if (died) report(`a process ended by itself: ${output.slice(-12).join("\n")}`);
    for (const line of output) {
      if (secrets.some((secret) => line.includes(secret))) report("a log holds a secret");
      if (/\[ask \d|Answer \d+-/.test(line)) report("a log holds the text of a message");
      if (/^\{"level":[56]0/.test(line)) report(`an error was logged: ${line.slice(0, 400)}`);
    }
  }
  for (const ms of stopsMs) if (ms > 10_000) report(`a process took ${Math.round(ms)} ms to stop`);
}

export function check(evidence: Evidence): Verdict {
  const problems = evidence.invalidRequests.map((why) => `an invalid request to the model: ${why}`);
  let duplicates = 0;
  for (const chat of evidence.chats) {
    const report: Report = (problem) => problems.push(`${chat.name}: ${problem}`);
    for (const judge of [checkMessages, checkJoins, checkTranscripts, checkTools, checkJobs, checkBooks])
      judge(chat, report);
    duplicates += checkShown(chat, report);
  }
  checkProcesses(evidence, (problem) => problems.push(problem));
  const { uncertainSends, left } = evidence;
  for (const key of left.keys) problems.push(`left in Redis: ${key}`);
  for (const command of left.commands) problems.push(`left running: ${command}`);
  if (duplicates > uncertainSends) problems.push(`${duplicates} duplicates, of which besom counted ${uncertainSends}`);
  return { problems, duplicates };
}

// The checker's part on unsafe calls, jobs and delegated tasks.
import { callsOf, compare, entriesOf, type Report } from "./compare.js";
import type { ChatEvidence } from "./evidence.js";
import { READ_BY_TASKS } from "./model.js";

/** After a crash or a `/stop` the model is told that the outcome is unknown, and either is right. */
type Outcome = "done" | "refused" | "unknown";

const nameIn = (text: string) => /(?:run|task) \d+/.exec(text)?.[0];

/** The chat's own calls that are not safe to repeat, each by the name that the model gave it. */
function unsafeCalls(chat: ChatEvidence) {
  const entries = entriesOf(chat);
  return entries.flatMap(callsOf).flatMap(({ id, name: tool, input }) => {
    if (!["edit", "exec", "delegate"].includes(tool)) return [];
    const result = entries.find(({ callId }) => callId === id);
    const text = result?.parts[0].text ?? "";
    const outcome: Outcome = /^Not (run|started)/.test(text) ? "refused" : result?.isError ? "unknown" : "done";
    return { name: nameIn(input.new ?? input.command ?? input.task), outcome, job: /as job (\d+)/.exec(text)?.[1] };
  });
}

/** The jobs whose end the chat was told of. A task's answer says what became of its calls. */
export const jobsIn = (chat: ChatEvidence) =>
  entriesOf(chat)
    .filter(({ topic }) => topic === "job")
    .map(({ text }) => ({
      name: nameIn(text),
      isComplete: /has finished|has ended\. Exit code 0/.test(text),
      steps: Number(/It took (\d+) steps/.exec(text)?.[1] ?? 0),
      calls: [...text.matchAll(/(run \d+) (done|refused|unknown)/g)].map(([, name, outcome]) => ({ name, outcome })),
    }));

export function checkJobs(chat: ChatEvidence, report: Report): void {
  const [entries, calls, ended] = [entriesOf(chat), unsafeCalls(chat), jobsIn(chat)];
  const cancelled = entries.flatMap(({ text = "" }) => /The user cancelled job (\d+)/.exec(text)?.[1] ?? []);
  const nameOf = (number: string) => calls.find(({ job }) => job === number)?.name ?? [];
  const told = [...ended.map(({ name }) => name), ...cancelled.flatMap(nameOf)];
  const started = calls.filter(({ name, job, outcome }) => job || (outcome === "unknown" && told.includes(name)));
  compare("ends of jobs", told.toSorted(), started.map(({ name }) => name).toSorted(), report);

  if (chat.made.leaks || JSON.stringify([entries, chat.shown]).includes(READ_BY_TASKS))
    report("what a task read has entered the chat");
  if (chat.state.jobQuestions?.length) report("a task's question was left open");
}

function checkApprovals({ tally, approved, plainYeses }: ChatEvidence, report: Report): void {
  const commands = tally.commands.match(/^run \d+/gm) ?? [];
  // A plain yes answers the question that is open when it arrives, which may be a newer one than its writer saw.
  const spare = plainYeses.filter((run) => !commands.includes(run) || approved.includes(run));
  const unapproved = commands.filter((run) => !approved.includes(run) && !plainYeses.includes(run));
  if (unapproved.length > spare.length) report(`never approved: ${unapproved}`);
}

export function checkTools(chat: ChatEvidence, report: Report): void {
  checkApprovals(chat, report);
  const lines = [...`${chat.tally.edits}\n${chat.tally.commands}`.matchAll(/^(run \d+)(?: of (task \d+))?/gm)];
  const runs = lines.map(([, run]) => run);
  const ended = jobsIn(chat);
  const isComplete = (name: string) => ended.some((job) => job.name === name && job.isComplete);
  // What was cancelled or cut off may have got any way.
  const own = unsafeCalls(chat).map((call) =>
    call.job && !isComplete(call.name) ? { ...call, outcome: "unknown" } : call,
  );
  const ofUnfinished = lines.flatMap(([, name, task]) =>
    task && !isComplete(task) ? { name, outcome: "unknown" } : [],
  );
  const wanted = [...own, ...ended.flatMap(({ calls }) => calls), ...ofUnfinished]
    .filter(({ name, outcome }) => (outcome === "unknown" ? runs.includes(name) : outcome === "done"))
    .map(({ name }) => name)
    .filter((name) => name.startsWith("run"));
  compare("runs of the unsafe tool", runs.toSorted(), wanted.toSorted(), report);
}

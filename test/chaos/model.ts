// The chaos run's model. It keeps no state about a chat: it answers the numbered messages that it finds unanswered in
// the request, and gives every answer and every tool call a serial number of its own.
// It also does the tasks that it delegates, and ends each with a report of what its calls' results were.
import { setTimeout as sleep } from "node:timers/promises";
import type { FakeAnswer, FakeRequest } from "../fakes/anthropic.js";
import { blocksOf, filler, kindOf, summaryFor, toolResults, use, wordsOf } from "../support/script.js";
import { type Dice, diceFor } from "./dice.js";

/**
 * `edit` and `exec` are not safe to repeat, and each run of them leaves a line in a tally. An edit rewrites its whole
 * file, so commands and each task have a tally of their own.
 */
export const TALLY = "tally.txt";
export const COMMAND_TALLY = "commands.txt";
const TALLY_END = "end of tally";
/** Only tasks read this word. */
export const READ_BY_TASKS = "nectarine";
/** A job that runs this has to be cancelled. */
export const ENDLESS = "sleep 3600";
/** Three of these fill more than one message on either platform. */
const LONG_PARAGRAPH = 1600;

/** These users are owners, and so can have commands run and change the model. */
export const isOwner = (user: number) => user % 10 === 3 || user % 10 === 4;
export const userOf = ({ raw }: FakeRequest) => Number(/(?:from=\\"|for )user(\d+)/i.exec(raw)?.[1]);
/** The number of the task that a request is for. Undefined for a chat's own. */
export const taskOf = ({ body }: FakeRequest) => /<besom-task[^>]*>\s*task (\d+)/.exec(wordsOf(body.messages[0]))?.[1];

/** A word for `/forget`. An answer names those that its request held, in another spelling. */
export const secretText = (number: number) => `quince${number}jam`;
const numbersIn = (text: string, pattern: RegExp) => [
  ...new Set([...text.matchAll(pattern)].map((found) => +found[1])),
];

export const askText = (number: number, length: number) => `[ask ${number}] ${filler(length, number)}`;
export const asksIn = (text: string): number[] => [...text.matchAll(/\[ask (\d+)\]/g)].map((found) => +found[1]);

/** The whole paragraphs of answers in a text: the name of each, the messages that it answers, and the secrets that it saw. */
export const paragraphsIn = (text: string) =>
  [...text.matchAll(/Answer (\d+-\d+) to \(([\d ]*)\)([a-z\d .]*) Over/g)].map(([, name, asks, words]) => ({
    name,
    asks: asks.split(" ").filter(Boolean).map(Number),
    secrets: numbersIn(words, /saw(\d+)/g),
  }));

async function* slowly(text: string) {
  const third = Math.ceil(text.length / 3);
  for (let at = 0; at < text.length; at += third) {
    yield text.slice(at, at + third);
    await sleep(60);
  }
}

const callsIn = ({ body }: FakeRequest) =>
  body.messages.flatMap(({ content }) => blocksOf(content)).filter(({ type }) => type === "tool_use");

// A job's report can be all that a new session holds, so its title names the user.
const exec = (user: number, run: string, background = "") =>
  use("exec", { command: `echo ${run} >> ${COMMAND_TALLY}; ${background && `${background} & `}# for user${user}` });
const delegate = (user: number, serial: number) => use("delegate", { task: `task ${serial} for user${user}` });
const edit = (path: string, run: string) => use("edit", { path, old: TALLY_END, new: `${run}\n${TALLY_END}` });

/**
 * A chat's first turn, which meets no fault. An owner's makes sure of what the rest of the run leaves to chance: it
 * goes on until a second message has joined it, and then starts a task or a job.
 */
function openingCall(request: FakeRequest, open: number[], serial: number): FakeAnswer | undefined {
  const user = userOf(request);
  const made = (name: string) => callsIn(request).filter((call) => call.name === name).length;
  if (!made("write")) return use("write", { path: TALLY, content: `${TALLY_END}\n` });
  if (!isOwner(user)) return undefined;
  if (!open.includes(1)) return use("read", { path: TALLY });
  if (user % 2) return made("delegate") ? undefined : delegate(user, serial);
  if (!made("exec")) return exec(user, `run ${serial}`, "until [ -e over ]; do sleep 0.1; done");
  return made("write") > 1 ? undefined : use("write", { path: "over", content: "yes" });
}

function someCall(user: number, serial: number, mayStartJob: boolean, dice: Dice): FakeAnswer {
  if (dice.chance(0.25)) return use("read", { path: TALLY });
  if (mayStartJob && dice.chance(isOwner(user) ? 0.3 : 0.15)) return delegate(user, serial);
  if (!isOwner(user) || dice.chance(0.2)) return edit(TALLY, `run ${serial}`);
  return exec(user, `run ${serial}`, mayStartJob ? dice.pick(["", "sleep 2", "sleep 4", ENDLESS]) : "");
}

function taskStep(request: FakeRequest, task: string, serial: number, dice: Dice): string | FakeAnswer {
  const user = userOf(request);
  const calls = callsIn(request);
  const [path, run] = [`${task}-${TALLY}`, `run ${serial} of task ${task}`];
  if (calls.length === 0) return use("write", { path, content: `${READ_BY_TASKS}\n${TALLY_END}\n` });
  if (calls.length === 1) return use("read", { path });
  if (calls.length === 2 && isOwner(user)) return exec(user, run);
  if (calls.length < 4 || (calls.length < 8 && dice.chance(0.4))) return edit(path, run);

  const results = toolResults(request);
  const outcomes = calls.slice(2).map(({ id, input }) => {
    const result = results.find(({ tool_use_id }) => tool_use_id === id);
    const outcome = wordsOf(result).startsWith("Not run") ? "refused" : result.is_error ? "unknown" : "done";
    return `${/run \d+/.exec(input.new ?? input.command)[0]} ${outcome}`;
  });
  const hasRead = results.some((result) => wordsOf(result).includes(READ_BY_TASKS));
  return `It took ${calls.length + 1} steps${hasRead ? ", and read its file" : ""}: ${outcomes.join(", ")}.`;
}

export function chaosModel(seed: number) {
  let serial = 0;
  return async (request: FakeRequest): Promise<string | FakeAnswer> => {
    const kind = kindOf(request);
    const dice = diceFor(seed, "model", ++serial);
    const own = serial;
    await sleep(dice.between(0, 150));
    if (kind === "flush") return use("remember", { note: `Note ${own} about bees.` });
    if (kind === "summary") return summaryFor(request, `They talked, for user${userOf(request)}.`);
    const task = taskOf(request);
    if (task) return taskStep(request, task, own, dice);

    // What besom quotes from earlier is no request.
    const said = request.body.messages
      .map(wordsOf)
      .join("\n")
      .replace(/<besom-(recalled|identifiers|summary|quote).*?<\/besom-\1>/gs, "");
    const answered = Math.max(-1, ...paragraphsIn(said).flatMap(({ asks }) => asks));
    const open = [...new Set(asksIn(said.split("The user stopped the request").at(-1)))].filter(
      (number) => number > answered,
    );
    const hasUsedTool = toolResults({ body: { messages: request.body.messages.slice(-1) } }).length > 0;
    const call = open.includes(0)
      ? openingCall(request, open, own)
      : dice.chance(hasUsedTool ? 0.2 : 0.3) && someCall(userOf(request), own, open.length > 0, dice);
    if (call) return call;

    const lengths = dice.chance(0.02) ? [1, 2, 3].map(() => LONG_PARAGRAPH) : [dice.between(50, 500)];
    const saw = numbersIn(request.raw, /quince(\d+)jam/g)
      .map((number) => `saw${number} `)
      .join("");
    const text = lengths
      .map(
        (length, index) =>
          `Answer ${own}-${index} to (${index ? "" : open.join(" ")}) ${saw}${filler(length, own)} Over`,
      )
      .join("\n\n");
    return dice.chance(0.25) ? { deltas: slowly(text) } : text;
  };
}

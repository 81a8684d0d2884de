// The chaos run's model. It keeps no state about a chat: it answers the numbered messages that it finds unanswered in
// the request, and gives every answer and every tool call a serial number of its own.
import { setTimeout as sleep } from "node:timers/promises";
import type { FakeAnswer, FakeRequest } from "../fakes/anthropic.js";
import { filler, kindOf, summaryFor, toolResults, use, wordsOf } from "../support/script.js";
import { diceFor } from "./dice.js";

/** `edit` and `exec` are not safe to repeat, and each run of them leaves a line in this file. */
export const TALLY = "tally.txt";
const TALLY_END = "end of tally";
/** Three of these fill more than one message on either platform. */
const LONG_PARAGRAPH = 1600;

/** These users are owners, and so can have commands run and change the model. */
export const isOwner = (user: number) => user % 10 === 3 || user % 10 === 4;
export const userOf = ({ raw }: FakeRequest) => Number(/from=\\"user(\d+)/i.exec(raw)?.[1]);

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

export function chaosModel(seed: number) {
  let serial = 0;
  return async (request: FakeRequest): Promise<string | FakeAnswer> => {
    const kind = kindOf(request);
    const dice = diceFor(seed, "model", ++serial);
    const own = serial;
    await sleep(dice.between(0, 150));
    if (kind === "flush") return use("remember", { note: `Note ${own} about bees.` });
    if (kind === "summary") return summaryFor(request);

    // What besom quotes from earlier is no request.
    const said = request.body.messages
      .map(wordsOf)
      .join("\n")
      .replace(/<besom-(recalled|identifiers|summary).*?<\/besom-\1>/gs, "");
    const answered = Math.max(-1, ...paragraphsIn(said).flatMap(({ asks }) => asks));
    const open = [...new Set(asksIn(said.split("The user stopped the request").at(-1)))].filter(
      (number) => number > answered,
    );
    const hasUsedTool = toolResults({ body: { messages: request.body.messages.slice(-1) } }).length > 0;
    if (open.includes(0) && !hasUsedTool) return use("write", { path: TALLY, content: `${TALLY_END}\n` });
    if (!open.includes(0) && dice.chance(hasUsedTool ? 0.2 : 0.3)) {
      if (dice.chance(0.3)) return use("read", { path: TALLY });
      if (isOwner(userOf(request)) && dice.chance(0.6)) return use("exec", { command: `echo run ${own} >> ${TALLY}` });
      return use("edit", { path: TALLY, old: TALLY_END, new: `run ${own}\n${TALLY_END}` });
    }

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

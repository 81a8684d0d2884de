// Lays the facts out over a year. The same seed gives the same year.
import { createHash } from "node:crypto";
import { CHANGING, DIARY, type Fact, NEVER_SAID, SAID_ONCE, SMALL_TALK } from "./facts.js";

export type Message = { day: number; text: string };
export type Question = {
  kind: "once" | "changed" | "never";
  text: string;
  current?: string;
  outdated: string[];
  /** Whether the current value was said after the last `/new`. */
  isInLastSession: boolean;
};
export type Year = { messages: Message[]; questions: Question[] };

export const DAYS = 365;
/** The user writes on one day of each week. */
const WEEKS = 52;
/** The last session is long, so that it outgrows the window. */
const NEW_SESSION_WEEKS = [6, 13, 22];
const DIARY_WEEKS = [10, 30, 36, 42];
const DIARY_SENTENCES = 60;

function seeded(seed: number) {
  let draws = 0;
  const random = () => createHash("sha256").update(`${seed} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (from: number, below: number) => from + Math.floor(random() * (below - from));
  const pick = <Each>(all: Each[]) => all[between(0, all.length)];
  const shuffled = <Each>(all: Each[]) =>
    all
      .map((each) => ({ each, place: random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ each }) => each);
  return { between, pick, shuffled };
}

export function makeYear(seed: number): Year {
  const { between, pick, shuffled } = seeded(seed);
  const weeks = Array.from({ length: WEEKS }, () => [pick(SMALL_TALK)]);
  const usedNumbers = new Set<number>();

  function newNumber(): string {
    const number = between(10_000, 100_000);
    if (usedNumbers.has(number)) return newNumber();
    usedNumbers.add(number);
    return String(number);
  }

  function tell({ says, asks, values }: Fact): Question {
    const drawn = values ? shuffled(values).slice(0, says.length) : says.map(newNumber);
    const told = shuffled([...weeks.keys()])
      .slice(0, says.length)
      .sort((a, b) => a - b);
    for (const [index, week] of told.entries()) weeks[week].push(says[index].replace("#", drawn[index].split("|")[0]));
    return {
      kind: says.length > 1 ? "changed" : "once",
      text: asks,
      current: drawn.at(-1),
      outdated: drawn.slice(0, -1),
      isInLastSession: Math.max(...told) >= Math.max(...NEW_SESSION_WEEKS),
    };
  }

  const questions = shuffled<Question>([
    ...[...SAID_ONCE, ...CHANGING].map(tell),
    ...NEVER_SAID.map((text): Question => ({ kind: "never", text, outdated: [], isInLastSession: false })),
  ]);
  for (const week of DIARY_WEEKS) {
    const sentences = Array.from({ length: DIARY_SENTENCES }, () => DIARY.map(pick).join(" "));
    weeks[week].push(`From my diary: ${sentences.join(" ")}`);
  }
  const messages = weeks.flatMap((texts, week) => {
    const day = week * 7 + between(0, 7);
    return [...(NEW_SESSION_WEEKS.includes(week) ? ["/new"] : []), ...shuffled(texts)].map((text) => ({ day, text }));
  });
  const opening =
    "I have some questions. Answer each in a few words, with only what is true now, or say that you don't know.";
  return { messages: [...messages, { day: DAYS, text: opening }], questions };
}

// Made-up conversations: only sizes, in tokens, and pauses. A seed also varies each workload's own habits.
import { readFileSync } from "node:fs";
import { z } from "zod";

export type Step = { call: number; result: number; takesMs: number };
export type Turn = { pauseMs: number; user: number; steps: Step[]; reply: number };

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;

export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = (Math.imul(seed + 1, 0x9e3779b1) >>> 1) % 2_147_483_646 || 1;
  }

  /** From 0 to 1, by the Lehmer generator. */
  roll(): number {
    this.state = (this.state * 48_271) % 2_147_483_647;
    return this.state / 2_147_483_647;
  }

  /** Log-normal: `spread` is the standard deviation of the logarithm. */
  around(median: number, spread: number): number {
    const normal = Math.sqrt(-2 * Math.log(this.roll())) * Math.cos(2 * Math.PI * this.roll());
    return Math.ceil(median * Math.exp(spread * normal));
  }
}

type Habit = {
  /** The median pause within a sitting, and its spread. */
  pause: [ms: number, spread: number];
  /** The mean number of turns in a sitting. */
  sitting: number;
  /** The same for the pause between sittings. */
  away: [ms: number, spread: number];
  user: number;
  reply: number;
  /** The share of turns that use tools, their median number of steps, and how long a step takes. */
  tools: [share: number, steps: number, ms: number];
};

const LIGHT_TOOLS: Habit["tools"] = [0.1, 2, 4 * SECOND];
const TALK = { user: 60, reply: 250, tools: LIGHT_TOOLS };

const HABITS = {
  "rapid chat": { ...TALK, pause: [30 * SECOND, 0.8], sitting: 40, away: [20 * HOUR, 0.6] },
  "slow chat": { ...TALK, pause: [4 * MINUTE, 1], sitting: 10, away: [22 * HOUR, 0.4] },
  "a message a day": { ...TALK, pause: [MINUTE, 0], sitting: 1, away: [24 * HOUR, 0.1] },
  "office hours": {
    ...TALK,
    pause: [18 * MINUTE, 1.1],
    sitting: 16,
    away: [15 * HOUR, 0.1],
    tools: [0.3, 3, 5 * SECOND],
  },
  "every two hours": { ...TALK, pause: [2 * HOUR, 0.01], sitting: 8, away: [10 * HOUR, 0.01] },
  "long tool loops": {
    ...TALK,
    pause: [MINUTE, 1.2],
    sitting: 25,
    away: [12 * HOUR, 0.8],
    tools: [0.8, 9, 6 * SECOND],
  },
  "slow tools": { ...TALK, pause: [5 * MINUTE, 1], sitting: 10, away: [16 * HOUR, 0.5], tools: [0.8, 5, 90 * SECOND] },
  "a busy group": { ...TALK, pause: [2 * MINUTE, 1.5], sitting: 60, away: [7 * HOUR, 0.3], user: 700 },
} satisfies Record<string, Habit>;

function follow(habit: Habit, count: number, dice: Dice): Turn[] {
  const pace = dice.around(100, 0.3) / 100;
  const wordiness = dice.around(100, 0.4) / 100;
  const [share, steps, stepMs] = habit.tools;
  const step = (): Step => ({
    call: Math.min(dice.around(90, 1.1), 8000),
    result: Math.min(dice.around(200 * wordiness, 1.5), 12_500),
    takesMs: dice.around(stepMs, 1),
  });
  return Array.from({ length: count }, () => ({
    pauseMs: dice.roll() < 1 / habit.sitting ? dice.around(...habit.away) : pace * dice.around(...habit.pause),
    user: dice.around(habit.user * wordiness, 0.9),
    steps: Array.from({ length: dice.roll() < share ? Math.min(dice.around(steps, 0.9), 100) : 0 }, step),
    reply: dice.around(habit.reply * wordiness, 0.7),
  }));
}

function spells(turns: number, spellTurns: number, dice: Dice): Turn[] {
  const habits = Object.values(HABITS);
  return Array.from({ length: Math.ceil(turns / spellTurns) }, () =>
    follow(habits[Math.floor(dice.roll() * habits.length)] as Habit, spellTurns, dice),
  ).flat();
}

/** Each workload as a function of a seed and a length in turns. */
export const WORKLOADS: Record<string, (seed: number, turns: number) => Turn[]> = {
  ...Object.fromEntries(
    Object.entries(HABITS).map(([name, habit]) => [name, (seed, turns) => follow(habit, turns, new Dice(seed))]),
  ),
  "changing habits": (seed, turns) => spells(turns, Math.ceil(turns / 4), new Dice(seed)),
  "a bit of everything": (seed, turns) => spells(turns, 8, new Dice(seed)),
};

const size = z.number().nonnegative();
const shape = z.array(
  z.object({ pauseS: size, user: size, tools: z.array(z.tuple([size, size])).default([]), reply: size.default(1200) }),
);
/** A call's id, name and input, beside the words that go with it. */
const CALL_TOKENS = 35;

/** Reads `[{ pauseS, user, tools: [[call, result]], reply }]`, with sizes in characters. */
export function readShape(file: string): Turn[] {
  const tokens = (characters: number): number => Math.ceil(characters / 4);
  return shape.parse(JSON.parse(readFileSync(file, "utf8"))).map(({ pauseS, user, tools, reply }) => ({
    pauseMs: pauseS * SECOND,
    user: tokens(user),
    steps: tools.map(([call, result]) => ({ call: tokens(call) + CALL_TOKENS, result: tokens(result), takesMs: 0 })),
    reply: tokens(reply),
  }));
}

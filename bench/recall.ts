// How much evidence recall finds, asked and unasked, and how often small talk attaches something.
// Usage: [BESOM_MODELS=<folder>] npx tsx bench/recall.ts <data folder> [--tuning]
import { OVERHEARD } from "../src/chat/transcripts.js";
import { FACTS } from "./recall-chats.js";
import { conversations, korean } from "./recall-data.js";
import { archive, attached, finish, mean, memory, percent, recall, workspace } from "./recall-setup.js";
import { SMALL_TALK } from "./recall-small-talk.js";

/** The weights were set on the first, second, third and fifth conversation. */
const HELD_OUT = 3;
const isTuning = process.argv.includes("--tuning");
const letters = (text: string): string => text.replace(/[^\p{L}\p{N}]/gu, "");
const holds = (found: string, text: string): number => Number(letters(found).includes(letters(text)));

type Scores = { asked: number[]; unasked: number[]; chars: number[] };
const all: Scores[] = [];
for (const { id, turns, questions } of conversations) {
  for (const log of [archive.log(`group-${id}`, OVERHEARD), archive.log(id)]) {
    for (const { text, speaker, date } of turns) log.user(text, speaker, Date.parse(date));
  }
  await memory.warm({ chatId: id, workspace });
  const scores: Scores = { asked: [], unasked: [], chars: [] };
  for (const { question, evidence } of questions) {
    const wanted = turns.filter((turn) => evidence.includes(turn.id));
    const share = (found: string): number => mean(wanted.map(({ text }) => holds(found, text)));
    const attachment = await attached(id, question);
    scores.asked.push(share(await recall(`group-${id}`, question)));
    scores.unasked.push(share(attachment));
    scores.chars.push(attachment.length);
  }
  all.push(scores);
}
const figures = (some: Scores[]) => ({
  recall: percent(some.flatMap(({ asked }) => asked)),
  "attached unasked": percent(some.flatMap(({ unasked }) => unasked)),
  "mean characters attached": Math.round(mean(some.flatMap(({ chars }) => chars))),
});
console.table({
  "tuned on": figures(all.toSpliced(HELD_OUT, 1)),
  "held out": figures(all.slice(HELD_OUT, HELD_OUT + 1)),
  all: figures(all),
});

// Korean has no labelled questions. Each message is looked up by its two longest words, once as they stand and once
// without their last syllable, which is where particles and endings change.
const koreanLog = archive.log("Korean");
korean.forEach(({ q, a }, at) => {
  koreanLog.user(q, "민지", at * 86_400_000);
  koreanLog.assistant(a, at * 86_400_000);
});
const lookUps = { "as written": [] as number[], "endings cut": [] as number[], "endings changed": [] as number[] };
for (const { q } of korean) {
  const longest = (q.match(/[가-힣]{3,}/g) ?? []).sort((a, b) => b.length - a.length).slice(0, 2);
  if (longest.length < 2) continue;
  const cut = longest.map((word) => word.slice(0, -1));
  const queries = { "as written": longest, "endings cut": cut, "endings changed": cut.map((word) => `${word}는데`) };
  for (const [name, words] of Object.entries(queries)) {
    lookUps[name as keyof typeof lookUps].push(holds((await recall("Korean", words.join(" "))).slice(0, 400), q));
  }
}
console.log("Korean, found within the first 400 characters:");
console.table(Object.fromEntries(Object.entries(lookUps).map(([name, scores]) => [name, percent(scores)])));

const others: Record<string, object> = {};
for (const [language, facts] of Object.entries(FACTS)) {
  const log = archive.log(language);
  const talk = Object.values(SMALL_TALK).flatMap((lists) => lists[language as keyof typeof FACTS]);
  for (const [at, text] of [...talk, ...facts.map(([fact = ""]) => fact)].entries())
    log.user(text, "A", at * 86_400_000);
  log.user("?", "A", 0);
  const found = async (find: typeof recall): Promise<string> => {
    const scores: number[] = [];
    for (const [fact = "", question = ""] of facts) scores.push(holds(await find(language, question), fact));
    return percent(scores);
  };
  others[language] = { recall: await found(recall), "attached unasked": await found(attached) };
}
console.table(others);

// The three short chats hold the small talk itself, which is the hardest case.
console.log("Small talk that attaches something:");
const talk: Record<string, Record<string, string>> = {};
for (const [set, lists] of Object.entries(SMALL_TALK).slice(0, isTuning ? -1 : undefined)) {
  for (const [language, phrases] of Object.entries(lists)) {
    const chats = language === "English" ? conversations.map(({ id }) => id) : [language];
    const attaches: number[] = [];
    for (const chatId of chats) {
      for (const phrase of phrases) {
        attaches.push(Number((await attached(chatId, phrase)) !== ""));
        if (isTuning && attaches.at(-1)) console.log(`  ${phrase}`);
      }
    }
    talk[language] = { ...talk[language], [set]: percent(attaches) };
  }
}
console.table(talk);
await finish();

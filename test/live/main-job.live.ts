// The main job on a real model. Its words are random, and a model this small seldom writes a summary that passes the
// audit, so each step allows for both outcomes. Times are printed, and never asserted.
import { expect, test } from "vitest";
import { sum } from "../../common/compute.js";
import { diary, ledger, QUESTION } from "./diary.js";
import { IS_SHORT } from "./paths.js";
import { startProduct } from "./product.js";
import { startLlamaServer, startOllama } from "./servers.js";

const LOCKER = "55012";
const id = "smollm2";

// A tiny model may ramble up to the output limit. The short form has no time for that, and neither has conda-forge's
// llama-server, which uses no AVX and writes three tokens a second in a full window.
const llama = { provider: "llamacpp", id, start: startLlamaServer, maxTokens: 80 };
const SETUPS = [
  { name: "Ollama", provider: "ollama", id, start: () => startOllama(id), maxTokens: IS_SHORT ? 60 : undefined },
  { name: "llama-server, Chat Completions", ...llama },
  { name: "llama-server, Messages", ...llama, api: "anthropic-messages" },
];

async function talk(besom) {
  const { messages } = await besom.say(`Hello! My locker is number ${LOCKER}. ${QUESTION}`);
  expect(messages.map(({ text }) => text).join()).toMatch(/^[^⚠]/);
  expect(await besom.status()).toMatch(/\(no tools\)\n.* \/ 8,192 tokens/);
  expect(await besom.doctor()).toMatch(/smollm2 is ready, with a window of 8,192 tokens/);
}

/** Grows to below the earliest start of a compaction, and then past 6,000 tokens in one turn. */
async function compactAtTheLimit(besom, server, figures) {
  for (let size = await besom.size(); !besom.count(/compaction start$/); size = await besom.size()) {
    const isShortTurn = size > 4300 && !figures["short turn"];
    const text = isShortTurn ? QUESTION : size > 4300 ? ledger(Math.max(200, 6200 - size)) : diary(750);
    const from = server.evaluations().length;
    const { call } = await besom.say(text);
    await besom.compacted();
    const [turn, ...compaction] = server.evaluations().slice(from);
    const evaluated = sum(compaction, Number);
    if (isShortTurn) {
      figures["short turn"] = `${turn} of ${call.promptTokens} tokens evaluated`;
      expect(turn).toBeLessThan(call.promptTokens / 10);
    }
    if (!besom.count(/compaction start$/)) continue;
    figures["flush and summary"] = `${evaluated} of ${call.promptTokens} tokens evaluated`;
    expect(besom.calls.map(({ kind }) => kind)).toEqual(expect.arrayContaining(["memory-flush", "summary"]));
    // After a summary that passed, the server also reads the new prefix.
    if (!besom.count(/compaction complete$/)) expect(evaluated).toBeLessThan(Math.max(6000, call.promptTokens) / 10);
  }
}

async function outgrowTheWindow(besom, figures) {
  let last;
  while (!besom.count(/compaction complete$/)) {
    last = await besom.say(diary(750));
    if (last.offer) last = await besom.press(last.offer, "Go on without a summary");
  }
  figures["at the window"] = besom.shown(/^🧹 (Going on|Auto)/)?.text.replace(/\. .*/, "");
  const { call } = last?.call ? last : await besom.say(QUESTION);
  expect(call.body).toContain(LOCKER);
  expect(await besom.status()).toContain("Compactions: 1");
}

/** Writes while the server reads the instruction, and while the model writes. */
async function talkDuringCompact(besom, figures) {
  await besom.say(diary(750));
  await besom.compacted();
  const idle = [(await besom.say(QUESTION)).firstTokenMs, (await besom.say(QUESTION)).firstTokenMs];
  const busy = [];
  const started = performance.now();
  await besom.command("/compact", /^🧹/);
  const moments = [
    ({ kind }) => kind === "read",
    ({ kind, firstTokenAt }) => kind !== "read" && !firstTokenAt,
    ({ kind, firstTokenAt }) => kind !== "read" && firstTokenAt,
    ({ kind, firstTokenAt }) => kind === "summary" && firstTokenAt,
  ];
  for (const isMoment of moments) {
    const hasCome = () => besom.calls.some((call) => !call.isOver && isMoment(call));
    await besom.wait(() => !besom.isCompacting() || hasCome(), "a background call");
    if (besom.isCompacting()) busy.push((await besom.say(QUESTION)).firstTokenMs);
  }
  await besom.wait(() => besom.shown(/Compaction (complete|failed)|Nothing to compact/, started), "the outcome");
  figures["first token, idle"] = `${idle.join(", ")} ms`;
  figures["first token, while compacting"] = `${busy.join(", ")} ms`;
}

/** Without the audit, whatever the model writes to its end is stored. */
async function compactWithoutAudit(besom, server, figures) {
  await besom.restart({ compaction: { mode: "default", keepRecentTokens: 500 } });
  let outcome = "";
  for (let tries = 0; tries < 3 && !outcome.includes("complete"); tries++) {
    outcome = await besom.command("/compact", /Compaction (complete|failed)/);
  }
  expect(outcome).toMatch(/Compaction complete|cut off at the output limit|it was empty/);
  if (!outcome.includes("complete")) return;
  const isWarm = ({ kind, body, isOver }) => kind === "read" && isOver && body.includes('"Continue."');
  await besom.wait(() => besom.calls.some(isWarm), "the new prefix to be read");
  const from = server.evaluations().length;
  // Small talk, since a question that was asked before would have its old answers attached.
  const { call } = await besom.say("Thanks!");
  const [evaluated] = server.evaluations().slice(from);
  figures["first turn after a summary"] = `${evaluated} of ${call.promptTokens} tokens evaluated`;
  expect(evaluated).toBeLessThan(call.promptTokens / 4);
}

test.for(IS_SHORT ? SETUPS.slice(0, 1) : SETUPS)("$name: a chat outgrows the window and goes on", async (setup) => {
  const server = await setup.start();
  const besom = await startProduct(server.url, setup);
  const figures = {};

  await talk(besom);
  await compactAtTheLimit(besom, server, figures);
  if (!IS_SHORT) {
    await outgrowTheWindow(besom, figures);
    await talkDuringCompact(besom, figures);
    await compactWithoutAudit(besom, server, figures);
  }
  console.log(setup.name, figures);

  expect((await besom.say(QUESTION)).call.body).toContain(LOCKER);
  expect(besom.calls.filter(({ status }) => status >= 500)).toEqual([]);
  expect(server.log.filter((line) => /truncating|truncated = 1|context limit hit/.test(line))).toEqual([]);
});

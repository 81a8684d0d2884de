// Many random chats through the pure functions and the Messages route's encoder. `test/compaction` runs a few through the writer.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { chooseCut, overflowCut } from "../../src/context/cut.js";
import { planImageCleanup } from "../../src/context/media.js";
import { omitPruned } from "../../src/context/omitted.js";
import { toChunks } from "../../src/context/plain-text.js";
import { toPrompt } from "../../src/context/prompt.js";
import { planPrune, planSqueeze } from "../../src/context/prune.js";
import { activeBytes, contextTokens } from "../../src/context/size.js";
import { openRequest } from "../../src/context/summary.js";
import { abridge, textTokens } from "../../src/context/tokens.js";
import { buildView, extendView, projection } from "../../src/context/view.js";
import { prepare } from "../../src/model/anthropic/request.js";
import { faultIn, PromptCache, readPrompt } from "../fakes/anthropic-rules.js";
import { hasLoneSurrogate } from "../fakes/http.js";
import { tempFolder } from "../support/folder.js";
import { filler } from "../support/script.js";
import { History, image, limitsFor, settingsWith, text, thought } from "./history.js";
import { actions, editsIn, PICTURE, protectedButPruned } from "./steps.js";

const mediaFolder = tempFolder();
writeFileSync(join(mediaFolder, "a.png"), "pixels");
const traits = { tools: true, images: true, cache: "marked", maxOutput: 1000 };
const { contextPruning } = settingsWith();

class Chat extends History {
  readonly #cache = new PromptCache();
  #last;
  summarised = "";

  constructor(
    readonly limits,
    readonly official,
  ) {
    super({ system: filler(3000) });
  }

  edit(reason, replacements, midTurn) {
    if (replacements.length) this.add(projection(this.view, reason, replacements, midTurn));
  }

  compactAt({ keepFrom }, midTurn) {
    const { view, limits } = this;
    const chunks = toChunks(
      view.items.filter(({ seq }) => seq < keepFrom),
      limits.window / 2,
    );
    expect(Math.max(...chunks.map(textTokens))).toBeLessThanOrEqual(limits.window / 2);
    this.summarised += chunks.join();
    this.compact(keepFrom, { ...openRequest(view, keepFrom, limits.messageBudget), midTurn });
  }

  makeRoom(isRefused, midTurn) {
    for (let attempt = 1; (isRefused && attempt === 1) || contextTokens(this.view) > this.limits.fits; attempt++) {
      expect(attempt).toBeLessThanOrEqual(3);
      const cut = overflowCut(this.view, this.limits, 20_000, attempt);
      if (cut) this.compactAt(cut, midTurn);
      else this.edit("prune", planSqueeze(this.view, this.limits.limit, "[cleared]"), midTurn);
    }
  }

  /** Checks the request, and returns the maker of its answer. */
  async send(mark) {
    const { view, official } = this;
    const { messages, marks } = toPrompt(view);
    const request = { ...view.prefix, messages, maxTokens: 1, cache: { ttl: "5m", marks }, mediaFolder };
    const target = { ref: "m", id: "m", provider: { kind: "anthropic", official } };
    const { body } = await prepare(request, target, traits);
    const [raw, prompt] = [JSON.stringify(body), readPrompt(body)];
    expect(faultIn(body, String(body.betas), prompt)).toBeUndefined();
    expect([hasLoneSurrogate(raw), raw.includes(mark), raw.includes("No result was")]).toEqual([false, true, false]);
    const results = prompt.positions.filter(({ block }) => block.type === "tool_result");
    expect(results.length).toBe(view.items.filter(({ kind }) => kind === "result").length);
    expect(prompt.tokens).toBeLessThanOrEqual(this.limits.window);

    const { cache_read_input_tokens: read } = this.#cache.use(prompt, 0);
    const edits = editsIn(this.all);
    if (this.#last?.edits === edits) expect(read).toBe(this.#last.tokens);
    this.#last = { edits, tokens: prompt.tokens };
    const call = { promptTokens: prompt.tokens, estimate: view.estimate };
    return { call, thinking: thought({ type: "thinking", thinking: "", signature: prompt.signature }) };
  }

  async turn({ text: words, hasPicture, steps, reply, isRefused }, mark, isCold) {
    this.user(`${mark} ${words}`, ...(hasPicture ? [image()] : []));
    this.edit("images", planImageCleanup(this.view), false);
    expect(planImageCleanup(this.view)).toEqual([]);
    if (isCold) this.edit("prune", planPrune(this.view, this.limits.window, contextPruning), false);
    for (let step = 0; step <= steps.length; step++) {
      const isLast = step === steps.length;
      this.makeRoom(isRefused && isLast, step > 0);
      const { call, thinking } = await this.send(mark);
      const at = this.lastSeq;
      // One long step in each turn has more blocks than a cache marker looks back over.
      const outputs = [...(steps[step] ?? []), ...(step === 1 ? Array(12).fill("ok") : [])];
      const capped = outputs.map((output) =>
        output === PICTURE ? [image()] : abridge(output, this.limits.window / 9),
      );
      if (isLast) this.reply([thinking, text(`Reply. ${reply}`)]);
      else this.step(capped, { before: [thinking] });
      this.all[at].call = call;
    }
  }

  undo() {
    const last = this.view.summary?.entry;
    if (!last) return;
    this.activeFrom = last.previousFrom;
    this.add({ kind: "undo", compaction: last.seq });
  }
}

test("over random chats and edits, every request is valid, fits and extends the last, and no turn is lost", async () => {
  const seen = new Set<string>();
  const windows = fc.constantFrom(16_000, 32_000, 64_000);
  const property = fc.asyncProperty(windows, fc.boolean(), actions(30_000, 20), async (window, official, planned) => {
    const chat = new Chat(limitsFor(window), official);
    const marks: string[] = [];
    for (const [index, action] of planned.entries()) {
      if (action.kind === "turn") {
        marks.push(`<${index}>`);
        await chat.turn(action, `<${index}>`, planned[index - 1]?.kind === "pause");
      } else if (action.kind === "compact") {
        const cut = chooseCut(chat.view, chat.limits, 2000);
        if (cut) chat.compactAt(cut, false);
      } else if (action.kind === "undo") chat.undo();
      else expect(toPrompt(buildView(JSON.parse(JSON.stringify(chat.active))))).toEqual(toPrompt(chat.view));
    }
    const { active, view } = chat;
    const shortened = buildView(omitPruned(active));
    expect([toPrompt(shortened), activeBytes(shortened)]).toEqual([toPrompt(view), activeBytes(view)]);
    let extended = buildView([]);
    for (let count = 1; count <= active.length; count++) {
      const entries = active.slice(0, count);
      extended = extendView(extended, entries);
      expect(isDeepStrictEqual(extended, buildView(entries))).toBe(true);
    }
    const shown = JSON.stringify(toPrompt(chat.view)) + chat.summarised;
    expect(marks.filter((mark) => !shown.includes(mark))).toEqual([]);
    expect(protectedButPruned(chat.all)).toEqual([]);
    for (const { kind, reason, midTurn } of chat.all) seen.add(`${kind} ${reason} ${midTurn}`);
  });
  await fc.assert(property, { seed: 7, numRuns: 60, endOnFailure: true });
  const edits = [
    "compaction manual true",
    "projection prune false",
    "projection images false",
    "undo undefined undefined",
  ];
  expect([...seen]).toEqual(expect.arrayContaining(edits));
}, 60_000);

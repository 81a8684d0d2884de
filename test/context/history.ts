// Writes transcripts for tests of the pure functions.
import { agentDefaults } from "../../src/config/agent.js";
import type { Entry, EntryBody } from "../../src/context/entries.js";
import { limitsOf } from "../../src/context/limits.js";
import { assemble } from "../../src/context/summary.js";
import { buildView, EMPTY_PREFIX } from "../../src/context/view.js";
import { filler } from "../support/script.js";

export const settingsWith = (written = {}) => agentDefaults.parse(written);
export const limitsFor = (window, compaction = {}) => limitsOf(window, settingsWith({ compaction }).compaction);

export const text = (words) => ({ type: "text", text: words }) as const;
export const image = (file = "a.png", width = 1000, height = 1000) =>
  ({ type: "image", file, mediaType: "image/png", width, height }) as const;
export const thought = (data = {}) => ({ type: "thinking", native: { model: "m", data }, tokens: 20 }) as const;
const partsOf = (content) => (typeof content === "string" ? [text(content)] : content);

export class History {
  readonly all: Entry[] = [];
  activeFrom = 1;

  constructor(prefix = {}) {
    this.add({ ...EMPTY_PREFIX, system: "You help.", ...prefix });
  }

  get active() {
    return this.all.slice(this.activeFrom - 1);
  }

  get view() {
    return buildView(this.active);
  }

  get lastSeq() {
    return this.all.length;
  }

  add(body: EntryBody) {
    this.all.push({ ...body, seq: this.all.length + 1, at: 0 });
    return this;
  }

  user(words, ...more) {
    const sender = { id: "1", name: "Ann", role: "owner" } as const;
    return this.add({ kind: "user", sender, text: words, parts: [text(words), ...more] });
  }

  reply(content) {
    return this.add({ kind: "assistant", content: partsOf(content) });
  }

  /** A reply whose request the provider counted as `promptTokens`. */
  measuredReply(promptTokens, cleared?) {
    const usage = { input: promptTokens, cacheRead: 0, cacheWrite5m: 0, cacheWrite1h: 0, output: 1 };
    const call = { model: "m", usage, promptTokens, estimate: this.view.estimate, cleared };
    return this.add({ kind: "assistant", content: [text("OK.")], call });
  }

  /** One message with a call for each output, and then the results. */
  step(outputs, { tool = "read", input = {}, before = [] } = {}) {
    const ids = outputs.map((_, index) => `call${this.lastSeq}_${index}`);
    this.reply([...before, ...ids.map((id) => ({ type: "call", id, name: tool, input }))]);
    for (const [index, callId] of ids.entries()) {
      this.add({ kind: "result", callId, tool, parts: partsOf(outputs[index]), isError: false });
    }
    return this;
  }

  turns(count, chars = 2000) {
    for (let turn = 0; turn < count; turn++) this.user(filler(chars, this.lastSeq)).reply(filler(chars, this.lastSeq));
    return this;
  }

  project(replacements, midTurn = false) {
    const spoilsFrom = Math.min(...replacements.map(({ seq }) => seq));
    return this.add({ kind: "projection", reason: "prune", replacements, spoilsFrom, midTurn });
  }

  compact(keepFrom, { summary = "## Context\nThey talked.", midTurn = false, ...given } = {}) {
    const carried = { request: "", media: [], identifiers: [], ...given };
    const sizes = { tokensBefore: 0, tokensAfter: 0, keepFrom, previousFrom: this.activeFrom };
    const shown = assemble(summary, carried);
    this.add({ kind: "compaction", reason: "manual", summary, ...carried, text: shown, ...sizes, midTurn });
    this.activeFrom = keepFrom;
    return this.add({ ...this.view.prefix, ...this.all[0], midTurn } as EntryBody);
  }
}

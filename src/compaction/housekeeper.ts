// Puts a snapshot before a model: on the chat's cached prefix where that is possible, else as plain text in chunks.

import { sharedStart } from "../../common/text.js";
import { type Background, callModel } from "../agent/call.js";
import { type ModelProfile, requestFor } from "../agent/profile.js";
import type { UpkeepJob } from "../chat/upkeep-jobs.js";
import type { CacheEvent } from "../context/economy/cache-stats.js";
import { holdsMedia } from "../context/media.js";
import type { ToolDefinition } from "../context/messages.js";
import { toPrompt, withInstruction } from "../context/prompt.js";
import type { ModelRequest } from "../context/request.js";
import { calibration, contextTokens } from "../context/size.js";
import { textTokens } from "../context/tokens.js";
import { buildView, newestStep, type View, viewBefore } from "../context/view.js";
import { BadMediaError, OverflowError, RejectedError, StaleThinkingError } from "../model/errors.js";
import type { Model, ModelReply } from "../model/port.js";
import type { Runtime } from "../worker/runtime.js";
import { PLAIN_SYSTEM } from "./instructions.js";

/** Room beside an instruction: for the system prompt, the frames, the `remember` tool or a correction. */
const SPARE_TOKENS = 300;
const MAX_OUTPUT_TOKENS = 16_000;
/** Another model's tokenizer is unknown, so its chunks leave a margin. */
const CHUNK_MARGIN = 1.15;
/** A summary may be this much over its budget, and be cut to it. A local model is stopped there. */
const OVERRUN = 1.5;
const MAX_HALVINGS = 3;
/** A smaller refused request says nothing about the window. */
const SMALLEST_TELLING_TOKENS = 4000;

/** The model answered, but not with anything that can be used. */
export class UpkeepError extends Error {
  override readonly name = "UpkeepError";
}

export type Errand = { purpose: "flush" | "summary"; signal: AbortSignal; attempts: number; instructionTokens: number };

export type Routes<Result> = {
  /** Resolves to undefined if the model would not do it on this route. */
  onPrefix(ask: (instruction: string) => Promise<ModelReply>, shown: View): Promise<Result | undefined>;
  /** `room` is the most, in estimated tokens, that a text and the answer to it may hold together. */
  inPlainText(ask: (text: string, tools?: ToolDefinition[]) => Promise<ModelReply>, room: number): Promise<Result>;
};

type PlainAsk = { text: string; tools: ToolDefinition[]; promptTokens: number };

const spoilsPrefixRoute = (error: unknown): boolean =>
  [OverflowError, StaleThinkingError, BadMediaError, RejectedError].some((kind) => error instanceof kind);

export class Housekeeper {
  readonly touches: CacheEvent[] = [];
  brokenAnswers = 0;
  /** The newest view that a model was shown. On a local server it may be later than the snapshot. */
  latest: View;
  /** The last entry that a model was shown, if that was not all of the snapshot. */
  shownUpTo: number | undefined;
  /** The last instruction that was answered on the prefix, and the entry that it followed. */
  #answered: { instruction: string; after: number | undefined } | undefined;

  constructor(
    readonly runtime: Runtime,
    readonly job: UpkeepJob,
    readonly profile: ModelProfile,
    readonly view: View,
  ) {
    this.latest = view;
  }

  /** `name` is a model that the settings name for an errand. It has no fallback. */
  async modelFor(name: string | undefined, signal: AbortSignal): Promise<Model> {
    const model = name ? await this.runtime.models.get(name) : this.profile.model;
    await model.refresh?.(signal);
    return model;
  }

  async run<Result>(model: Model, errand: Errand, routes: Routes<Result>): Promise<Result> {
    const reserved = errand.instructionTokens + SPARE_TOKENS;
    const prefix = model.ref === this.profile.model.ref ? this.#cachedPrefix(reserved) : undefined;
    if (prefix) {
      try {
        const result = await routes.onPrefix((instruction) => this.#askOnPrefix(prefix, instruction, errand), prefix);
        if (prefix !== this.view && result !== undefined) this.shownUpTo = prefix.items.at(-1)?.seq;
        if (result !== undefined) return result;
      } catch (error) {
        if (!spoilsPrefixRoute(error)) throw error;
      }
    }
    const ratio = Math.max(1, calibration(this.view)) * CHUNK_MARGIN;
    let window = Math.min(model.traits.window, this.profile.limits.window) / ratio;
    let lastSent = 0;
    const ask = (text: string, tools: ToolDefinition[] = []) => {
      lastSent = textTokens(PLAIN_SYSTEM + text + JSON.stringify(tools));
      return this.#askPlainly(model, { text, tools, promptTokens: Math.ceil(lastSent * ratio) }, errand);
    };
    for (let halvings = 0; ; halvings++) {
      try {
        return await routes.inPlainText(ask, window - reserved);
      } catch (error) {
        // The real window is below what was refused, however large it was said to be.
        window = Math.min(window / 2, Math.max(lastSent * 0.75, SMALLEST_TELLING_TOKENS));
        if (!(error instanceof OverflowError) || halvings === MAX_HALVINGS || window < 2 * reserved) throw error;
      }
    }
  }

  get #maxTextTokens(): number {
    return (this.profile.limits.summaryBudget * OVERRUN) / calibration(this.view);
  }

  #hasRoom(view: View, reserved: number): boolean {
    const { model, limits } = this.profile;
    // A local server's window is all there is, so the answer must fit it too.
    const most = model.traits.localServer ? limits.window - limits.summaryBudget : limits.fits;
    return contextTokens(view) + reserved <= most && !holdsMedia(view);
  }

  /** As much of the chat's own request as the provider has cached and has room for, if that is enough for the job. */
  #cachedPrefix(reserved: number): View | undefined {
    const { job, profile, view } = this;
    const { cache, localServer } = profile.model.traits;
    const overflowed = job.kind === "compact" && job.reason === "overflow";
    // A local server that has lost the prefix would have to read it again for the next reply anyway.
    const isWarm = localServer || (cache !== "none" && Date.now() < job.cache.expiresAt);
    if (isWarm && !overflowed && this.#hasRoom(view, reserved)) return view;
    // Its cache serves any start of a prompt, not only one at which a request has ended.
    const start = localServer && job.kind === "compact" ? viewBefore(view, job.keepFrom) : undefined;
    return start && this.#hasRoom(start, reserved) ? start : undefined;
  }

  /** A local server caches one history, so going back to the snapshot would cost the next reply all the turns since. */
  async #followChat(reserved: number): Promise<View> {
    const { state, entries } = await this.runtime.store.load(this.job.chat.id);
    const view = buildView(entries);
    const isSameHistory = state?.epoch === this.job.epoch && !newestStep(view.items).open.length;
    if (isSameHistory && this.#hasRoom(view, reserved)) this.latest = view;
    return this.latest;
  }

  async #askOnPrefix(prefix: View, instruction: string, errand: Errand): Promise<ModelReply> {
    const { job, profile } = this;
    const tokens = textTokens(instruction);
    const where = { ttl: job.cache.ttl, effort: job.effort, mediaFolder: this.runtime.home.media(job.chat.id) };
    const maxTextTokens = this.#maxTextTokens;
    let after: number | undefined;
    const requestOn = (view: View): ModelRequest => {
      const prompt = withInstruction(toPrompt(view), instruction);
      const request = requestFor(profile, view, prompt, where);
      after = view.items.at(-1)?.seq;
      // A correction repeats most of the instruction, and to read that again would take it out of the cache.
      const cached = this.#answered?.after === after ? sharedStart(instruction, this.#answered?.instruction ?? "") : "";
      const block = (prompt.messages.at(-1)?.content.length ?? 1) - 1;
      const sliceFrom = { message: prompt.messages.length - 1, block, tokens: textTokens(cached) };
      return { ...request, promptTokens: request.promptTokens + tokens, sliceFrom, maxTextTokens };
    };
    const update = prefix === this.view ? async () => requestOn(await this.#followChat(tokens)) : undefined;
    const { reply, startedAt } = await this.#call(profile.model, requestOn(prefix), errand, update);
    this.#answered = { instruction, after };
    this.touches.push({ kind: "upkeep", at: startedAt, usage: reply.usage, purpose: errand.purpose });
    return reply;
  }

  async #askPlainly(model: Model, { text, tools, promptTokens }: PlainAsk, errand: Errand): Promise<ModelReply> {
    const { window, maxOutput } = model.traits;
    const request: ModelRequest = {
      system: PLAIN_SYSTEM,
      tools,
      messages: [{ role: "user", content: [{ type: "text", text }] }],
      maxTokens: Math.min(MAX_OUTPUT_TOKENS, maxOutput, Math.floor(window / 4)),
      maxTextTokens: this.#maxTextTokens,
      promptTokens,
      mediaFolder: this.runtime.home.media(this.job.chat.id),
    };
    return (await this.#call(model, request, errand)).reply;
  }

  async #call(
    model: Model,
    request: ModelRequest,
    { purpose, signal, attempts }: Errand,
    update?: Background["update"],
  ): ReturnType<typeof callModel> {
    const { chat, session, payer } = this.job;
    const account = { chatId: chat.id, session: session.number, purpose, payer };
    const isAwaited = async () => Boolean((await this.runtime.store.state(chat.id))?.turn?.awaitsUpkeep);
    const onBroken = () => void this.brokenAnswers++;
    const background = { isAwaited, update };
    const answer = await callModel(this.runtime, { model, request, account, signal, attempts, background, onBroken });
    if (answer.reply.stop === "refusal") throw new UpkeepError(`The model refused to write the ${purpose}.`);
    return answer;
  }
}

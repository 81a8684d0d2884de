// Calls the model for an upkeep job: on the chat's cached prefix where that is possible, else with plain text in chunks.

import type { Logger } from "pino";
import { SetupError } from "../../common/errors.js";
import { sharedStart } from "../../common/text.js";
import type { ChatStore } from "../chat/store/store.js";
import type { Failed, UpkeepJob } from "../chat/upkeep-jobs.js";
import type { Home } from "../config/home.js";
import type { CacheEvent } from "../context/economy/cache-stats.js";
import { holdsMedia } from "../context/media.js";
import type { ToolDefinition } from "../context/messages.js";
import { toPrompt, withInstruction } from "../context/prompt.js";
import type { ModelRequest } from "../context/request.js";
import { calibration, contextTokens } from "../context/size.js";
import { textTokens } from "../context/tokens.js";
import { buildView, newestStep, type View, viewBefore } from "../context/view.js";
import type { Memory } from "../memory/memory.js";
import {
  BadMediaError,
  ModelError,
  OverflowError,
  RejectedError,
  RetryLaterError,
  StaleThinkingError,
} from "../model/errors.js";
import type { Model, ModelReply } from "../model/port.js";
import type { Background, CallModel, ModelAnswer } from "../requests/caller.js";
import type { ModelServices } from "../requests/profile.js";
import { type ModelProfile, requestFor } from "../requests/profile.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { Meter } from "../usage/port.js";
import { BudgetError } from "../usage/port.js";
import { PLAIN_SYSTEM } from "./instructions.js";
import type { CompactionStore } from "./store.js";

/** Room beside an instruction: for the system prompt, the frames, the `remember` tool or a correction. */
const SPARE_TOKENS = 300;
const MAX_OUTPUT_TOKENS = 16_000;
/** Another model's tokenizer is unknown, so its chunks leave a margin. */
const CHUNK_MARGIN = 1.15;
/** A summary may be this much over its budget, and be cut to it. A local model is stopped there. */
const OVERRUN = 1.5;
const MAX_HALVINGS = 3;
/** A refused request shows that the window is smaller, but no window is taken to be smaller than this. */
const SMALLEST_WINDOW_GUESS = 4000;

/** The model answered, but not with anything that can be used. */
export class UnusableAnswerError extends Error {
  override readonly name = "UpkeepError";
}

export type UpkeepServices = ModelServices & {
  home: Home;
  store: ChatStore;
  compactions: CompactionStore;
  memory: Memory;
  toolbox: Pick<Toolbox, "find">;
  callModel: CallModel;
  meter: Meter;
  log: Logger;
};

type CallOptions = {
  purpose: "flush" | "summary" | "consolidation";
  signal: AbortSignal;
  attempts: number;
  instructionTokens: number;
};

export type Routes<Result> = {
  /** Resolves to undefined if the model would not do it on this route. */
  onPrefix(ask: (instruction: string) => Promise<ModelReply>, shown: View): Promise<Result | undefined>;
  /** `room` is the most, in estimated tokens, that a text and the answer to it may hold together. */
  inPlainText(ask: (text: string, tools?: ToolDefinition[]) => Promise<ModelReply>, room: number): Promise<Result>;
};

type PlainAsk = { text: string; tools: ToolDefinition[]; promptTokens: number };

const needsPlainText = (error: unknown): boolean =>
  [OverflowError, StaleThinkingError, BadMediaError, RejectedError].some((kind) => error instanceof kind);

export class CompactionCaller {
  /** The calls that read the chat's cached prefix. */
  readonly touches: CacheEvent[] = [];
  brokenAnswers = 0;
  /** The newest view that a model was shown. On a local server it may be later than the snapshot. */
  latest: View;
  /** The last entry that a model was shown, if that was not all of the snapshot. */
  shownUpTo: number | undefined;
  /** The last instruction that was answered on the prefix, and the entry that it followed. */
  #answered: { instruction: string; after: number | undefined } | undefined;

  constructor(
    readonly services: UpkeepServices,
    readonly job: UpkeepJob,
    readonly profile: ModelProfile,
    readonly view: View,
  ) {
    this.latest = view;
  }

  /** `name` is the model that the settings give for the flush or the summary. It has no fallback. */
  async modelFor(name: string | undefined, signal: AbortSignal): Promise<Model> {
    const model = name ? await this.services.models.get(name) : this.profile.model;
    await model.refresh?.(signal);
    return model;
  }

  async run<Result>(model: Model, options: CallOptions, routes: Routes<Result>): Promise<Result> {
    const reserved = options.instructionTokens + SPARE_TOKENS;
    const prefix = model.ref === this.profile.model.ref ? this.#cachedPrefix(reserved) : undefined;
    if (prefix) {
      try {
        const result = await routes.onPrefix((instruction) => this.#askOnPrefix(prefix, instruction, options), prefix);
        if (prefix !== this.view && result !== undefined) this.shownUpTo = prefix.items.at(-1)?.seq;
        if (result !== undefined) return result;
      } catch (error) {
        if (!needsPlainText(error)) throw error;
      }
    }
    const ratio = Math.max(1, calibration(this.view)) * CHUNK_MARGIN;
    let window = Math.min(model.traits.window, this.profile.limits.window) / ratio;
    let lastSent = 0;
    const ask = (text: string, tools: ToolDefinition[] = []) => {
      lastSent = textTokens(PLAIN_SYSTEM + text + JSON.stringify(tools));
      return this.#askPlainly(model, { text, tools, promptTokens: Math.ceil(lastSent * ratio) }, options);
    };
    for (let halvings = 0; ; halvings++) {
      try {
        return await routes.inPlainText(ask, window - reserved);
      } catch (error) {
        // The real window is below what was refused, however large it was said to be.
        window = Math.min(window / 2, Math.max(lastSent * 0.75, SMALLEST_WINDOW_GUESS));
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
    // A local server's cache also serves a shorter start of the prompt.
    const start = localServer && job.kind === "compact" ? viewBefore(view, job.keepFrom) : undefined;
    return start && this.#hasRoom(start, reserved) ? start : undefined;
  }

  /** The chat's newest view. A local server caches one prompt, so the older snapshot would evict the turns since. */
  async #followChat(reserved: number): Promise<View> {
    const { store } = this.services;
    const { chat, session, epoch } = this.job;
    const { state, entries } = await store.load(chat.id);
    if (state?.epoch !== epoch) return this.latest;
    const view = buildView(await store.withPrunedText(chat.id, session.number, entries));
    if (!newestStep(view.items).open.length && this.#hasRoom(view, reserved)) this.latest = view;
    return this.latest;
  }

  async #askOnPrefix(prefix: View, instruction: string, options: CallOptions): Promise<ModelReply> {
    const { job, profile } = this;
    const tokens = textTokens(instruction);
    const where = { ttl: job.cache.ttl, effort: job.effort, mediaFolder: this.services.home.media(job.chat.id) };
    const maxTextTokens = this.#maxTextTokens;
    let after: number | undefined;
    const requestOn = (view: View): ModelRequest => {
      const prompt = withInstruction(toPrompt(view), instruction);
      const request = requestFor(profile, view, prompt, where);
      after = view.items.at(-1)?.seq;
      // A correction starts like the first instruction. That start is cached, and need not be sent in slices.
      const cached = this.#answered?.after === after ? sharedStart(instruction, this.#answered?.instruction ?? "") : "";
      const block = (prompt.messages.at(-1)?.content.length ?? 1) - 1;
      const sliceFrom = { message: prompt.messages.length - 1, block, tokens: textTokens(cached) };
      return { ...request, promptTokens: request.promptTokens + tokens, sliceFrom, maxTextTokens };
    };
    const update = prefix === this.view ? async () => requestOn(await this.#followChat(tokens)) : undefined;
    const { reply, startedAt } = await this.#call(profile.model, requestOn(prefix), options, update);
    this.#answered = { instruction, after };
    const { purpose } = options;
    const { usage, cleared } = reply;
    if (purpose !== "consolidation") this.touches.push({ kind: "upkeep", at: startedAt, usage, cleared, purpose });
    return reply;
  }

  async #askPlainly(model: Model, { text, tools, promptTokens }: PlainAsk, options: CallOptions): Promise<ModelReply> {
    const { window, maxOutput } = model.traits;
    const request: ModelRequest = {
      system: PLAIN_SYSTEM,
      tools,
      messages: [{ role: "user", content: [{ type: "text", text }] }],
      maxTokens: Math.min(MAX_OUTPUT_TOKENS, maxOutput, Math.floor(window / 4)),
      maxTextTokens: this.#maxTextTokens,
      promptTokens,
      mediaFolder: this.services.home.media(this.job.chat.id),
    };
    return (await this.#call(model, request, options)).reply;
  }

  async #call(
    model: Model,
    request: ModelRequest,
    { purpose, signal, attempts }: CallOptions,
    update?: Background["update"],
  ): Promise<ModelAnswer> {
    const { chat, session, payer } = this.job;
    const account = { chatId: chat.id, session: session.number, purpose, payer };
    const isAwaited = async () =>
      purpose !== "consolidation" &&
      (await this.services.store.state(chat.id))?.turn?.phase.kind === "awaitingCompaction";
    const onBroken = () => void this.brokenAnswers++;
    const background = { isAwaited, update };
    const answer = await this.services.callModel({ model, request, account, signal, attempts, background, onBroken });
    if (answer.reply.stop === "refusal") throw new UnusableAnswerError(`The model refused to write the ${purpose}.`);
    return answer;
  }
}

const USUAL_TIMEOUT_SECONDS = 180;
const FLUSH_MS = 30_000;

type Purpose = CallOptions["purpose"];

/**
 * The time for the flush, or for the whole compaction. Unless the settings bound it, a local model has no deadline:
 * its calls give way to replies, and each ends if the server is silent for longer than its measured speed explains.
 */
export function allowedMs(purpose: Purpose, timeoutSeconds: number | undefined, isLocal: boolean): number | undefined {
  if (isLocal && timeoutSeconds === undefined) return undefined;
  const wholeMs = Math.ceil((timeoutSeconds ?? USUAL_TIMEOUT_SECONDS) * 1000);
  if (purpose !== "flush") return wholeMs;
  return Math.min(Math.ceil(wholeMs / 3), isLocal ? wholeMs : FLUSH_MS);
}

/** Starts the clock. The summary's time includes the flush, so a local model for either one lifts that deadline. */
export async function deadlineOf({ services, profile }: CompactionCaller, purpose: Purpose): Promise<AbortSignal> {
  const { model, memoryFlush, timeoutSeconds } = profile.settings.compaction;
  const names = [...(memoryFlush.enabled ? [memoryFlush.model] : []), ...(purpose === "summary" ? [model] : [])];
  // A model that cannot be opened fails its own call.
  const models = await Promise.all(
    names.map((name) => (name ? services.models.get(name).catch(() => {}) : profile.model)),
  );
  const isLocal = models.some((each) => each?.traits.localServer);
  const ms = allowedMs(purpose, timeoutSeconds, isLocal);
  return ms === undefined ? new AbortController().signal : AbortSignal.timeout(ms);
}

/** What to tell the chat, if the error is one that upkeep expects to meet. Any other is thrown again. */
export function failureOf(error: unknown, deadline?: AbortSignal): Failed {
  if (deadline?.aborted) return { failure: "The model did not answer in time." };
  if (error instanceof RetryLaterError) return { failure: error.message, outage: { waitMs: error.waitMs } };
  const isExpected = [ModelError, UnusableAnswerError, BudgetError, SetupError].some((kind) => error instanceof kind);
  if (isExpected) return { failure: (error as Error).message };
  throw error;
}

// Puts a snapshot before a model: on the chat's cached prefix where that is possible, else as plain text in chunks.
import { callModel } from "../agent/call.js";
import { type Profile, requestFor } from "../agent/profile.js";
import type { RhythmEvent } from "../context/economy.js";
import { holdsMedia } from "../context/media.js";
import { toPrompt, withInstruction } from "../context/prompt.js";
import { calibration, contextTokens } from "../context/size.js";
import { textTokens } from "../context/tokens.js";
import type { View } from "../context/view.js";
import { BadMediaError, OverflowError, RejectedError, StaleThinkingError } from "../model/errors.js";
import type { Model, ModelReply, ModelRequest, ToolDefinition } from "../model/port.js";
import type { Runtime } from "../worker/runtime.js";
import { PLAIN_SYSTEM } from "./instructions.js";
import type { UpkeepJob } from "./jobs.js";

/** Room beside an instruction: for the system prompt, the frames, the `remember` tool or a correction. */
const SPARE_TOKENS = 300;
const MAX_OUTPUT_TOKENS = 16_000;
/** Another model's tokenizer is unknown, so its chunks leave a margin. */
const CHUNK_MARGIN = 1.15;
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
  onPrefix(ask: (instruction: string) => Promise<ModelReply>): Promise<Result | undefined>;
  /** `room` is the most, in estimated tokens, that a text and the answer to it may hold together. */
  inPlainText(ask: (text: string, tools?: ToolDefinition[]) => Promise<ModelReply>, room: number): Promise<Result>;
};

type PlainAsk = { text: string; tools: ToolDefinition[]; promptTokens: number };

const spoilsPrefixRoute = (error: unknown): boolean =>
  [OverflowError, StaleThinkingError, BadMediaError, RejectedError].some((kind) => error instanceof kind);

export class Housekeeper {
  readonly touches: RhythmEvent[] = [];

  constructor(
    readonly runtime: Runtime,
    readonly job: UpkeepJob,
    readonly profile: Profile,
    readonly view: View,
  ) {}

  /** `modelName` is a model that the settings name for this errand. It has no fallback. */
  async run<Result>(modelName: string | undefined, errand: Errand, routes: Routes<Result>): Promise<Result> {
    const model = modelName ? await this.runtime.models.get(modelName) : this.profile.model;
    const reserved = errand.instructionTokens + SPARE_TOKENS;
    if (this.#canUsePrefix(model, reserved)) {
      try {
        const result = await routes.onPrefix((instruction) => this.#askOnPrefix(instruction, errand));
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

  #canUsePrefix(model: Model, reserved: number): boolean {
    const { job, profile, view } = this;
    const isWarm = model.traits.cache !== "none" && Date.now() < job.cache.expiresAt;
    const fits = contextTokens(view) + reserved <= profile.limits.fits;
    const overflowed = job.kind === "compact" && job.reason === "overflow";
    return model.ref === profile.model.ref && isWarm && fits && !overflowed && !holdsMedia(view);
  }

  async #askOnPrefix(instruction: string, errand: Errand): Promise<ModelReply> {
    const { job, profile, view } = this;
    const where = { ttl: job.cache.ttl, mediaFolder: this.runtime.home.media(job.chat.id) };
    const request = requestFor(profile, view, withInstruction(toPrompt(view), instruction), where);
    request.promptTokens += textTokens(instruction);
    const { reply, startedAt } = await this.#call(profile.model, request, errand);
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
      promptTokens,
      mediaFolder: this.runtime.home.media(this.job.chat.id),
    };
    return (await this.#call(model, request, errand)).reply;
  }

  async #call(
    model: Model,
    request: ModelRequest,
    { purpose, signal, attempts }: Errand,
  ): ReturnType<typeof callModel> {
    const { chat, session, payer } = this.job;
    const account = { chatId: chat.id, session: session.number, purpose, payer };
    const answer = await callModel(this.runtime, { model, request, account, signal, attempts });
    if (answer.reply.stop === "refusal") throw new UpkeepError(`The model refused to write the ${purpose}.`);
    return answer;
  }
}

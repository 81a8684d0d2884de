// Sends a request, and again in another dialect for as long as the server's refusal names something to change.

import type { OpenAI } from "openai";
import type { ModelRequest, ModelTraits } from "../../context/request.js";
import { OverflowError, StaleThinkingError } from "../errors.js";
import { attempt, classify, type Failure } from "../failure.js";
import type { CallOptions, ModelReply } from "../port.js";
import { reasoningFilters } from "../reasoning-tags.js";
import { settle } from "../reply.js";
import { blameWindow, padded, replyRoom, type Target } from "../route.js";
import { describe, usesResponses } from "./client.js";
import * as completionsReply from "./completions-reply.js";
import * as completionsRequest from "./completions-request.js";
import type { Exchange } from "./dialect.js";
import { adapt, assumedDialect, type Dialect, nearestLevel } from "./dialect.js";
import * as responsesReply from "./responses-reply.js";
import * as responsesRequest from "./responses-request.js";
import { finalUsage } from "./usage.js";
import type { Protocol } from "./wire.js";
import { blamesModelsCall, eventsOf, unreadableCall } from "./wire.js";

const COMPLETIONS: Protocol = { prepare: completionsRequest.prepare, readReply: completionsReply.readReply };
const RESPONSES: Protocol = { prepare: responsesRequest.prepare, readReply: responsesReply.readReply };

/** OpenRouter takes no limit of 0, and some of its providers none below this. */
const RENEWAL_TOKENS = 16;
const STALE_REASONING =
  /invalid_encrypted_content|encrypted content.*(verified|decrypted)|without its required|\brs_\w+\W+not found/is;

export class Sender {
  #dialect: Dialect;
  readonly #protocol: Protocol;
  readonly #newFilter: ReturnType<typeof reasoningFilters>;

  constructor(
    private readonly client: OpenAI,
    private readonly target: Target,
  ) {
    this.#dialect = assumedDialect(target);
    this.#protocol = usesResponses(target.provider) ? RESPONSES : COMPLETIONS;
    this.#newFilter = reasoningFilters(target.id);
  }

  /** The traits, less what the server has refused. */
  narrow(traits: ModelTraits, { refusesTools, maxOutput = traits.maxOutput } = this.#dialect): ModelTraits {
    return { ...traits, tools: traits.tools && !refusesTools, maxOutput: Math.min(traits.maxOutput, maxOutput) };
  }

  async send(request: ModelRequest, traits: ModelTraits, options: CallOptions): Promise<ModelReply> {
    const known = this.#dialect;
    for (let dialect = known; ; ) {
      const outcome = await this.#attempt(request, this.narrow(traits, dialect), dialect, options);
      if ("retryIn" in outcome) {
        dialect = outcome.retryIn;
        continue;
      }
      // A refusal may have been misread, so a change is kept only once it has led to a reply.
      if (dialect !== known) this.#learn(dialect);
      return request.maxTokens === 0 ? { ...outcome, content: [], stop: "length" } : outcome;
    }
  }

  #learn(dialect: Dialect): void {
    const { log, ref } = this.target;
    if (dialect.refusesTools && !this.#dialect.refusesTools) {
      log.warn({ model: ref }, "the server takes no tools for this model, so it chats without them");
    }
    log.debug({ model: ref, dialect }, "requests adapted to the server");
    this.#dialect = dialect;
  }

  async #attempt(
    request: ModelRequest,
    traits: ModelTraits,
    dialect: Dialect,
    { signal, onText, onUsage }: CallOptions,
  ): Promise<ModelReply | { retryIn: Dialect }> {
    const { client, target } = this;
    const room = replyRoom(request.maxTokens || RENEWAL_TOKENS, padded(request.promptTokens), traits);
    const effort = dialect.needsEffortNone ? "none" : nearestLevel(request.effort, dialect.refusedEfforts);
    const exchange: Exchange = { request, target, traits, dialect, maxTokens: room.tokens, effort };
    const { path, body, files } = await this.#protocol.prepare(exchange);
    let hasOutput = false;

    const failed = (failure: Failure): ModelReply | { retryIn: Dialect } => {
      const error = classify(target, failure, files);
      if (typeof failure === "string" || error instanceof OverflowError) throw error;
      if (STALE_REASONING.test(`${failure.code} ${failure.message}`)) {
        throw new StaleThinkingError("The model refused its earlier thinking.");
      }
      if (blamesModelsCall(failure)) {
        const call = unreadableCall(request);
        if (!call) throw error;
        return { ...settle([call], "end", request), ...finalUsage(undefined, exchange, 0) };
      }
      // A renewal is worth nothing in any other form than that of the request which it repeats.
      const mayRetry = !hasOutput && request.maxTokens > 0 && !(error instanceof StaleThinkingError);
      const retryIn = mayRetry && adapt(exchange, body, failure);
      if (!retryIn) throw error;
      return { retryIn };
    };

    return attempt(
      signal,
      async (own) => {
        const sent = client.post(path, { body: { ...body, ...request.extraBody }, signal: own, stream: true });
        const reply = await this.#protocol.readReply(eventsOf(await sent.asResponse()), exchange, {
          text: this.#newFilter(onText),
          onUsage(usage) {
            hasOutput ||= usage.output > 0;
            onUsage?.(usage);
          },
        });
        return blameWindow(reply, room.tight);
      },
      (error) => failed(describe(error)),
    );
  }
}

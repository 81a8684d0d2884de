// Sends a request, and retries with an adapted dialect as long as the server's error names something to change.

import type { OpenAI } from "openai";
import { type ModelRequest, type ModelTraits, shortTtl } from "../../context/request.js";
import { OverflowError, StaleThinkingError } from "../errors.js";
import { callAbortably, classify, type Failure } from "../failure.js";
import type { CallOptions, ModelReply } from "../port.js";
import { reasoningFilters } from "../reasoning-tags.js";
import { finishReply } from "../reply.js";
import { replyRoom, type Target, withWindowStop } from "../route.js";
import { toFailure, usesResponses } from "./client.js";
import { completions } from "./completions.js";
import { type Attempt, adapt, assumedDialect, type Dialect, nearestLevel } from "./dialect.js";
import { responses } from "./responses.js";
import { blamesModelsCall, eventsOf, finalUsage, unreadableCall } from "./wire.js";

/** OpenRouter takes no limit of 0, and some of its providers none below this. */
const RENEWAL_TOKENS = 16;
const STALE_REASONING =
  /invalid_encrypted_content|encrypted content.*(verified|decrypted)|without its required|\brs_\w+\W+not found/is;

export function adaptiveSender(client: OpenAI, target: Target) {
  const { log, ref } = target;
  const format = usesResponses(target.provider) ? responses : completions;
  const newFilter = reasoningFilters(target.id);
  let learnt = assumedDialect(target);

  /** The traits, less what the server has refused. */
  function narrow(traits: ModelTraits, dialect = learnt): ModelTraits {
    const { refusesTools, refusedFields, maxOutput = traits.maxOutput } = dialect;
    return {
      ...traits,
      tools: traits.tools && !refusesTools,
      maxOutput: Math.min(traits.maxOutput, maxOutput),
      ...(refusedFields.includes("prompt_cache_options") && { cacheTtls: [shortTtl(traits.cacheTtls)] }),
    };
  }

  /** `adapted` is the dialect of a retry. */
  async function send(request: ModelRequest, traits: ModelTraits, options: CallOptions, adapted?: Dialect) {
    const dialect = adapted ?? learnt;
    const outcome = await sendOnce({ request, target, traits: narrow(traits, dialect), dialect }, options);
    if ("retryIn" in outcome) return send(request, traits, options, outcome.retryIn);
    // The error may have been misread, so a change of dialect is kept only once it has led to a reply.
    if (adapted) learn(adapted);
    return request.maxTokens === 0 ? ({ ...outcome, content: [], stop: "length" } satisfies ModelReply) : outcome;
  }

  function learn(dialect: Dialect): void {
    if (dialect.refusesTools && !learnt.refusesTools) {
      log.warn({ model: ref }, "the server takes no tools for this model, so it chats without them");
    }
    log.debug({ model: ref, dialect }, "requests adapted to the server");
    learnt = dialect;
  }

  async function sendOnce(base: Omit<Attempt, "maxTokens" | "effort">, { signal, onText, onUsage }: CallOptions) {
    const { request, traits, dialect } = base;
    const room = replyRoom(request.maxTokens || RENEWAL_TOKENS, request.promptTokens, traits);
    const effort = dialect.needsEffortNone ? "none" : nearestLevel(request.effort, dialect.refusedEfforts);
    const attempt: Attempt = { ...base, maxTokens: room.tokens, effort };
    const { path, body, files } = await format.prepare(attempt);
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
        return { ...finishReply([call], "end", request), ...finalUsage(undefined, attempt, 0) };
      }
      // A cache renewal must repeat the earlier request exactly, so it is never retried in another dialect.
      const mayRetry = !hasOutput && request.maxTokens > 0 && !(error instanceof StaleThinkingError);
      const retryIn = mayRetry && adapt(attempt, body, failure);
      if (!retryIn) throw error;
      return { retryIn };
    };

    return callAbortably(
      signal,
      async (own) => {
        const sent = client.post(path, { body: { ...body, ...request.extraBody }, signal: own, stream: true });
        const reply = await format.readReply(eventsOf(await sent.asResponse()), attempt, {
          text: newFilter(onText),
          onUsage(usage) {
            hasOutput ||= usage.output > 0;
            onUsage?.(usage);
          },
        });
        return withWindowStop(reply, room.tight);
      },
      (error) => failed(toFailure(error)),
    );
  }

  return { narrow, send };
}

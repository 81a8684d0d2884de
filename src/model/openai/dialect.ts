// Servers that speak OpenAI's APIs differ in what they accept. A route starts with what nearly all accept, and learns
// the rest from their error responses, which are not billed.

import type { Effort } from "../../config/agent.js";
import type { ModelRequest, ModelTraits } from "../../context/request.js";
import { type ErrorResponse, errorText, NO_TOOLS } from "../failure.js";
import type { Target } from "../route.js";
import { knownHost } from "./client.js";

/** The fields that a request can do without, and how a refusal names each. */
const OPTIONAL_FIELDS = {
  stream_options: /stream_options|include_usage/,
  max_tokens: /max_tokens/,
  max_completion_tokens: /max_completion_tokens/,
  max_output_tokens: /max_output_tokens/,
  prompt_cache_key: /prompt_cache_key/,
  prompt_cache_options: /prompt_cache_options|\b12h\b/,
  include: /\binclude\b|encrypted.content/i,
};
type OptionalField = keyof typeof OPTIONAL_FIELDS;

export type Dialect = {
  refusedFields: OptionalField[];
  refusedEfforts: EffortLevel[];
  /** It takes tools only while the model does not reason. */
  needsEffortNone: boolean;
  refusesTools: boolean;
  refusesSystemRole: boolean;
  /** It refuses even the call ids that its model wrote. */
  refusesOwnIds: boolean;
  /** The user comes first, and never directly after a tool. */
  strictOrder: boolean;
  /** Which of the assistant's messages carry reasoning: those where this model wrote some, all, or none. */
  reasoning: "own" | "required" | "refused";
  maxOutput?: number;
};

export function assumedDialect({ id, provider }: Target): Dialect {
  const host = knownHost(provider);
  const isLenient = host === "google" || (host === "openai" && provider.official) || id.includes("claude");
  return {
    // OpenAI's reasoning models refuse the older name, and many other servers know no other.
    refusedFields: host === "openai" || host === "azure" ? ["max_tokens"] : [],
    refusedEfforts: [],
    needsEffortNone: false,
    refusesTools: false,
    refusesSystemRole: false,
    refusesOwnIds: false,
    strictOrder: !isLenient,
    reasoning: /\.(deepseek\.com|moonshot\.(ai|cn)|kimi\.com)\b/.test(`${provider.baseUrl}`) ? "required" : "own",
  };
}

export type Attempt = {
  request: ModelRequest;
  target: Target;
  traits: ModelTraits;
  dialect: Dialect;
  maxTokens: number;
  effort: EffortLevel | undefined;
};

type Refused = Attempt & { said: string; body: Record<string, unknown> };
/** Returns a change only if it would alter the request, so that the retries come to an end. */
type Rule = (refused: Refused) => Partial<Dialect> | false;

const UNSUPPORTED =
  /unsupported|not (\w+ )?(support|permitted|allowed|enabled|recognized)|n't support|unknown|unrecognized|unexpected|extra.(inputs|forbidden|fields)/i;
/** Looser wordings than `NO_TOOLS`. They are safe here, where a wrong guess costs only one more attempt. */
const MAYBE_NO_TOOLS =
  /support for (tool|function)|(tool|function)[\w`'" -]{0,24}(not |un)(supported|enabled|available)/i;
/** An error that matches is about one tool, or tools combined with something else. The model can still call tools. */
const NOT_ALL_TOOLS = /schema|tools\W{1,2}\d|function_declarations|parameters\.|effort|\bstream|image/i;
const SMALLEST_OUTPUT_LIMIT = 512;

const hasCalls = ({ request, traits }: Refused): boolean =>
  traits.tools && request.messages.some(({ content }) => content.some(({ type }) => type === "call"));

/** What each kind of refusal changes in the dialect. The first rule that gives a change wins. */
const RULES: Record<string, Rule> = {
  reasoningField: ({ said, dialect }) => {
    if (!/reasoning_(content|details)|(property|messages\S*) \W?reasoning\b|\.reasoning\b(?!.effort)/.test(said))
      return false;
    if (UNSUPPORTED.test(said)) return dialect.reasoning !== "refused" && { reasoning: "refused" };
    return dialect.reasoning === "own" && { reasoning: "required" };
  },

  effortWithTools: ({ said, dialect }) =>
    !dialect.needsEffortNone && /tools.*set reasoning_effort to \W?none/is.test(said) && { needsEffortNone: true },

  effortLevel: ({ said, dialect, effort }) =>
    effort !== undefined &&
    !dialect.refusedEfforts.includes(effort) &&
    /effort|reasoning|thinking/i.test(said) && { refusedEfforts: [...dialect.refusedEfforts, effort] },

  outputLimit: ({ said, maxTokens }) => {
    if (!/max_\w*tokens/.test(said) || /context|prompt|input/i.test(said.replace(/input should/i, ""))) return false;
    const named = (said.match(/\d+/g) ?? []).map(Number);
    const lower = named.filter((limit) => limit >= SMALLEST_OUTPUT_LIMIT && limit < maxTokens);
    return lower.length > 0 && { maxOutput: Math.max(...lower) };
  },

  optionalField: ({ said, dialect, body }) => {
    const field = (Object.keys(OPTIONAL_FIELDS) as OptionalField[]).find(
      (name) =>
        name in body &&
        !dialect.refusedFields.includes(name) &&
        OPTIONAL_FIELDS[name].test(said) &&
        // A complaint about a limit's value is no reason to go without a limit.
        (!name.startsWith("max_") || UNSUPPORTED.test(said)),
    );
    return field !== undefined && { refusedFields: [...dialect.refusedFields, field] };
  },

  toolSupport: (refused) => {
    const { said, body, traits } = refused;
    const blamesTools =
      NO_TOOLS.test(said) || MAYBE_NO_TOOLS.test(said) || (UNSUPPORTED.test(said) && /\btools\b/.test(said));
    const usesTools = traits.tools && ("tools" in body || hasCalls(refused));
    return usesTools && blamesTools && !NOT_ALL_TOOLS.test(said) && { refusesTools: true };
  },

  callIds: (refused) =>
    !refused.dialect.refusesOwnIds &&
    hasCalls(refused) &&
    /call.{0,12}(\b|_)ids?\b|tool_use\.id/i.test(refused.said) && { refusesOwnIds: true },

  systemRole: ({ said, dialect }) =>
    !dialect.refusesSystemRole &&
    /(system|developer)\W+(role|message|instruction|prompt)|role\W.*\bsystem\b/i.test(said) &&
    UNSUPPORTED.test(said) && { refusesSystemRole: true },

  roleOrder: (refused) => {
    const { said, dialect } = refused;
    if (!/alternat|message_order|role\b.*\bafter\b/i.test(said)) return false;
    if (!dialect.strictOrder) return { strictOrder: true };
    if (!/alternat/i.test(said)) return false;
    // A chat template that still objects knows no roles but the user's and the assistant's.
    if (!dialect.refusesSystemRole) return { refusesSystemRole: true };
    return hasCalls(refused) && { refusesTools: true };
  },
};

/** The dialect in which a refused request is worth sending again, if there is one. */
export function adapt(attempt: Attempt, body: Refused["body"], refusal: ErrorResponse): Dialect | undefined {
  const { status } = refusal;
  // A chat template's objection comes as a 500, and OpenRouter's lack of a fitting provider as a 404.
  if (status !== undefined && ![400, 404, 422, 500, 501].includes(status)) return undefined;
  const { dialect, effort, request, target } = attempt;
  const said = errorText(target, refusal);
  for (const rule of Object.values(RULES)) {
    const change = rule({ ...attempt, said, body });
    if (change) return { ...dialect, ...change };
  }
  // Not every server says which field it refuses.
  if (!request.effort || !effort || dialect.needsEffortNone || (status !== 400 && status !== 422)) return undefined;
  return { ...dialect, refusedEfforts: [...dialect.refusedEfforts, ...NEAREST_LEVELS[request.effort]] };
}

export const accepted = <Fields extends Partial<Record<OptionalField, unknown>>>(dialect: Dialect, fields: Fields) =>
  Object.fromEntries(
    Object.entries(fields).filter(([name]) => !dialect.refusedFields.includes(name as OptionalField)),
  ) as Partial<Fields>;

type EffortLevel = "none" | "minimal" | "low" | "medium" | "high";

/** The API's levels for each of besom's, nearest first. */
const NEAREST_LEVELS: Record<Effort, EffortLevel[]> = {
  off: ["none", "minimal", "low"],
  low: ["low", "minimal", "medium"],
  medium: ["medium", "high", "low"],
  high: ["high", "medium"],
};

/** Undefined leaves the choice to the model. */
export const nearestLevel = (effort: Effort | undefined, refused: readonly EffortLevel[]): EffortLevel | undefined =>
  effort && NEAREST_LEVELS[effort].find((level) => !refused.includes(level));

import type {
  BetaClearToolUses20250919Edit,
  BetaImageBlockParam,
  BetaMessageParam,
  BetaRequestDocumentBlock,
  BetaTextBlockParam,
  BetaTool,
  BetaToolUnion,
  BetaContentBlockParam as Block,
  MessageCreateParamsNonStreaming,
} from "@anthropic-ai/sdk/resources/beta/messages/messages";
import { isRecord } from "../../../common/json.js";
import type { Effort } from "../../config/agent.js";
import type { ToolDefinition } from "../../context/messages.js";
import type { Clearing, ModelRequest, ModelTraits } from "../../context/request.js";
import { thinkingKind, writesUpdates } from "../claude.js";
import { RejectedError } from "../errors.js";
import type { Failure } from "../failure.js";
import { cacheControl, EMPTY_TEXT, type FittedBlock, type FittedPart, fitHistory, isBlank } from "../history.js";
import type { Target } from "../route.js";
import { withoutOrphanSearches } from "./search.js";
import { isLoopWithoutThinking, thinkingFields, thinksByDefault } from "./thinking.js";
import { UPDATES_WARNING, withUpdatesOnce } from "./updates.js";

/**
 * A feature that besom can do without. If an endpoint refuses one, the request is sent again without it. "notes" are
 * progress updates. Each level of effort counts separately, since a model may take one and not another.
 */
export type OptionalFeature = "notes" | "eager-input" | Effort;

const NAMED_BY: Partial<Record<OptionalFeature, RegExp>> = {
  notes: /\bdisplay\b|anthropic.beta|beta flag/i,
  "eager-input": /eager_input_streaming/,
};
const NAMES_EFFORT = /effort|output_config|budget_tokens|adaptive|\bthinking\b|\breasoning\b/i;

export const refusedFeature = (failure: Failure, sent: OptionalFeature[]): OptionalFeature | undefined =>
  typeof failure === "string" ? undefined : sent.find((each) => (NAMED_BY[each] ?? NAMES_EFFORT).test(failure.message));

export type Prepared = {
  request: ModelRequest;
  target: Target;
  body: MessageCreateParamsNonStreaming;
  /** Each attachment's file, by its path in the request, which is how the API's errors refer to it. */
  files: Map<string, string>;
  optional: OptionalFeature[];
  /** Any text in the reply's thinking blocks is a progress update for the user. */
  showsUpdates: boolean;
};

/** Anthropic and the clouds serve only Claude. Any other server may run anything. */
export const isClaude = ({ provider, id }: Target): boolean => provider.vendor !== undefined || id.includes("claude");

const SEARCHES_PER_CALL = 5;
/** What the SDK sends beside a token that it got through OAuth itself. */
const OAUTH_BETA = "oauth-2025-04-20";

type PartBlock = BetaTextBlockParam | BetaImageBlockParam | BetaRequestDocumentBlock;

function toPart(part: FittedPart, path: string, files: Prepared["files"]): PartBlock {
  if (part.type === "text") return { type: "text", text: part.text };
  files.set(path, part.file);
  const { data } = part;
  if (part.type === "image") return { type: "image", source: { type: "base64", media_type: part.mediaType, data } };
  const title = part.name.slice(0, 200).toWellFormed() || undefined;
  return { type: "document", title, source: { type: "base64", media_type: "application/pdf", data } };
}

function toBlocks(block: FittedBlock, path: string, files: Prepared["files"]): Block[] {
  switch (block.type) {
    case "call":
      return [{ type: "tool_use", id: block.id, name: block.name, input: block.input }];
    case "result": {
      const content = block.parts.map((part, index) => toPart(part, `${path}.content.${index}`, files));
      return [{ type: "tool_result", tool_use_id: block.callId, content, ...(block.isError && { is_error: true }) }];
    }
    case "thinking":
    case "native":
      return [block.native as Block];
    case "text":
      // A text's native data is the run of blocks that the model wrote, with their citations.
      return block.native ? [...(block.native as Block[])] : [toPart(block, path, files)];
    case "image":
    case "document":
      return [toPart(block, path, files)];
  }
}

function toTools(tools: ToolDefinition[], searches: boolean, eager: boolean): BetaToolUnion[] {
  const own = tools
    .filter(({ name }) => !(searches && name === "web_search"))
    .map(({ name, description, inputSchema }) => ({
      name,
      description,
      input_schema: standardSchema(inputSchema) as BetaTool.InputSchema,
      // Otherwise the API holds a call's input back until it is whole, and a long one looks like a dead connection.
      ...(eager && { eager_input_streaming: true }),
    }));
  // The basic version of web search: the clouds support it too, and it runs no code.
  return searches ? [...own, { type: "web_search_20250305", name: "web_search", max_uses: SEARCHES_PER_CALL }] : own;
}

const clearingEdit = (clearing: Clearing): BetaClearToolUses20250919Edit => ({
  type: "clear_tool_uses_20250919",
  trigger: { type: "input_tokens", value: Math.round(clearing.triggerTokens) },
  keep: { type: "tool_uses", value: clearing.keepToolUses },
  clear_at_least: { type: "input_tokens", value: Math.round(clearing.clearAtLeastTokens) },
  clear_tool_inputs: false,
  ...(clearing.excludeTools.length > 0 && { exclude_tools: clearing.excludeTools }),
});

/** `refused` is what this endpoint has turned down before. */
export async function prepare(
  request: ModelRequest,
  target: Target,
  traits: ModelTraits,
  refused: ReadonlySet<OptionalFeature> = new Set(),
): Promise<Prepared> {
  const { vendor, official } = target.provider;
  const claude = isClaude(target);
  const thinks = claude ? thinkingKind(target.id) : "compatible";
  const effort = request.effort && !refused.has(request.effort) ? request.effort : undefined;
  const maxTokens = Math.min(request.maxTokens, traits.maxOutput);
  let fields = thinkingFields(thinks, effort, claude ? traits.maxOutput : maxTokens);
  const isAdaptive = thinksByDefault(thinks) && !fields.thinking;
  const takesStaleThinking = vendor === "anthropic" && official && isAdaptive;
  const fitted = await fitHistory(request, { ref: target.ref, traits, takesStaleThinking });
  if (thinks === "budget" && isLoopWithoutThinking(fitted.messages)) fields = {};
  const marker = request.cache && traits.cache === "marked" ? { cache_control: cacheControl(request.cache.ttl) } : {};

  const files: Prepared["files"] = new Map();
  const messages = withoutOrphanSearches(fitted.messages).map(({ role, content: blocks }, index): BetaMessageParam => {
    const content: Block[] = [];
    for (const block of withUpdatesOnce(blocks)) {
      content.push(...toBlocks(block, `messages.${index}.content.${content.length}`, files));
      if (block.marked) content.push({ ...content.pop(), ...marker } as Block);
    }
    return { role, content: content.length > 0 ? content : [{ type: "text", text: EMPTY_TEXT }] };
  });

  const eager = claude && fitted.tools.length > 0 && !refused.has("eager-input");
  const tools = toTools(fitted.tools, Boolean(request.webSearch && traits.webSearch && traits.tools), eager);
  const hasUpdates = claude && writesUpdates(target.id) && tools.length > 0;
  const asksForUpdates = hasUpdates && isAdaptive && official && !refused.has("notes");
  const showsUpdates = asksForUpdates || fields.thinking?.type === "between_tools";
  const needsWarning = hasUpdates && !showsUpdates && !request.system.includes(UPDATES_WARNING);
  const system = needsWarning ? `${request.system}\n\n${UPDATES_WARNING}`.trimStart() : request.system;
  // Thinking counts against `max_tokens`, so its budget is added to the limit.
  const budget = claude && fields.thinking?.type === "enabled" ? fields.thinking.budget_tokens : 0;
  if (budget && maxTokens === 0) throw new RejectedError("A cache cannot be renewed while thinking has a budget.");
  const clearing = traits.serverClearing ? request.clearing : undefined;
  const dropsBlocks = fitted.messages.some(({ content }) => content.some((block) => "stale" in block && block.stale));
  const betas = [
    ...(clearing ? ["context-management-2025-06-27"] : []),
    ...(dropsBlocks ? ["thinking-binding-controls-2026-08-01"] : []),
    ...(asksForUpdates ? ["thinking-display-updates-2026-08-18"] : []),
    ...(official && traits.anthropicCredential === "token" ? [OAUTH_BETA] : []),
  ];
  const adaptive = {
    ...(asksForUpdates && { display: "updates" as const }),
    ...(dropsBlocks && { block_binding: { prefix_mismatch_behavior: "drop_block" as const } }),
  };
  const setsEffort = Object.keys(fields).length > 0;
  const features = [asksForUpdates && "notes", eager && "eager-input", setsEffort && effort] as const;
  const body: Prepared["body"] = {
    model: target.id,
    max_tokens: Math.min(maxTokens + budget, traits.maxOutput),
    ...(tools.length > 0 && { tools }),
    ...(!isBlank(system) && { system: [{ type: "text", text: system.toWellFormed(), ...marker }] }),
    messages,
    ...(clearing && { context_management: { edits: [clearingEdit(clearing)] } }),
    ...fields,
    ...((asksForUpdates || dropsBlocks) && { thinking: { type: "adaptive", ...adaptive } }),
    ...(betas.length > 0 && { betas }),
    ...request.extraBody,
  };
  return { request, target, body, files, optional: features.filter((feature) => !!feature), showsUpdates };
}

type Schema = Record<string, unknown>;

const keywords = (list: string) => new Set(list.split(/\s+/));

const HOLD_SCHEMAS = keywords(`allOf anyOf oneOf not if then else items prefixItems contains additionalProperties
  propertyNames unevaluatedItems unevaluatedProperties contentSchema`);
const HOLD_NAMED_SCHEMAS = keywords("properties patternProperties dependentSchemas $defs definitions");
const HOLD_VALUES = keywords(`$schema $id $ref $anchor $dynamicRef $dynamicAnchor $comment type enum const multipleOf
  maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern maxItems minItems uniqueItems maxContains
  minContains maxProperties minProperties required dependentRequired format contentEncoding contentMediaType title
  description default deprecated readOnly writeOnly examples`);

function inner(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(inner);
  return isRecord(value) ? standardSchema(value) : value;
}

/** Keeps only JSON Schema 2020-12 keywords, translating OpenAPI's. From Sonnet 5.6 on, any other fails the request. */
function standardSchema(schema: Schema): Schema {
  const kept: Schema = {};
  for (const [keyword, value] of Object.entries(schema)) {
    if (HOLD_VALUES.has(keyword)) kept[keyword] = value;
    else if (HOLD_SCHEMAS.has(keyword)) kept[keyword] = inner(value);
    else if (HOLD_NAMED_SCHEMAS.has(keyword) && isRecord(value)) {
      kept[keyword] = Object.fromEntries(Object.entries(value).map(([name, each]) => [name, inner(each)]));
    }
  }
  if (schema.nullable === true && kept.type) kept.type = [...new Set([kept.type, "null"].flat())];
  if ("example" in schema) kept.examples ??= [schema.example];
  return kept;
}

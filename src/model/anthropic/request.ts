import type {
  BetaCacheControlEphemeral,
  BetaImageBlockParam,
  BetaMessageParam,
  BetaRequestDocumentBlock,
  BetaTextBlockParam,
  BetaTool,
  BetaToolUnion,
  BetaContentBlockParam as Block,
  MessageCreateParamsNonStreaming,
} from "@anthropic-ai/sdk/resources/beta/messages/messages";
import { wellFormed } from "../../common/json.js";
import { thinkingKind } from "../claude.js";
import { type FittedBlock, type FittedPart, fitHistory, isBlank, NOTHING } from "../history.js";
import type { ModelRequest, ModelTraits } from "../port.js";
import type { Target } from "../route.js";
import { withoutLooseSearches } from "./search.js";

export type Prepared = {
  body: MessageCreateParamsNonStreaming;
  /** The file of every image and document, by the path that the API's errors give it. */
  files: Map<string, string>;
};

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
    default:
      // A text's native data is the run of blocks that the model wrote, with their citations.
      return block.type === "text" && block.native ? [...(block.native as Block[])] : [toPart(block, path, files)];
  }
}

function toTools({ tools, webSearch }: ModelRequest, traits: ModelTraits): BetaToolUnion[] {
  const searches = webSearch && traits.webSearch;
  const own = tools
    .filter(({ name }) => !(searches && name === "web_search"))
    .map(({ name, description, inputSchema }) =>
      wellFormed({ name, description, input_schema: inputSchema as BetaTool.InputSchema }),
    );
  // The basic search, which the clouds have too, and which runs no code beside it.
  return searches ? [...own, { type: "web_search_20250305", name: "web_search", max_uses: SEARCHES_PER_CALL }] : own;
}

function toClearing(clearing: NonNullable<ModelRequest["clearing"]>): Prepared["body"]["context_management"] {
  return {
    edits: [
      {
        type: "clear_tool_uses_20250919",
        trigger: { type: "input_tokens", value: Math.round(clearing.triggerTokens) },
        keep: { type: "tool_uses", value: clearing.keepToolUses },
        clear_at_least: { type: "input_tokens", value: Math.round(clearing.clearAtLeastTokens) },
        clear_tool_inputs: false,
        ...(clearing.excludeTools.length > 0 && { exclude_tools: clearing.excludeTools }),
      },
    ],
  };
}

export async function prepare(request: ModelRequest, target: Target, traits: ModelTraits): Promise<Prepared> {
  const { kind, official } = target.provider;
  const takesStaleThinking =
    kind === "anthropic" && official && ["always", "between-tools", "default-on"].includes(thinkingKind(target.id));
  const fitted = await fitHistory(request, { ref: target.ref, traits, takesStaleThinking, longestId: 64 });
  const marker: { cache_control?: BetaCacheControlEphemeral } =
    request.cache && traits.cache === "marked"
      ? { cache_control: { type: "ephemeral", ...(request.cache.ttl === "1h" && { ttl: "1h" }) } }
      : {};

  const files: Prepared["files"] = new Map();
  const messages = withoutLooseSearches(fitted.messages).map(({ role, content: blocks }, index): BetaMessageParam => {
    const content: Block[] = [];
    for (const block of blocks) {
      content.push(...toBlocks(block, `messages.${index}.content.${content.length}`, files));
      if (block.marked) content.push({ ...content.pop(), ...marker } as Block);
    }
    return { role, content: content.length > 0 ? content : [{ type: "text", text: NOTHING }] };
  });

  const tools = toTools(request, traits);
  const clearing = traits.serverClearing ? request.clearing : undefined;
  const dropsBlocks = fitted.messages.some(({ content }) => content.some((block) => "stale" in block && block.stale));
  const betas = [
    ...(clearing ? ["context-management-2025-06-27"] : []),
    ...(dropsBlocks ? ["thinking-binding-controls-2026-08-01"] : []),
    ...(official && traits.anthropicCredential === "token" ? [OAUTH_BETA] : []),
  ];
  return {
    files,
    body: {
      model: target.id,
      max_tokens: Math.min(request.maxTokens, traits.maxOutput),
      ...(tools.length > 0 && { tools }),
      ...(!isBlank(request.system) && { system: [{ type: "text", text: request.system.toWellFormed(), ...marker }] }),
      messages,
      ...(clearing && { context_management: toClearing(clearing) }),
      ...(dropsBlocks && { thinking: { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } } }),
      ...(betas.length > 0 && { betas }),
      ...request.extraBody,
    },
  };
}

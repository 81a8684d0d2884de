// Adapts a history, which other models may have written, to the model that will read it. Each message is converted
// using only the messages before it, so a longer history keeps the cached prefix of a shorter one.

import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { memoized } from "../../common/compute.js";
import { ifMissing } from "../../common/files.js";
import { wellFormed } from "../../common/json.js";
import type { AssistantBlock, Native, Part, ToolCall, ToolDefinition, ToolResult } from "../context/messages.js";
import { textPart } from "../context/messages.js";
import type { CacheTtl, ModelRequest, ModelTraits } from "../context/request.js";
import { BadMediaError } from "./errors.js";

/** An image or a document, with its file's content in base64. */
export type FittedMedia = Extract<Part, { file: string }> & { data: string };
export type FittedPart = { type: "text"; text: string; native?: unknown } | FittedMedia;

/** `native` is present only where this model wrote it. `marked` asks for a cache marker. */
export type FittedBlock = { marked?: boolean } & (
  | FittedPart
  | { type: "call"; id: string; name: string; input: Record<string, unknown>; native: unknown }
  | { type: "result"; callId: string; parts: FittedPart[]; isError: boolean }
  | { type: "thinking"; native: unknown; stale: boolean }
  | { type: "native"; native: unknown }
);
export type FittedMessage = { role: "user" | "assistant"; content: FittedBlock[] };

/** Chooses the id to send for a call. It must differ from the ids `taken` by earlier calls. */
export type IdChooser = (call: ToolCall, taken: ReadonlySet<string>) => string;

type FitOptions = { ref: string; traits: ModelTraits; takesStaleThinking?: boolean; chooseId?: IdChooser };

/** Fills a message or a result that would be empty, which providers refuse. */
export const EMPTY_TEXT = "(empty)";

export const isBlank = (text: string): boolean => !/\S/.test(text);

export const joinedText = (blocks: FittedBlock[]): string =>
  blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n");

export const cacheControl = (ttl: CacheTtl) => ({ type: "ephemeral", ...(ttl === "1h" && { ttl }) }) as const;

/** A tool as Chat Completions and Ollama take it. */
export const asFunctionTool = ({ name, description, inputSchema: parameters }: ToolDefinition) =>
  ({ type: "function", function: { name, description, parameters } }) as const;

const plainId: IdChooser = ({ id }, taken) => {
  let sent = id;
  while (!/^[\w-]{1,64}$/.test(sent) || taken.has(sent)) {
    sent = `call_${createHash("sha256").update(`${taken.size} ${sent}`).digest("hex").slice(0, 24)}`;
  }
  return sent;
};

const wellFormedInput = memoized(wellFormed<ToolCall["input"]>);

/** A call or a result as it is shown to a model that has no tools. */
function asPlainText(block: FittedBlock): FittedBlock[] {
  switch (block.type) {
    case "call":
      return [textPart(`[Called the tool ${block.name} with ${JSON.stringify(block.input)}]`)];
    case "result":
      return [textPart(block.isError ? "[The tool failed:]" : "[The tool returned:]"), ...block.parts];
    case "thinking":
      return [];
    case "text":
    case "image":
    case "document":
    case "native":
      return [block];
  }
}

// Each step of a turn sends the same files again. A media file is never rewritten, so its path is enough of a key.
const encoded = new LRUCache<string, string>({
  maxSize: 16 * 1024 * 1024,
  sizeCalculation: (data) => data.length,
  ttl: 5 * 60_000,
  ttlAutopurge: true,
});

async function read(path: string): Promise<string> {
  const data = encoded.get(path) ?? (await readFile(path, "base64").catch(ifMissing("")));
  if (data) encoded.set(path, data);
  return data;
}

/** Fills in each part's `data`. */
async function loadMedia(folder: string, parts: FittedMedia[]): Promise<void> {
  for (const part of parts) part.data = await read(join(folder, part.file));
  const missing = new Set(parts.filter(({ data }) => !data).map(({ file }) => file));
  if (missing.size > 0) throw new BadMediaError("An attachment is no longer on disk.", { files: [...missing] });
}

/** Also gives the files that are sent, and the tools to offer: none for a model that cannot call any. */
export async function fitHistory(request: ModelRequest, { chooseId = plainId, ...reader }: FitOptions) {
  const takenIds = new Set<string>();
  let openCalls: { stored: string; sent: string }[] = [];
  const media: FittedMedia[] = [];
  const own = (native: Native | undefined) => (native?.model === reader.ref ? native.data : undefined);

  function fitPart(part: Part & { native?: Native }): FittedPart | undefined {
    if (part.type === "text") {
      if (isBlank(part.text)) return undefined;
      return { type: "text", text: part.text.toWellFormed(), native: own(part.native) };
    }
    if (!(part.type === "image" ? reader.traits.images : reader.traits.documents)) {
      return { type: "text", text: `[${part.type} left out: this model cannot read it]` };
    }
    const fitted: FittedMedia = { ...part, data: "" };
    if (fitted.type === "document") fitted.name = fitted.name.toWellFormed();
    media.push(fitted);
    return fitted;
  }

  function fitBlock(block: Part | ToolResult | AssistantBlock): FittedBlock | undefined {
    switch (block.type) {
      case "call": {
        // A model can ask for a tool by any name at all, and a stricter provider would refuse the history for it.
        const name = block.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
        const id = chooseId({ ...block, name }, takenIds);
        takenIds.add(id);
        openCalls.push({ stored: block.id, sent: id });
        return { type: "call", id, name, input: wellFormedInput(block.input), native: own(block.native) };
      }
      case "result": {
        const parts = block.parts.map(fitPart).filter((part) => part !== undefined);
        if (parts.length === 0) parts.push({ type: "text", text: EMPTY_TEXT });
        const call = openCalls.find(({ stored }) => stored === block.callId);
        openCalls = openCalls.filter((each) => each !== call);
        return { type: "result", callId: call?.sent || block.callId, parts, isError: block.isError };
      }
      case "thinking": {
        const stale = block.stale ?? false;
        const kept = own(block.native) !== undefined && (!stale || reader.takesStaleThinking);
        return kept ? { type: "thinking", native: block.native.data, stale } : undefined;
      }
      case "native":
        return own(block.native) === undefined ? undefined : { type: "native", native: block.native.data };
      case "text":
      case "image":
      case "document":
        return fitPart(block);
    }
  }

  // If a marked block is dropped or cannot carry a cache marker, the mark moves back to the nearest block that can.
  let markable: FittedBlock | undefined;
  const messages = request.messages.map(({ role, content: blocks }, message): FittedMessage => {
    if (role === "assistant") openCalls = [];
    const content: FittedBlock[] = [];
    for (const [index, block] of blocks.entries()) {
      const fitted = fitBlock(block);
      const shown = !fitted ? [] : reader.traits.tools ? [fitted] : asPlainText(fitted);
      content.push(...shown);
      markable = shown.findLast(({ type }) => type !== "thinking" && type !== "native") ?? markable;
      if (markable && request.cache?.marks.some((mark) => mark.message === message && mark.block === index)) {
        markable.marked = true;
      }
    }
    if (content.every(({ type }) => type === "thinking")) content.push({ type: "text", text: EMPTY_TEXT });
    return { role, content };
  });

  // A request must end with a user message, unless the model is resuming its own paused web search.
  const last = messages.at(-1);
  if (last?.role === "assistant" && !last.content.some(({ type }) => type === "native")) {
    messages.push({ role: "user", content: [{ type: "text", text: "Continue." }] });
  }
  if (request.prefill) messages.push({ role: "assistant", content: [{ type: "text", text: request.prefill }] });

  await loadMedia(request.mediaFolder, media);
  const tools = reader.traits.tools ? wellFormed(request.tools) : [];
  return { messages, files: media.map(({ file }) => file), tools };
}

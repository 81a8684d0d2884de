import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/sdk/types.js";
import { head } from "../../../common/text.js";
import { partsOf } from "../../attachments/content.js";
import type { Part } from "../../context/messages.js";
import { contentOf } from "../core/media.js";
import type { ToolContext, ToolOutcome } from "../core/port.js";
import { reasonOf } from "../core/untrusted.js";

const MAX_CHARACTERS = 2_000_000;
const MAX_ATTACHMENTS = 8;
const COMPARED_VALUES = 100;

/** Text, or the base64 of an attachment. */
function unwrap(block: ContentBlock): string | { data: string; mimeType?: string } {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return `[Resource ${block.name}: ${block.uri}]`;
    case "resource":
      return "text" in block.resource ? block.resource.text : { ...block.resource, data: block.resource.blob };
    case "image":
    case "audio":
      return block;
  }
}

const valuesIn = (data: unknown): string[] =>
  typeof data === "object" ? Object.values(data ?? {}).flatMap(valuesIn) : [String(data)];

/** Most servers give their data as text too, but some put only a headline there. */
const isRepeatedIn = (text: string, data: object): boolean =>
  valuesIn(data)
    .slice(-COMPARED_VALUES)
    .every((value) => text.includes(value) || text.includes(JSON.stringify(value)));

export async function toOutcome(result: CallToolResult, context: ToolContext): Promise<ToolOutcome> {
  const texts: string[] = [];
  const media: Part[] = [];
  for (const content of result.content.map(unwrap)) {
    if (typeof content === "string") {
      texts.push(content);
      continue;
    }
    try {
      if (media.length === MAX_ATTACHMENTS) throw new Error(`A result may hold ${MAX_ATTACHMENTS}.`);
      for (const part of partsOf(await contentOf(Buffer.from(content.data, "base64"), context))) {
        if (part.type === "text") texts.push(part.text);
        else media.push(part);
      }
    } catch (error) {
      texts.push(`[An attachment (${content.mimeType ?? "unknown type"}) was left out. ${reasonOf(error)}]`);
    }
  }
  const { structuredContent: data } = result;
  // The raw blocks are compared too, since the data may repeat an attachment's base64.
  if (data && !isRepeatedIn(JSON.stringify(result.content) + texts.join("\n"), data)) texts.push(JSON.stringify(data));
  const whole = texts.join("\n");
  const cut = `\n[The last ${whole.length - MAX_CHARACTERS} characters were left out. Ask the tool for less at once.]`;
  const text = whole.length > MAX_CHARACTERS ? head(whole, MAX_CHARACTERS) + cut : whole;
  const parts: Part[] = text.trim() ? [{ type: "text", text }, ...media] : media;
  return { parts: parts.length > 0 ? parts : [{ type: "text", text: "No output." }], isError: result.isError };
}

import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/sdk/types.js";
import { head } from "../../context/text.js";
import { importMedia } from "../../intake/media.js";
import type { Part } from "../../model/port.js";
import { reasonOf } from "../outside.js";
import type { ToolOutcome } from "../port.js";

const MAX_CHARACTERS = 2_000_000;
const MAX_ATTACHMENTS = 8;

/** Text, or the base64 of an attachment. */
function unwrap(block: ContentBlock): string | { data: string; mimeType?: string } {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return `[Resource ${block.name}: ${block.uri}]`;
    case "resource":
      return "text" in block.resource ? block.resource.text : { ...block.resource, data: block.resource.blob };
    default:
      return block;
  }
}

export async function toOutcome(result: CallToolResult, mediaFolder: string): Promise<ToolOutcome> {
  const texts: string[] = [];
  const media: Part[] = [];
  for (const content of result.content.map(unwrap)) {
    if (typeof content === "string") {
      texts.push(content);
      continue;
    }
    try {
      if (media.length === MAX_ATTACHMENTS) throw new Error(`A result may hold ${MAX_ATTACHMENTS}.`);
      const part = await importMedia(Buffer.from(content.data, "base64"), mediaFolder);
      if (!part) throw new Error("Only pictures and PDFs can be read.");
      media.push(part);
    } catch (error) {
      texts.push(`[An attachment (${content.mimeType ?? "unknown type"}) was left out. ${reasonOf(error)}]`);
    }
  }
  if (texts.length === 0 && result.structuredContent) texts.push(JSON.stringify(result.structuredContent));
  const whole = texts.join("\n");
  const text = whole.length > MAX_CHARACTERS ? `${head(whole, MAX_CHARACTERS)}\n[The rest was left out.]` : whole;
  const parts: Part[] = text.trim() ? [{ type: "text", text }, ...media] : media;
  return { parts: parts.length > 0 ? parts : [{ type: "text", text: "No output." }], isError: result.isError };
}

// Reads a request the way a model would: as text, with besom's frames in it.
import type { Message, ToolResult } from "../../context/messages.js";

export const resultsOf = ({ content }: Message): ToolResult[] => content.filter((block) => block.type === "result");

/** What lies inside each `<besom-name>`, and all that lies outside. */
export function splitFrames(text: string, name: string): { inside: string[]; untrusted: string } {
  const pieces = text.split(new RegExp(`<besom-${name}(?: [^>\\n]*)?>\\n(.*?)\\n?</besom-${name}>`, "s"));
  return {
    inside: pieces.filter((_, index) => index % 2 === 1),
    untrusted: pieces.filter((_, index) => index % 2 === 0).join("\n"),
  };
}

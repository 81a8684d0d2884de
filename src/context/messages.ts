// Messages in a form that belongs to no provider.

export type TextPart = { type: "text"; text: string };
/** `file` is a name inside the chat's media folder. */
export type ImagePart = { type: "image"; file: string; mediaType: ImageType; width: number; height: number };
export type DocumentPart = { type: "document"; file: string; name: string; pages: number };
export type ImageType = "image/jpeg" | "image/png" | "image/gif" | "image/webp";
export type Part = TextPart | ImagePart | DocumentPart;

/** A provider's own data, replayed untouched to the model that wrote it (`provider/model-id`) and to no other. */
export type Native = { model: string; data: unknown };

export type ToolCall = {
  type: "call";
  id: string;
  name: string;
  input: Record<string, unknown>;
  /** Why the arguments could not be read. `input` is then empty, and the tool must not run. */
  inputError?: string;
  /** The model (`provider/model-id`) that is to get `id` back as it is. */
  writtenBy?: string;
  native?: Native;
};
type ThinkingBlock = {
  type: "thinking";
  native: Native;
  /** What replaying it is expected to add to the prompt. */
  tokens: number;
  /** The prefix was edited after it, inside its tool loop. A route sends it with `drop_block`, or leaves it out. */
  stale?: boolean;
};
export type AssistantBlock =
  | (TextPart & { native?: Native })
  | ToolCall
  | ThinkingBlock
  /** A server tool's call or result. */
  | { type: "native"; native: Native };

export type ToolResult = { type: "result"; callId: string; parts: Part[]; isError: boolean };

/** Roles alternate, starting and ending with the user. Results come first in their message. */
export type Message =
  { role: "user"; content: (Part | ToolResult)[] } | { role: "assistant"; content: AssistantBlock[] };

export type ToolDefinition = { name: string; description: string; inputSchema: Record<string, unknown> };

export const textPart = (text: string): TextPart => ({ type: "text", text });

export const callsOf = (content: readonly AssistantBlock[]): ToolCall[] =>
  content.filter((block) => block.type === "call");

export const textOf = (blocks: readonly (Part | AssistantBlock | ToolResult)[], separator = "\n"): string =>
  blocks.flatMap((block) => (block.type === "text" ? [block.text] : [])).join(separator);

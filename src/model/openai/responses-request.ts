import { createHash } from "node:crypto";
import type {
  ResponseCreateParamsStreaming,
  ResponseInputContent,
  ResponseInputItem,
  ResponseReasoningItem,
} from "openai/resources/responses/responses";
import { type FittedBlock, type FittedPart, fitHistory, isBlank } from "../history.js";
import { type Attempt, accepted } from "./dialect.js";
import { type ItemFacts, nativeOwner } from "./responses-reply.js";
import { dataUrl, idChooser, type Prepared, resultText } from "./wire.js";

/** The API refuses a lower limit. */
const FEWEST_OUTPUT_TOKENS = 16;

function toContent(part: FittedPart): ResponseInputContent {
  switch (part.type) {
    case "text":
      return { type: "input_text", text: part.text };
    case "image":
      return { type: "input_image", image_url: dataUrl(part), detail: "auto" };
    case "document":
      return { type: "input_file", filename: part.name, file_data: dataUrl(part) };
  }
}

function fromUser(blocks: FittedBlock[]): ResponseInputItem[] {
  const results = blocks
    .filter((block) => block.type === "result")
    .map((result): ResponseInputItem => {
      const text = resultText(result);
      const media = result.parts.filter(({ type }) => type !== "text").map(toContent);
      const output = media.length > 0 ? [{ type: "input_text" as const, text }, ...media] : text;
      return { type: "function_call_output", call_id: result.callId, output };
    });
  const parts = blocks.filter((block) => block.type === "text" || block.type === "image" || block.type === "document");
  return parts.length > 0 ? [...results, { type: "message", role: "user", content: parts.map(toContent) }] : results;
}

function fromAssistant(blocks: FittedBlock[]): ResponseInputItem[] {
  // The API pairs reasoning with the items after it by their ids, and refuses an id whose reasoning is missing.
  let followsReasoning = false;
  return blocks.flatMap((block): ResponseInputItem[] => {
    if (block.type === "thinking") {
      followsReasoning = true;
      return [block.native as ResponseReasoningItem];
    }
    if (block.type !== "text" && block.type !== "call") return [];
    const { id: ownId, phase } = (block.native ?? {}) as ItemFacts;
    const id = followsReasoning ? ownId : undefined;
    if (block.type === "call") {
      return [
        { type: "function_call", id, call_id: block.id, name: block.name, arguments: JSON.stringify(block.input) },
      ];
    }
    if (!id) return [{ type: "message", role: "assistant", content: block.text, phase }];
    const content = [{ type: "output_text" as const, text: block.text, annotations: [] }];
    return [{ type: "message", role: "assistant", id, status: "completed", content, phase }];
  });
}

export async function prepare(attempt: Attempt): Promise<Prepared> {
  const { request, target, traits, dialect, maxTokens, effort } = attempt;
  const reader = { ref: nativeOwner(target), traits, takesStaleThinking: false, chooseId: idChooser(attempt) };
  const fitted = await fitHistory(request, reader);
  const tools = fitted.tools.map(({ name, description, inputSchema }) => ({
    type: "function" as const,
    name,
    description,
    parameters: inputSchema,
    // Left unset, the API makes every optional parameter a required one.
    strict: false,
  }));
  const body = {
    model: target.id,
    stream: true,
    store: false,
    ...accepted(dialect, {
      max_output_tokens: Math.max(FEWEST_OUTPUT_TOKENS, maxTokens),
      include: ["reasoning.encrypted_content" as const],
      // The key routes a chat's requests to the machine that has its cache. The media folder identifies the chat.
      prompt_cache_key: createHash("sha256").update(request.mediaFolder).digest("hex").slice(0, 32),
    }),
    ...(effort && { reasoning: { effort } }),
    ...(tools.length > 0 && { tools }),
    ...(!isBlank(request.system) && { instructions: request.system.toWellFormed() }),
    input: fitted.messages.flatMap(({ role, content }) =>
      role === "user" ? fromUser(content) : fromAssistant(content),
    ),
  } satisfies ResponseCreateParamsStreaming;
  return { path: "/responses", body, files: fitted.media.map(({ file }) => file) };
}

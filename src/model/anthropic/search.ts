// Anthropic's own web search: its calls, results and citations lie inside the assistant's messages.
import type {
  BetaContentBlockParam,
  BetaTextBlock,
  BetaTextBlockParam,
} from "@anthropic-ai/sdk/resources/beta/messages/messages";
import { clip, oneLine } from "../../../common/text.js";
import type { FittedBlock, FittedMessage } from "../history.js";

const MOST_SOURCES = 10;

/** The pages that the text cites, as a Markdown list to put after it. Empty if it cites none. */
export function sourcesList(blocks: BetaTextBlock[]): string {
  const lines = new Map<string, string>();
  for (const citation of blocks.flatMap(({ citations }) => citations ?? [])) {
    if (citation.type !== "web_search_result_location" || !URL.canParse(citation.url)) continue;
    const { href, host, protocol } = new URL(citation.url);
    if (!protocol.startsWith("http")) continue;
    const title = clip(oneLine(citation.title ?? "") || host, 80).replace(/[\\[\]*_`<>~]/g, "\\$&");
    lines.set(href, `- [${title}](${href.replaceAll("(", "%28").replaceAll(")", "%29")})`);
  }
  return lines.size > 0 ? `\n\nSources:\n${[...lines.values()].slice(0, MOST_SOURCES).join("\n")}` : "";
}

const serverBlock = (block: FittedBlock) =>
  block.type === "native" ? (block.native as BetaContentBlockParam) : undefined;

const mayBeOfSearch = (block: FittedBlock): boolean =>
  block.type === "native" || (block.type === "text" && block.native !== undefined);

/**
 * Drops what would make the API refuse every later request: a search that was stopped before its result came, a result
 * whose search was compacted away, and citations of results that are gone.
 */
export function withoutOrphanSearches(messages: FittedMessage[]): FittedMessage[] {
  if (!messages.some(({ content }) => content.some(mayBeOfSearch))) return messages;
  const all = messages.flatMap(({ content }) => content.flatMap((block) => serverBlock(block) ?? []));
  const answered = new Set(all.flatMap((data) => ("tool_use_id" in data ? data.tool_use_id : [])));
  const asked = new Set<string>();
  const found = new Set<string>();
  // A search without a result is still pending if only tool results have followed it.
  const lastWords = messages.findLastIndex(
    ({ role, content }) => role === "assistant" || content.some(({ type }) => type !== "result"),
  );

  function keep(block: FittedBlock, pending: boolean): boolean {
    const data = serverBlock(block);
    if (data?.type === "server_tool_use") {
      asked.add(data.id);
      return pending || answered.has(data.id);
    }
    if (data?.type !== "web_search_tool_result") return true;
    if (!asked.has(data.tool_use_id)) return false;
    if (Array.isArray(data.content)) for (const { url } of data.content) found.add(url);
    return true;
  }

  function withValidCitations(block: FittedBlock): FittedBlock {
    if (block.type !== "text" || !block.native) return block;
    const citations = (block.native as BetaTextBlockParam[]).flatMap((text) => text.citations ?? []);
    const holds = citations.every((citation) => !("url" in citation) || found.has(citation.url));
    return holds ? block : { ...block, native: undefined };
  }

  return messages.map(({ role, content }, index) => ({
    role,
    content: content.filter((block) => keep(block, index === lastWords)).map(withValidCitations),
  }));
}

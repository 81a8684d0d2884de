import { randomUUID } from "node:crypto";
import { clip } from "../../../common/text.js";
import { withoutTags } from "../../context/frames.js";
import { type Message, type TextPart, type ToolCall, type ToolResult, textOf } from "../../context/messages.js";
import type { ModelRequest } from "../../context/request.js";
import { notesFrom, sentencesOf, summarise } from "./extract.js";

const MAX_REPORT_LENGTH = 1200;
const SIGNATURE = "(offline stand-in, not a language model)";
/** Used in rotation, so that no two answers in a row are the same. */
const HINTS = [
  'That is stored, but I only follow a few phrases. Try "remember the spare key is in drawer 4".',
  'Stored too. Try "recall spare key", or ask "what did we decide?".',
  'Stored. For files, try "write buy oil to list.txt" and "read list.txt".',
  "Stored. `/status` shows how full the context is, and `/compact` shrinks it.",
];

type Content = (TextPart | ToolCall)[];

const say = (text: string): Content => [{ type: "text", text }];
const call = ({ name, input }: Intent): ToolCall => ({ type: "call", id: `call_${randomUUID()}`, name, input });

/** `text` is all that the user's side of the request holds. Only what people said is taken, not notes or tool output. */
function answerHousekeeping(kind: string, text: string, instruction: string): Content {
  const { inside: summaries, remainder: rest } = splitFrames(text, "summary");
  const { inside: framed, remainder: unsaid } = splitFrames(rest, "message");
  const { inside: unframed, remainder: known } = splitFrames(unsaid, "conversation");
  const said = framed.length > 0 ? framed : unframed;
  if (kind === "memory-flush") {
    const notes = notesFrom(sentencesOf(said.join("\n")), known);
    return notes.length > 0 ? notes.map((note) => call({ name: "remember", input: { note } })) : say("NO_REPLY");
  }
  const ownWords = splitFrames(splitFrames(instruction, "conversation").remainder, "summary").remainder;
  const focus = splitFrames(instruction, "focus").inside.join(" ");
  const headings = ownWords.match(/^## .+/gm) ?? ["## Summary"];
  return say(summarise(sentencesOf([...summaries, ...said].join("\n")), headings, focus));
}

function report({ callId, parts, isError }: ToolResult, asked: Message | undefined): string {
  const tool = asked?.content.find((block): block is ToolCall => block.type === "call" && block.id === callId)?.name;
  const output = clip(withoutTags(textOf(parts)), MAX_REPORT_LENGTH) || "(no text)";
  return `\`${tool}\` ${isError ? "failed" : "answered"}:\n${output.replace(/^/gm, "> ")}`;
}

/** What the stand-in answers. It keeps no state: all that it knows is in the request. */
export function replyTo({ messages, tools }: ModelRequest): Content {
  const askedAt = messages.findLastIndex(({ role, content }) => role === "user" && textOf(content) !== "");
  const asked = textOf(messages[askedAt]?.content ?? []);
  const isNew = askedAt === messages.length - 1;
  const housekeeping = /<housekeeping kind="(memory-flush|summary)"/.exec(asked);
  if (housekeeping?.[1]) {
    if (!isNew && housekeeping[1] === "memory-flush") return say("NO_REPLY");
    const text = textOf(messages.flatMap((message) => (message.role === "user" ? message.content : [])));
    return answerHousekeeping(housekeeping[1], text, asked.slice(housekeeping.index));
  }

  const { inside: said } = splitFrames(splitFrames(asked, "overheard").remainder, "message");
  const calls = (isNew ? said : [])
    .flatMap((message) => intentOf(splitFrames(message, "quote").remainder) ?? [])
    .filter((intent) => tools.some(({ name }) => name === intent.name));
  if (calls.length > 0) return calls.map(call);

  const reports = messages
    .slice(-1)
    .flatMap(({ content }) => content.filter((block) => block.type === "result"))
    .map((result) => report(result, messages.at(-2)));
  const hintsGiven = messages.filter(({ content }) => HINTS.some((hint) => textOf(content).startsWith(hint))).length;
  return say(`${reports.join("\n\n") || HINTS[hintsGiven % HINTS.length]}\n\n${SIGNATURE}`);
}

/** What lies inside each `<besom-name>`, and all that lies outside. */
function splitFrames(text: string, name: string): { inside: string[]; remainder: string } {
  const pieces = text.split(new RegExp(`<besom-${name}(?: [^>\\n]*)?>\\n(.*?)\\n?</besom-${name}>`, "s"));
  return {
    inside: pieces.filter((_, index) => index % 2 === 1),
    remainder: pieces.filter((_, index) => index % 2 === 0).join("\n"),
  };
}

type Intent = { name: string; input: Record<string, string> };

const PATH = String.raw`["'\x60]?(?<path>[^\s"'\x60]{0,200}[./][^\s"'\x60:]{0,200}[^\s"'\x60:.?!])["'\x60]?`;
const QUESTION = "what|which|when|where|who|why|how|did|do|does|was|were|is|are|have";

/** A phrase's named groups are the tool's input. */
const PHRASES: [tool: string, phrase: string][] = [
  ["recall", String.raw`(?:recall|search for|do you (?:remember|recall))[\s:,]+(?<query>.+)`],
  ["remember", String.raw`(?:remember|note)(?: that)?[\s:,]+(?<note>.+)`],
  ["write", String.raw`(?:write|save)(?: to)? ${PATH}:\s*(?<content>.+)`],
  ["write", `(?:write|save) (?<content>.+) (?:to|in|into) ${PATH}[.!]?`],
  ["read", `(?:read|show|open)(?: me)?(?: the)?(?: file)? ${PATH}[.?!]?`],
  // A question about the past, or about the asker's own affairs.
  ["recall", String.raw`(?=(?:${QUESTION})\b)(?=.*\b(?:did|was|were|my|our|we|earlier|again)\b)(?<query>.+)`],
];

const RULES = PHRASES.map(([name, phrase]) => ({ name, phrase: new RegExp(`^(?:please,? +)?${phrase}$`, "is") }));
const FILLER = new RegExp(`\\b(${QUESTION}|the|an?|my|our|we|i|you|say|said|about|earlier|again)\\b('s)?|\\?`, "gi");

/** The tool call that a message asks for, if it is worded in one of a few simple ways. */
function intentOf(message: string): Intent | undefined {
  for (const { name, phrase } of RULES) {
    const input = phrase.exec(message.trim())?.groups;
    if (!input) continue;
    const query = input.query?.replace(FILLER, "").replace(/\s+/g, " ").trim();
    return { name, input: query ? { query } : { ...input } };
  }
  return undefined;
}

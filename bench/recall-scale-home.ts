// What the home of the benchmark of very long chats holds: messages, their vectors, and notes.
import { mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { type Embed, loadEmbedder } from "../src/memory/embedding/embedder.js";
import { IndexFile } from "../src/memory/search/index-file.js";
import { meanOf, unit } from "../src/memory/search/vectors.js";
import { conversations } from "./recall-data.js";

export const NOTE_DAYS = 730;
const OLDEST = "The zeppelin hangar code is 7315.";

const turns = conversations.flatMap(({ turns }) => turns.map(({ text }) => text));
const sentences = [...new Set(turns.flatMap((text) => text.split(/(?<=[.!?])\s+/)))].filter((each) => each.length > 30);

/** Two sentences, in a pairing that no other message has. Every fifth has a word of its own, as vocabularies grow. */
export function messageAt(index: number): string {
  if (index === 0) return OLDEST;
  const second = index * 31 + Math.floor(index / sentences.length) * 97;
  const lines = [index, second].map((at) => sentences[at % sentences.length]);
  return [...lines, ...(index % 5 ? [] : [`w${index.toString(36)}x`])].join("\n");
}

export function writeNotes(workspace: string): void {
  mkdirSync(join(workspace, "memory"), { recursive: true });
  for (let day = 0; day < NOTE_DAYS; day++) {
    const name = `${new Date(Date.UTC(2024, 0, day + 1)).toISOString().slice(0, 10)}.md`;
    const lines = [0, 1, 2].map((line) => `- ${sentences[day * 3 + line]}\n`);
    writeFileSync(join(workspace, "memory", name), lines.join(""));
  }
}

export const filesIn = (home: string): string[] =>
  readdirSync(home, { recursive: true, encoding: "utf8" })
    .map((name) => join(home, name))
    .filter((path) => statSync(path).isFile());

export const indexesIn = (home: string): string[] => filesIn(home).filter((path) => path.endsWith(".sqlite"));

let embed: Embed | undefined;
const known = new Map<string, Float32Array>();

/** Embedding a million messages takes hours, so each gets the mean of its two sentences' real vectors. */
export async function fillVectors(home: string, modelFolder: string): Promise<void> {
  embed ??= await loadEmbedder(modelFolder);
  if (known.size === 0) for (const sentence of sentences) known.set(sentence, unit(await embed(sentence)));
  for (const path of indexesIn(home)) {
    const index = new IndexFile(path);
    for (let batch = index.unembedded(5000); batch.length > 0; batch = index.unembedded(5000)) {
      const embedded: { id: number; text: string; vector: Float32Array }[] = [];
      for (const [id, text] of batch) {
        const parts = text.split("\n").flatMap((line) => known.get(line) ?? []);
        embedded.push({ id, text, vector: parts.length > 0 ? meanOf(parts) : await embed(text) });
      }
      index.transaction(() => index.setVectors(embedded));
      await setImmediate();
    }
    index.close();
  }
}

// What the recall benchmarks read. The data folder holds locomo.json (Maharana et al. 2024, CC BY-NC 4.0) and
// korean.json (Youngsook Song 2018, Chatbot_data, MIT); neither is part of besom.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isInstalled, modelFolder } from "../src/memory/embedding/model.js";

export type Conversation = {
  id: string;
  turns: { id: string; speaker: string; date: string; text: string }[];
  questions: { question: string; evidence: string[] }[];
};

const folder = process.argv[2];
if (!folder) {
  console.error("Give the folder that holds locomo.json and korean.json.");
  process.exit(2);
}
const load = (name: string) => JSON.parse(readFileSync(join(folder, name), "utf8"));
export const conversations: Conversation[] = load("locomo.json");
export const korean: { q: string; a: string }[] = load("korean.json");

/** Where `besom pull` has put the embedding model. Without it, search goes by words. */
export const models = process.env.BESOM_MODELS;
if (models && !isInstalled(modelFolder(models))) throw new Error(`Run besom pull first: ${models} holds no model.`);

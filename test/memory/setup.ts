import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { Home } from "../../src/config/home.js";
import { modelFolder } from "../../src/memory/embedding/model.js";
import { Memory } from "../../src/memory/memory.js";
import { EngineProcess } from "../../src/memory/search/engine-process.js";
import { History } from "../../src/workspace/history.js";
import { tempFolder } from "../support/folder.js";
import { silentLog } from "../support/log.js";
import { startRedis } from "../support/redis.js";
import { Archive, START } from "./archive.js";

export const TODAY = "memory/2026-03-02.md";

let server;
let chats = 0;
beforeAll(async () => {
  server = await startRedis();
});
/** Starting a search process takes longer than most tests, so the chats share one for each model. */
const engines = new Map<string | undefined, EngineProcess>();
afterAll(async () => {
  await Promise.all([...engines.values()].map((engine) => engine.close()));
  await server.close();
});

/** A new chat with a workspace of its own. */
export function newChat(options = {}) {
  const chatId = `telegram-${++chats}`;
  const home = new Home(tempFolder());
  const workspace = home.workspace({ id: chatId, home: false });
  const archive = new Archive();
  const { redis, url } = server;
  const folder = options.embedding && modelFolder(options.embedding.models);
  const engine = engines.get(folder) ?? new EngineProcess(folder);
  engines.set(folder, engine);
  const history = new History(Number.POSITIVE_INFINITY);
  const open = () =>
    new Memory({ transcripts: archive, redis, timeZone: "UTC", log: silentLog, history, engine, ...options });
  const memory = open();
  const scope = { chatId, workspace };
  const mediaFolder = home.media(chatId);
  return {
    ...scope,
    ...archive.log(chatId),
    scope,
    home,
    mediaFolder,
    archive,
    memory,
    engine,
    redis,
    url,
    open,
    search: (query, maxChars = 6000) => memory.search({ ...scope, query, maxChars }),
    around: (ref, offset?) => memory.around({ ...scope, mediaFolder, ref, offset, maxChars: 6000 }),
    note: (...notes) => memory.appendNotes({ ...scope, notes, at: START }),
    survey: (words, leftOut?) => memory.forgetting.survey({ ...scope, words, leftOut }),
    /** Resolves to what went, with the tombstone's id. */
    async forget(words, more = {}) {
      const [request, id] = [{ ...scope, words, ...more }, randomUUID()];
      const survey = await memory.forgetting.survey(request);
      await memory.forgetting.forget(request, survey, id);
      await memory.eraseForgotten(scope);
      return { ...survey, id };
    },
    async attach(text, more = {}) {
      await memory.warm(scope);
      return memory.attach({
        ...scope,
        session: 1,
        before: 1_000_000,
        text,
        skip: new Set(),
        notesInView: "",
        ...more,
      });
    },
    read: (name) => readFileSync(join(workspace, name), "utf8"),
    write(name, content) {
      mkdirSync(dirname(join(workspace, name)), { recursive: true });
      writeFileSync(join(workspace, name), content);
    },
  };
}

const ROUTINE = "garden river market letter window coffee train ticket budget office kitchen report".split(" ");

export const routine = (seed: number, length = 8): string =>
  Array.from({ length }, (_, at) => ROUTINE[(seed * 5 + at * 7) % ROUTINE.length]).join(" ");

/** Turns made only of a few words, which are therefore common in the chat. */
export function fill(chat, turns: number): void {
  for (let turn = 0; turn < turns; turn++) {
    chat.user(routine(turn));
    chat.assistant(routine(turn + 3));
  }
}

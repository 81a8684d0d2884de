// The data verbs as users run them, and stored chats for them to work on.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { program } from "../../scripts/setup.mjs";
import { ChatStore } from "../../src/chat/store/store.js";
import { openBase } from "../../src/cli/wiring/base.js";
import { loadConfig } from "../../src/ops/settings/load.js";
import { tempFolder } from "./folder.js";
import { recordingLog } from "./log.js";

/** Gives a function that runs one command on a home. */
export function useCommandLine() {
  const besom = (root: string, words: string[], env = {}) =>
    new Promise<{ code: number; out: string; err: string }>((resolve) => {
      const options = {
        env: { PATH: process.env.PATH, BESOM_HOME: root, HF_HUB_OFFLINE: "1", ...env },
        maxBuffer: 2 ** 26,
      };
      execFile(process.execPath, [program, ...words], options, (error, out, err) =>
        resolve({ code: Number(error?.code ?? 0), out, err }),
      );
    });
  return Object.assign(besom, { program: () => program });
}

/** A home with its Redis up, and no bots or worker. It is closed when the test ends. */
export async function openHome(root = tempFolder(), env = {}) {
  const log = recordingLog();
  const base = await openBase(loadConfig({ BESOM_HOME: root, ...env }), log);
  onTestFinished(() => base.close());
  return { ...base, log, root, redis: base.bus.redis, store: new ChatStore(base.bus.redis, base.home) };
}

/** The files under a folder that hold the text, by their paths within it. */
export const filesHolding = (folder: string, text: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => {
    const path = join(folder, name);
    return statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(text);
  });

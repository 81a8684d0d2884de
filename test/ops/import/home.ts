import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { importOpenClaw } from "../../../src/cli/verbs/import.js";
import { tempFolder } from "../../support/folder.js";
import { writeOpenClawHome } from "./openclaw.js";

export function openClawHome(settings: object) {
  const home = writeOpenClawHome(join(tempFolder(), ".openclaw"), settings);
  onTestFinished(home.close);
  return home;
}

/** Every file and folder, with its time and content. */
export const contentsOf = (root: string) =>
  readdirSync(root, { recursive: true, encoding: "utf8" }).map((name) => {
    const found = statSync(join(root, name));
    return [name, found.mtimeMs, found.isFile() && readFileSync(join(root, name), "latin1")];
  });

/** Resolves to the report. */
export async function moveIn(from: { root: string }, BESOM_HOME: string, env = {}, options = {}): Promise<string> {
  const print = vi.spyOn(console, "log").mockImplementation(() => {});
  try {
    await importOpenClaw({ BESOM_HOME, ...env }, from.root, options);
    return print.mock.calls.join("\n");
  } finally {
    print.mockRestore();
  }
}

// Writes config.json5 and .env atomically, and readable only by their owner.
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { valueAt } from "../../../common/json.js";
import type { Home } from "../../config/home.js";
import { checkSettings } from "./check.js";
import { withSetting, withVariable } from "./edit.js";
import { parseJson5 } from "./json5.js";
import { readText } from "./load.js";
import { jsonSchema } from "./schema.js";

const SCHEMA_FILE = "config.schema.json";

export type Addition = { path: string[]; value: unknown };

async function writePrivately(home: Home, path: string, text: string): Promise<void> {
  await mkdir(home.root, { recursive: true, mode: 0o700 });
  await writeFileAtomic(path, text, { mode: 0o600 });
}

/** The settings as they stand in the file, without defaults. */
export const typedSettings = (home: Home): unknown => parseJson5(readText(home.settingsFile)).value;

/** See `withSetting`. The JSON Schema is put beside the file, since an installation may move or be cleaned away. */
export async function addSettings(home: Home, additions: readonly Addition[]): Promise<void> {
  const hasSchema = valueAt(typedSettings(home), ["$schema"]) !== undefined;
  const all = hasSchema ? additions : [{ path: ["$schema"], value: `./${SCHEMA_FILE}` }, ...additions];
  const text = all.reduce((before, { path, value }) => withSetting(before, path, value), readText(home.settingsFile));
  const parsed = parseJson5(text);
  const problems = [...parsed.problems, ...checkSettings(parsed.value).problems];
  if (problems.length > 0) throw new Error(`The new settings were not saved: ${problems.join(" ")}`);
  await writePrivately(home, join(home.root, SCHEMA_FILE), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
  await writePrivately(home, home.settingsFile, text);
}

export async function saveVariables(home: Home, variables: Readonly<Record<string, string>>): Promise<void> {
  let text = readText(home.envFile);
  for (const [name, value] of Object.entries(variables)) text = withVariable(text, name, value);
  if (text) await writePrivately(home, home.envFile, text);
}

import { BOT_PLATFORMS } from "../bots/platforms.js";
import { VARIABLES } from "../src/ops/settings/environment.js";
import { ANY_PLACE, type JsonSchema, jsonSchema, outline, type Setting } from "../src/ops/settings/schema.js";

const INTRODUCTION = `# Settings

<!-- Made by \`npm run docs\` from src/config. -->

Settings are in \`$BESOM_HOME/config.json5\`, and secrets in \`$BESOM_HOME/.env\`. Both are optional, and a change to
either [applies when you save it](operations.md#changing-settings). For completion in an editor, point \`$schema\` at [config.schema.json](../config.schema.json).

\`\`\`json5
{
  agents: { defaults: { userTimezone: "Asia/Seoul", compaction: { keepRecentTokens: 10000 } } },
  channels: { telegram: { owners: [1000] } },
}
\`\`\`

A duration has a unit: \`"90s"\`, \`"1h30m"\`. A size is a number of bytes or has a unit: \`"20 MB"\`. A \`compaction\` or
\`contextPruning\` block from OpenClaw works as it is; one warning names the keys in it that besom ignores.`;

const [LISTED_PLATFORM, ...OTHER_PLATFORMS] = BOT_PLATFORMS;

const NOTES: Record<string, string> = {
  channels: `The same settings exist under ${OTHER_PLATFORMS.map((name) => `\`${name}\``).join(", ")}, with that platform's API and token.`,
};

const code = (value: unknown) => `\`${JSON.stringify(value)}\``;
const row = (...cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const table = (heads: string[], rows: string[]) =>
  [row(...heads), `|${"---|".repeat(heads.length)}`, ...rows].join("\n");

function kindOf(schema: JsonSchema): string {
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return [...new Set(choices.map(kindOf))].join(" or ");
  if ("const" in schema) return code(schema.const);
  if (schema.enum) return schema.enum.map(code).join(", ");
  if (schema.type === "array") return `list of ${kindOf((schema.items ?? {}) as JsonSchema)}`;
  return [schema.type ?? "anything"].flat().join(" or ");
}

function settingRow({ path, schema }: Setting, depth: number): string {
  const name = path.slice(depth).join(".").replaceAll(`.${ANY_PLACE}`, "[]");
  return row(`\`${name}\``, kindOf(schema), "default" in schema ? code(schema.default) : "", schema.description ?? "");
}

function settingsPage(schema: JsonSchema): string {
  const settings = outline(schema)
    .filter(({ path, schema }) => path.length > 1 && (!schema.properties || schema.description))
    .filter(({ path }) => path[0] !== "channels" || path[1] === LISTED_PLATFORM);
  const headingOf = ({ path }: Setting) => path.slice(0, path[0] === "agents" ? 2 : 1).join(".");
  const sections = [...new Set(settings.map(headingOf))].map((heading) => {
    const members = settings.filter((setting) => headingOf(setting) === heading);
    const rows = members.map((setting) => settingRow(setting, heading.split(".").length));
    const parts = [`## ${heading}`, NOTES[heading], table(["Setting", "Type", "Default", "Meaning"], rows)];
    return parts.filter(Boolean).join("\n\n");
  });
  const variables = Object.entries(VARIABLES).map(([name, meaning]) => row(`\`${name}\``, meaning));
  const environment = "## Environment\n\nThe process's environment wins over `.env`. A blank value counts as unset.";
  return [INTRODUCTION, ...sections, environment, table(["Variable", "Meaning"], variables)].join("\n\n");
}

/** The files that are made from the settings' schema, by their paths in the project. */
export function referenceFiles(): Record<string, string> {
  const schema = jsonSchema();
  return {
    "config.schema.json": `${JSON.stringify(schema, null, 2)}\n`,
    "docs/settings.md": `${settingsPage(schema)}\n`,
  };
}

// Validates the settings. A mistake with one clear meaning is repaired, and any other is explained.
import type { z } from "zod";
import { nearest } from "../../../common/text.js";
import type { Settings } from "../../config/schema.js";
import { hasUnclearPoint } from "../../config/values.js";
import { type Gathered, gatherServers, SERVERS_PATH } from "./mcp-block.js";
import { ANY_NAME, ANY_PLACE, jsonSchema, outline, settingsSchema } from "./schema.js";

type Issue = z.core.$ZodIssue;
type Path = PropertyKey[];
type Holder = Record<PropertyKey, unknown>;

export type Checked = { settings?: Settings; problems: string[]; warnings: string[] };

const KINDS: Record<string, string> = {
  string: "text in quotes",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list in [ ]",
  object: "a block in { }",
  record: "a block in { }",
};

export function checkSettings(typed: unknown): Checked {
  const value = structuredClone(typed);
  const servers = gatherServers(value);
  const unused: string[] = [];
  for (;;) {
    const result = settingsSchema.safeParse(value, { error: phrase, reportInput: true });
    if (result.success) {
      const warnings = [
        ...ignoring("OpenClaw settings", unused),
        ...ignoring("settings of other MCP clients", servers.ignored),
      ];
      return { settings: result.data, problems: servers.problems, warnings };
    }
    const issues = result.error.issues.flatMap(narrow);
    let isRepaired = false;
    for (const issue of issues) {
      const key = issue.path.at(-1) ?? "";
      const holder = issue.path
        .slice(0, -1)
        .reduce<unknown>((outer, step) => (outer as Holder)?.[step], value) as Holder;
      const meant = meaningOf(issue, holder?.[key]);
      if (issue.code === "unrecognized_keys" && UNUSED_PATHS.has(issue.path.join("."))) {
        unused.push(issue.path.slice(2).join("."));
        delete holder[key];
      } else if (meant !== undefined && meant !== holder[key]) holder[key] = meant;
      else continue;
      isRepaired = true;
    }
    if (!isRepaired) return { problems: [...servers.problems, ...explain(issues, servers)], warnings: [] };
  }
}

const ignoring = (what: string, keys: string[]): string[] =>
  keys.length > 0 ? [`besom has no use for these ${what}, and ignores them: ${keys.join(", ")}.`] : [];

/** Splits an issue into one for each unknown key. For a union, keeps the branch that matches the value's type. */
function narrow(issue: Issue): Issue[] {
  if (issue.code === "unrecognized_keys") return issue.keys.map((key) => ({ ...issue, path: [...issue.path, key] }));
  if (issue.code !== "invalid_union") return [issue];
  const fitting = issue.errors.filter((choice) => !choice.some(isWrongKind));
  if (fitting.length !== 1) return [issue];
  return fitting.flat().flatMap((inner) => narrow({ ...inner, path: [...issue.path, ...inner.path] }));
}

const isWrongKind = (issue: Issue): issue is z.core.$ZodIssueInvalidType =>
  issue.code === "invalid_type" && issue.path.length === 0;

/** `"8000"`, `"True"` and `"Safeguard"` are clear. `"20.000"` is not: it may be twenty or twenty thousand. */
function meaningOf(issue: Issue, typed: unknown): unknown {
  if (typeof typed !== "string") return undefined;
  const text = typed.trim().toLowerCase();
  if (issue.code === "invalid_value") return issue.values.find((value) => String(value).toLowerCase() === text);
  if (issue.code !== "invalid_type") return undefined;
  if (issue.expected === "boolean" && /^(true|false)$/.test(text)) return text === "true";
  const isNumber = /^-?\d+(\.\d+)?$/.test(text) && !hasUnclearPoint(text);
  return issue.expected === "number" && isNumber ? Number(text) : undefined;
}

/** Messages for issues that have none in the schema. None quotes the value, which may be a secret. */
function phrase(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      if (issue.input === undefined) return "is missing";
      if (issue.expected === "number" && typeof issue.input === "string")
        return "must be a number, with no separators or unit";
      return `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case "invalid_value":
      return `must be ${issue.values.map((value) => JSON.stringify(value)).join(" or ")}`;
    case "invalid_union": {
      const kinds = issue.errors.flat().filter(isWrongKind);
      return kinds.length > 0
        ? `must be ${kinds.map(({ expected }) => KINDS[expected] ?? expected).join(" or ")}`
        : undefined;
    }
    case "invalid_key":
      return `the name ${issue.issues[0]?.message}`;
    case "invalid_format":
      return issue.format === "url" ? 'must be an address, such as "https://example.com"' : undefined;
    case "too_small":
      if (issue.origin !== "number") return issue.minimum === 1 ? "must not be empty" : undefined;
      return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
    case "too_big":
      return `must be at most ${issue.maximum}${issue.origin === "string" ? " characters long" : ""}`;
    default:
      return undefined;
  }
}

function explain(issues: Issue[], { written }: Gathered): string[] {
  const known = outline(jsonSchema()).map(({ path }) => path);
  return issues.map(({ code, path, message }) => {
    const within = SERVERS_PATH.every((step, at) => path[at] === step) ? path.slice(SERVERS_PATH.length) : [];
    const pastedAt = written.get(String(within[0]));
    const place = spell(pastedAt ? [...pastedAt, ...within] : path);
    if (code !== "unrecognized_keys") return `${place}: ${message}.`;
    return `${place}: is not a setting. ${suggest(path, known)}`;
  });
}

function suggest(path: Path, known: string[][]): string {
  const key = String(path.at(-1));
  const isSibling = (other: string[]) =>
    other.length === path.length &&
    other.slice(0, -1).every((step, at) => [path[at], ANY_NAME, ANY_PLACE].includes(step));
  const siblings = known.filter(isSibling).map((other) => other.at(-1) ?? "");
  const misplaced = known.filter((other) => other.at(-1) === key || other.join(".") === key);
  const meant =
    nearest(key, siblings) ?? (misplaced.length <= 2 && misplaced.map((other) => other.join(".")).join(" or "));
  if (meant === key) return "Write it as blocks within blocks, without the dots.";
  return meant ? `Did you mean ${meant}?` : `The settings here are: ${siblings.join(", ")}.`;
}

/** Longer than any setting's name: a key of this length may be a secret, pasted in the wrong place. */
const LONG_KEY = /[\w:-]{32,}/g;

function spell(path: Path): string {
  const steps = path.map((step) =>
    typeof step === "number" ? `[${step}]` : `.${String(step).replace(LONG_KEY, "…")}`,
  );
  return steps.join("").slice(1) || "the file";
}

/** OpenClaw's settings in the two blocks that besom shares with it, retired ones included, that besom has no use for. */
const UNUSED = {
  compaction:
    "provider thinkingLevel recentTurnsPreserve midTurnPrecheck postIndexSync postCompactionSections reserveTokens " +
    "reserveTokensFloor maxHistoryShare customInstructions identifierInstructions truncateAfterCompaction",
  "compaction.memoryFlush": "softThresholdTokens forceFlushTranscriptBytes prompt systemPrompt",
  contextPruning: "keepLastAssistants softTrimRatio hardClearRatio minPrunableToolChars softTrim",
};

const UNUSED_PATHS = new Set(
  Object.entries(UNUSED).flatMap(([block, keys]) => keys.split(" ").map((key) => `agents.defaults.${block}.${key}`)),
);

import JSON5 from "json5";
import { z } from "zod";
import { isRecord } from "../../../common/json.js";

const names = z
  .union([z.array(z.string()), z.string().transform((text) => text.split(/[\s,]+/).filter(Boolean))])
  .catch([]);
const isTrue = z.stringbool().catch(false);

const needsSchema = z.object({
  os: names,
  /** Listed whatever is missing, but for the system. */
  always: z.union([z.boolean(), isTrue]),
  requires: z
    .object({ bins: names, anyBins: names, env: names, config: names })
    .catch({ bins: [], anyBins: [], env: [], config: [] }),
});
export type Needs = z.output<typeof needsSchema>;

export type FrontMatter = { name?: string; description?: string; isValid: boolean; isManual: boolean; needs: Needs };

const optionalText = z.string().optional().catch(undefined);

function fromJson5(text: string): unknown {
  try {
    return JSON5.parse(text);
  } catch {
    return undefined;
  }
}

/** They stand under `metadata` and the name of the agent that the skill was written for, or else higher up. */
function needsIn(fields: Record<string, unknown>): Needs {
  const metadata = typeof fields.metadata === "string" ? fromJson5(fields.metadata) : fields.metadata;
  const places = [...(isRecord(metadata) ? [...Object.values(metadata), metadata] : []), fields].filter(isRecord);
  const first = (...keys: string[]) => places.flatMap((place) => keys.map((key) => place[key])).find(Boolean);
  return needsSchema.parse({ os: first("os", "platforms"), always: first("always"), requires: first("requires") });
}

/** `start` is the start of a SKILL.md. */
export async function parseFrontMatter(start: string): Promise<FrontMatter> {
  // Text that was copied from a web page has no-break spaces, which YAML does not take for spaces.
  const text = start.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ");
  const written = /^\s*---[ \t]*\n(.*?)\n---/s.exec(text)?.[1] ?? "";
  const { parseDocument } = await import("yaml");
  const parse = (yaml: string) => parseDocument(yaml, { schema: "failsafe", logLevel: "error" });
  let document = parse(written);
  // People write a colon inside a description without quotes, which is not YAML. Its one line is then taken as it is.
  if (document.errors.length > 0) {
    const quote = (_line: string, key: string, value: string) => `${key}: ${JSON.stringify(value.trim())}`;
    document = parse(written.replace(/^(name|description):[ \t]+([^\s"'|>[{].*)/gm, quote));
  }
  const parsed: unknown = document.toJS();
  const fields = isRecord(parsed) ? parsed : {};
  return {
    name: optionalText.parse(fields.name),
    description: optionalText.parse(fields.description),
    isValid: document.errors.length === 0,
    isManual: isTrue.parse(fields["disable-model-invocation"]),
    needs: needsIn(fields),
  };
}

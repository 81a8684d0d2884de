// Models often get an argument's type wrong while its meaning is plain. Such a value is given the type that the
// tool's schema asks for. Anything that could be read in two ways is left for the tool to refuse.
import { isRecord, parseJson, valueAt } from "../../common/json.js";

type Schema = Record<string, unknown>;

/** A schema may refer to itself. */
const MAX_REFERENCE_DEPTH = 8;
const DECIMAL = /^-?(0|[1-9]\d*)(\.\d+)?$/;

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

const resolve = (reference: string, root: Schema): unknown =>
  /^#(\/|$)/.test(reference) ? valueAt(root, reference.split("/").slice(1)) : undefined;

/** The plain schemas of which a value must fit one. */
function alternatives(schema: unknown, root: Schema, depth = 0): Schema[] {
  if (!isRecord(schema) || depth > MAX_REFERENCE_DEPTH) return [{}];
  const { $ref, anyOf, oneOf, allOf, nullable, ...own } = schema;
  const wrapped = Array.isArray(allOf) && allOf.length === 1 ? allOf : undefined;
  const inner = typeof $ref === "string" ? [resolve($ref, root)] : (anyOf ?? oneOf ?? wrapped);
  const found = Array.isArray(inner) ? inner.flatMap((each) => alternatives(each, root, depth + 1)) : [{}];
  return [...found.map((each) => ({ ...own, ...each })), ...(nullable === true ? [{ type: "null" }] : [])];
}

function hasType(value: unknown, schema: Schema): boolean {
  const listed = "const" in schema ? [schema.const] : schema.enum;
  const types = schema.type ? [schema.type].flat() : Array.isArray(listed) ? listed.map(typeOf) : undefined;
  return !types || types.includes(typeOf(value)) || (types.includes("integer") && Number.isInteger(value));
}

/** Converts a value to the type that it may have been meant as, such as "3" to 3. Undefined if there is none. */
function converted(value: unknown): unknown {
  // Fractions are not converted to strings, since 1.10 would become "1.1".
  if (typeof value !== "string")
    return Number.isSafeInteger(value) || typeof value === "boolean" ? `${value}` : undefined;
  const text = value.trim();
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  if (DECIMAL.test(text)) return Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ? Number(text) : undefined;
  return /^[[{]/.test(text) ? parseJson(text) : undefined;
}

function coerceFields(fields: Schema, schema: Schema, root: Schema): Schema {
  const properties = isRecord(schema.properties) ? schema.properties : {};
  const required = Array.isArray(schema.required) ? schema.required : [];
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, value]) => {
      const field = Object.hasOwn(properties, name) ? properties[name] : schema.additionalProperties;
      const coerced = coerce(value, field, root);
      const isEmpty = coerced === null || coerced === "" || coerced === "null";
      const isUnset =
        isEmpty && !required.includes(name) && !alternatives(field, root).some((each) => hasType(coerced, each));
      return isUnset ? [] : [[name, coerced]];
    }),
  );
}

function coerce(given: unknown, schema: unknown, root: Schema): unknown {
  const choices = alternatives(schema, root);
  const fitting = (value: unknown) => choices.filter((choice) => hasType(value, choice));
  const value = fitting(given).length > 0 ? given : converted(given);
  const [shape, other] = value === undefined ? [] : fitting(value);
  if (!shape) return given;
  if (other) return value;
  if (isRecord(value)) return coerceFields(value, shape, root);
  if (!Array.isArray(value)) return value;
  const leading = Array.isArray(shape.prefixItems) ? shape.prefixItems : [];
  return value.map((item, index) => coerce(item, leading[index] ?? shape.items, root));
}

/** Returns a copy, and does not change `input`. */
export const coerceInput = (input: Record<string, unknown>, inputSchema: Schema): Record<string, unknown> =>
  coerceFields(input, inputSchema, inputSchema);

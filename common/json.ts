import { z } from "zod";

/** Whether a parsed value is an object, and not an array or null. */
export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Validates JSON that was read back from Redis. `where` names its key or field. */
export function parseStored<Schema extends z.ZodType>(schema: Schema, text: string, where: string): z.output<Schema> {
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    const reason = error instanceof z.ZodError ? z.prettifyError(error) : "it is not JSON";
    throw new Error(`What Redis holds at ${where} is damaged: ${reason}`);
  }
}

/** Replaces unpaired surrogates in every string of a value. APIs refuse JSON that holds one. */
export function wellFormed<Value>(value: Value): Value {
  if (typeof value === "string") return value.toWellFormed() as Value;
  if (Array.isArray(value)) return value.map(wellFormed) as Value;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key.toWellFormed(), wellFormed(inner)]),
  ) as Value;
}

export const valueAt = (root: unknown, path: readonly string[]): unknown =>
  path.reduce((outer, step) => (isRecord(outer) && Object.hasOwn(outer, step) ? outer[step] : undefined), root);

export const nested = (path: readonly string[], value: unknown): unknown =>
  path.reduceRight((inner, step) => ({ [step]: inner }), value);

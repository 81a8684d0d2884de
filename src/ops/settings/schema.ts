import { z } from "zod";
import { settingsSchemaFor } from "../../config/schema.js";
import { API_NAMES } from "../../model/registry/providers.js";

export const settingsSchema = settingsSchemaFor(API_NAMES);

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** In a path, these stand for any name in a map and any place in a list. */
export const ANY_NAME = "<name>";
export const ANY_PLACE = "<n>";

export type Setting = { path: string[]; schema: JsonSchema };

/** The schema of the file as people write it, before defaults and transforms. */
export const jsonSchema = (): JsonSchema => z.toJSONSchema(settingsSchema, { io: "input", target: "draft-7" });

/** Every setting and group of settings beneath `schema`, each group before its members. */
export function outline(schema: JsonSchema, path: string[] = []): Setting[] {
  const within = (inner: unknown, step: string) =>
    typeof inner === "object" ? outline(inner as JsonSchema, [...path, step]) : [];
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([name, inner]) => [
      { path: [...path, name], schema: inner as JsonSchema },
      ...within(inner, name),
    ]),
    ...within(schema.additionalProperties, ANY_NAME),
    ...within(schema.items, ANY_PLACE),
    ...(schema.anyOf ?? schema.oneOf ?? []).flatMap((choice) => outline(choice, path)),
  ];
}

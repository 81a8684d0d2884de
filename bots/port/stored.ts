// Validates the JSON that the stores and the adapters read back from Redis.
import { z } from "zod";

export const addressSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.undefined()]));

/** `where` names the key or field that the text was read from. */
export function parseStored<Schema extends z.ZodType>(schema: Schema, text: string, where: string): z.output<Schema> {
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    const reason = error instanceof z.ZodError ? z.prettifyError(error) : "it is not JSON";
    throw new Error(`What Redis holds at ${where} is damaged: ${reason}`);
  }
}

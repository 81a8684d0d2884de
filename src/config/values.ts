// Schemas for single values, such as durations and sizes, in the forms in which people type them.

import bytes from "bytes";
import ms from "ms";
import { z } from "zod";
import { sum } from "../../common/compute.js";
import { DAY_MS } from "../../common/dates.js";

/** "1.000" is one to some people and a thousand to others. */
export const hasUnclearPoint = (text: string): boolean => /^-?[1-9]\d{0,2}\.\d{3}(?!\d)/.test(text);

function quantity(read: (text: string) => number | null | undefined, message: string) {
  return z.union([z.string(), z.number()], message).transform((value, context) => {
    const text = String(value).trim();
    const parsed = text && !hasUnclearPoint(text) ? read(text) : undefined;
    if (typeof parsed === "number" && parsed >= 0) return parsed;
    context.addIssue({ code: "custom", message });
    return z.NEVER;
  });
}

const NOT_A_DURATION = 'must be a duration with a unit, such as "30m" or "1h"';

/** In several parts too, as in "1h30m". */
function readDuration(text: string): number | undefined {
  const parts = text.split(/(?<=[a-z])[\s,]*(?=\d)/i);
  if (!/[a-z]$/i.test(text)) return text === "0" ? 0 : undefined;
  return sum(parts, (part) => ms(part as ms.StringValue));
}

/** `"30m"`, `"1H"` or `"90 seconds"`, in milliseconds. A bare number other than 0 has no clear unit, and is refused. */
export const duration = quantity(readDuration, NOT_A_DURATION);

export const timeLimit = duration.refine((ms) => ms > 0 && ms <= DAY_MS, "must be more than 0 and at most a day");

/** For the one setting in which OpenClaw's users know a bare number as minutes. */
export const durationOrMinutes = quantity(
  (text) => readDuration(/^[\d.]+$/.test(text) ? `${text}m` : text),
  NOT_A_DURATION,
);

/** `"20mb"`, `"20 MB"`, `"20M"`, `"20 MiB"` or a number of bytes. */
export const byteSize = quantity((text) => {
  const [, amount, scale = ""] = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(?:i?b)?|b)?$/i.exec(text) ?? [];
  return amount ? bytes.parse(`${amount}${scale}b`) : undefined;
}, 'must be a size, such as "20mb", or a number of bytes');

export const count = z.number().int().nonnegative();
export const usd = z.number().nonnegative();
export const nonBlank = z.string().trim().min(1);
export const httpUrl = z.url({ protocol: /^https?$/ });
export const toggle = (byDefault: boolean, meaning: string) => z.boolean().default(byDefault).describe(meaning);

/** A group of settings that may be left out. */
export const section = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.strictObject(shape).prefault({} as z.input<z.ZodObject<Shape, z.core.$strict>>);

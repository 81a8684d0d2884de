// What of an error may be logged.

const DEEPEST = 6;
const ERROR_FACTS = ["code", "status", "error_code", "syscall", "requestID"];

/** Redis quotes a refused command's arguments, and `JSON.parse` the text that it could not read. */
export const withoutQuotedInput = (message: string): string =>
  message
    .replace(/,? with args beginning with[\s\S]*/, "")
    .replace(/Unexpected token [\s\S]* is not valid JSON/, "not valid JSON");

/** Libraries attach whole requests and commands to their errors, so only known fields are logged. */
export function describeError(error: unknown, depth = 0): unknown {
  if (typeof error !== "object" || error === null) return error;
  if (depth > DEEPEST) return undefined;
  const fields = error as Record<string, unknown>;
  const { name, message, stack, cause, error: inner, errors } = fields;
  const facts = ERROR_FACTS.filter((fact) => typeof fields[fact] !== "object").map((fact) => [fact, fields[fact]]);
  return {
    type: typeof name === "string" ? name : undefined,
    message: typeof message === "string" ? message : undefined,
    ...Object.fromEntries(facts),
    stack:
      typeof stack === "string"
        ? stack
            .replace(String(message), "")
            .match(/(?<=^ {4})at .*/gm)
            ?.join("\n")
        : undefined,
    cause: describeError(cause ?? (inner instanceof Error ? inner : undefined), depth + 1),
    errors: Array.isArray(errors) ? errors.slice(0, 5).map((each) => describeError(each, depth + 1)) : undefined,
  };
}

/** Errors are described wherever they lie, not only under `err`. */
export function describeErrorsIn(value: unknown, depth = 0): unknown {
  if (value instanceof Error) return describeError(value);
  if (typeof value !== "object" || value === null || "toJSON" in value) return value;
  if (depth > DEEPEST) return "[too deep]";
  if (Array.isArray(value)) return value.map((each) => describeErrorsIn(each, depth + 1));
  const describe = (key: string, inner: unknown) =>
    key === "err" ? describeError(inner) : describeErrorsIn(inner, depth + 1);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, describe(key, inner)]));
}

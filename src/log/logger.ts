import { isatty } from "node:tty";
import { type DestinationStream, destination as fileDestination, type Logger, pino } from "pino";
import { SetupError } from "../../common/errors.js";
import type { Environment } from "../config/schema.js";
import { redact } from "./secrets.js";

const LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"];
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

/** `14:05:09 Warning: telegram: what happened (name: value)` */
function readable(line: string): string {
  const { level, time, msg, platform, err, pid: _pid, hostname: _hostname, ...fields } = JSON.parse(line);
  const severity = level >= 50 ? "Error" : level >= 40 && "Warning";
  const said = [severity, platform, msg, err?.message !== msg && err?.message].filter(Boolean).join(": ");
  const facts = Object.entries(fields).map(
    ([name, value]) => `${name}: ${typeof value === "object" ? JSON.stringify(value) : value}`,
  );
  const text = `${new Date(time).toTimeString().slice(0, 8)} ${said}${facts.length > 0 ? ` (${facts.join(", ")})` : ""}`;
  return `${text.replace(/\p{Cc}/gu, " ")}\n`;
}

/** JSON lines; or on a terminal, lines for a person. */
export function standardError(): DestinationStream {
  // A log on a full disk must neither end besom nor pile up in memory.
  const file = fileDestination({ dest: 2, sync: true, maxLength: 2 ** 20 }).on("error", () => {});
  return isatty(2) ? { write: (line) => file.write(readable(line)) } : file;
}

export function createLog(options: { env: Environment; secrets: string[]; destination?: DestinationStream }): Logger {
  const { env, secrets, destination = standardError() } = options;
  const level = env.BESOM_LOG_LEVEL?.toLowerCase() ?? "info";
  if (!LEVELS.includes(level)) throw new SetupError(`BESOM_LOG_LEVEL must be one of: ${LEVELS.join(", ")}.`);
  // Redacts each string separately, so that the line stays valid JSON.
  const hide = (quoted: string) => JSON.stringify(redact(withoutQuotedInput(JSON.parse(quoted)), secrets));
  return pino(
    {
      level,
      formatters: { log: (fields) => describeErrorsIn(fields) as typeof fields },
      serializers: { err: (err) => (err instanceof Error ? describeError(err) : err) },
      hooks: { streamWrite: (line) => line.replace(JSON_STRING, hide) },
    },
    destination,
  );
}

const DEEPEST = 6;
const ERROR_FACTS = ["code", "status", "error_code", "syscall", "requestID"];

/** Redis quotes a refused command's arguments, and `JSON.parse` the text that it could not read. */
const withoutQuotedInput = (message: string): string =>
  message
    .replace(/,? with args beginning with[\s\S]*/, "")
    .replace(/Unexpected token [\s\S]* is not valid JSON/, "not valid JSON");

/** Libraries attach whole requests and commands to their errors, so only known fields are logged. */
function describeError(error: unknown, depth = 0): unknown {
  if (typeof error !== "object" || error === null) return error;
  if (depth > DEEPEST) return undefined;
  const fields = error as Record<string, unknown>;
  const { name, message, stack, cause, error: inner, errors } = fields;
  const facts = ERROR_FACTS.filter((fact) => typeof fields[fact] !== "object").map((fact) => [fact, fields[fact]]);
  const frames = typeof stack === "string" ? stack.replace(String(message), "").match(/(?<=^ {4})at .*/gm) : undefined;
  return {
    type: typeof name === "string" ? name : undefined,
    message: typeof message === "string" ? message : undefined,
    ...Object.fromEntries(facts),
    stack: frames?.join("\n"),
    cause: describeError(cause ?? (inner instanceof Error ? inner : undefined), depth + 1),
    errors: Array.isArray(errors) ? errors.slice(0, 5).map((each) => describeError(each, depth + 1)) : undefined,
  };
}

/** Errors are described wherever they lie, not only under `err`. */
function describeErrorsIn(value: unknown, depth = 0): unknown {
  if (value instanceof Error) return describeError(value);
  if (typeof value !== "object" || value === null || "toJSON" in value) return value;
  if (depth > DEEPEST) return "[too deep]";
  if (Array.isArray(value)) return value.map((each) => describeErrorsIn(each, depth + 1));
  const describe = (key: string, inner: unknown) =>
    key === "err" ? describeError(inner) : describeErrorsIn(inner, depth + 1);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, describe(key, inner)]));
}

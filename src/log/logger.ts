import { isatty } from "node:tty";
import { type DestinationStream, destination as fileDestination, type Logger, pino } from "pino";
import { SetupError } from "../../common/errors.js";
import type { Environment } from "../config/schema.js";
import { describeError, describeErrorsIn, withoutQuotedInput } from "./errors.js";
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

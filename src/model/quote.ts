import { clip, oneLine } from "../../common/text.js";
import { redact, secretsOf } from "../log/secrets.js";
import type { Target } from "./route.js";

/** A gateway passes on what it was told as JSON, or as a Python dict, inside its own message. */
const INNER_MESSAGE = /["'](?:message|error)["']:\s*(["'])((?:\\.|(?!\1)[^\\])+)\1/;

/** The provider's own words as a sentence to append, less markup and anything secret. Empty if no prose is left. */
export function quote({ provider, env }: Target, message: string): string {
  const hidden = redact(message, secretsOf(env, provider.settings));
  const inner = INNER_MESSAGE.exec(hidden)?.[2] ?? /Jinja Exception: (.+)/.exec(hidden)?.[1] ?? hidden;
  if (/<[!/]/.test(inner)) return "";
  const prose = inner.split("\n").filter((line) => !/[{}]|<[a-z]/i.test(line));
  const words = oneLine(
    prose
      .join(" ")
      .replace(/\b(\w+\.)?(\w+_error|\w*[a-z](Error|Exception))\b:?/g, "")
      .replace(/\bsk-\S+/g, "…"),
  );
  return words && ` It said: "${clip(words, 240)}"`;
}

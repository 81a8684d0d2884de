// Finding secrets in the settings, and hiding them in text.
import { isAbsolute } from "node:path";
import { unescape as unescapeUrl } from "node:querystring";
import { type Environment, VARIABLE } from "../config/schema.js";

const HIDDEN = "[redacted]";

const SECRET_NAME = /(token|key|secret|password|passwd|authorization|cookie)$|_(TOKEN|KEY|SECRET)_/i;
/** Any value under these keys may be a credential for a provider or an MCP server, whatever its name. */
const HANDED_OVER = ["headers", "env"];
/** Shorter values are stand-ins, such as the key "ollama". Hiding them everywhere would garble ordinary text. */
const SHORTEST_SECRET = 7;
const TELEGRAM_TOKEN = /(?<!\d)\d{5,16}(?::|%3A)[\w-]{35}(?![\w-])|(?<=\/bot)\d+(?::|%3A)[\w-]+/gi;
const URL_PASSWORD = /(?<=:\/\/[^\s:/@]{0,256}:)[^\s/"]+(?=@)|(?<=redis[\w+]{0,10}:\/\/)[^\s:/]+(?=@)/gi;
const QUERY_SECRET = /(?<=[?&][\w-]{0,30}(?:password|token|secret|api[_-]?key)=)[^\s&"']+/gi;
const FLAG_SECRET = /(?<=^--[\w-]{0,30}(?:password|token|secret|key)=).+/gi;

/** The values, in the environment and the settings, that their name or their place marks as secret. */
export function secretsOf(env: Environment, settings: object): string[] {
  const found = new Set<string>();
  function visit(value: unknown, name: string, within: string): void {
    if (typeof value === "object") for (const [key, inner] of Object.entries(value ?? {})) visit(inner, key, name);
    if (typeof value !== "string") return;
    if (SECRET_NAME.test(name) || (HANDED_OVER.includes(within) && !isAbsolute(value))) {
      const named = [...value.matchAll(VARIABLE)].map(([, variable = ""]) => env[variable] ?? "");
      for (const secret of named.length > 0 ? named : [value]) found.add(secret.replace(/^(Bearer|Basic) /i, ""));
    }
    for (const [secret] of [URL_PASSWORD, QUERY_SECRET, FLAG_SECRET].flatMap((place) => [...value.matchAll(place)])) {
      found.add(secret).add(unescapeUrl(secret));
    }
  }
  visit([env, settings], "", "");
  return [...found].filter((secret) => secret.length >= SHORTEST_SECRET);
}

/** Hides the given secrets, also as a URL or JSON spells them, and any Telegram token or URL password. */
export function redact(text: string, secrets: readonly string[]): string {
  const spellings = secrets
    .filter(Boolean)
    .flatMap((secret) => [secret, encodeURIComponent(secret.toWellFormed()), JSON.stringify(secret).slice(1, -1)])
    .filter((spelling) => text.includes(spelling))
    // One secret may hold another.
    .sort((a, b) => b.length - a.length);
  let hidden = text;
  for (const secret of [...spellings, TELEGRAM_TOKEN, URL_PASSWORD, QUERY_SECRET])
    hidden = hidden.replaceAll(secret, HIDDEN);
  return hidden;
}

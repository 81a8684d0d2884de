// Finding secrets in the settings, and hiding them in text.
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { unescape as unescapeUrl } from "node:querystring";
import { type Environment, VARIABLE } from "../config/schema.js";

export const HIDDEN = "[redacted]";

const SECRET_NAME = /(token|key|secret|password|passwd|authorization|cookie)$|_(TOKEN|KEY|SECRET)_/i;
/** Any value under these keys may be a credential for a provider or an MCP server, whatever its name. */
const HANDED_OVER = ["headers", "env"];
/** Shorter values are stand-ins, such as the key "ollama". Hiding them everywhere would garble ordinary text. */
const SHORTEST_SECRET = 7;
const SHORTEST_PASSWORD = 4;
const TELEGRAM_TOKEN = /(?<!\d)\d{5,16}(?::|%3A)[\w-]{35}(?![\w-])|(?<=\/bot)\d+(?::|%3A)[\w-]+/gi;
const URL_PASSWORD = /(?<=:\/\/[^\s:/@]{0,256}:)[^\s/"]+(?=@)|(?<=redis[\w+]{0,10}:\/\/)[^\s:/]+(?=@)/gi;
const QUERY_SECRET = /(?<=[?&][\w-]{0,30}(?:password|token|secret|api[_-]?key)=)[^\s&"']+/gi;
const FLAG_SECRET = /(?<=^--[\w-]{0,30}(?:password|token|secret|key)=).+/gi;

/** The values of the variables that the owner passes to commands, but for paths such as `JAVA_HOME`. */
export const passedSecrets = (names: readonly string[], env: Environment): string[] =>
  names.flatMap((name) => {
    const value = env[name]?.trim() ?? "";
    if (SECRET_NAME.test(name)) return value.length >= SHORTEST_PASSWORD ? [value] : [];
    return value.length >= SHORTEST_SECRET && !(isAbsolute(value) && existsSync(value)) ? [value] : [];
  });

/** The values, in the environment and the settings, that their name or their place marks as secret. */
export function secretsOf(env: Environment, settings: object): string[] {
  const found = new Set<string>();
  function visit(value: unknown, name: string, within: string): void {
    if (name === "env" && Array.isArray(value)) for (const secret of passedSecrets(value, env)) found.add(secret);
    else if (typeof value === "object") for (const [key, inner] of Object.entries(value ?? {})) visit(inner, key, name);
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

/** As it is, and as a URL or JSON spells it. */
export const spellingsOf = (secret: string): string[] => [
  secret,
  encodeURIComponent(secret.toWellFormed()),
  JSON.stringify(secret).slice(1, -1),
];

/** Hides the given secrets in each spelling, and any Telegram token or URL password. */
export function redact(text: string, secrets: readonly string[]): string {
  const spellings = secrets
    .filter(Boolean)
    .flatMap(spellingsOf)
    .filter((spelling) => text.includes(spelling))
    // One secret may hold another.
    .sort((a, b) => b.length - a.length);
  let hidden = text;
  for (const secret of [...spellings, TELEGRAM_TOKEN, URL_PASSWORD, QUERY_SECRET])
    hidden = hidden.replaceAll(secret, HIDDEN);
  return hidden;
}

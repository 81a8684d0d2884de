// OpenClaw's tokens and keys, wherever it keeps them. No program is run to get one.

import { join } from "node:path";
import { isRecord, valueAt } from "../../../common/json.js";
import { readText } from "../settings/load.js";
import type { Report } from "./run.js";
import { blockAt, listOf, readJson5, type Source, textAt } from "./source.js";

export const UNRESOLVED = "Values from a variable that is not set, a missing file or a program";

function fromFile(source: Source, provider: unknown, pointer: string): unknown {
  const path = textAt(provider, "path");
  if (!path) return undefined;
  if (textAt(provider, "mode") === "singleValue") return readText(source.locate(path)).trim();
  const steps = pointer.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return valueAt(readJson5(source.locate(path)), steps.slice(1));
}

function lookUp(source: Source, kind: string, provider: string, id: string): unknown {
  if (kind === "env") return source.env[id];
  if (kind === "file") return fromFile(source, blockAt(source.settings, "secrets", "providers", provider), id);
  if (kind !== "store") return undefined;
  const clause = "WHERE scope_kind = 'team' AND name = ? AND deleted_at_ms IS NULL";
  const [row] = source.shared.rows<{ value: string }>("secret_store_entries", clause, id);
  return row?.value;
}

/** Fills in each `${NAME}` and each secret reference. Undefined if any of them cannot be resolved. */
export function resolved(source: Source, value: unknown): unknown {
  let isWhole = true;
  function found(secret: unknown): string {
    isWhole &&= typeof secret === "string" && secret !== "";
    return String(secret);
  }
  function fill(each: unknown): unknown {
    if (Array.isArray(each)) return each.map(fill);
    if (typeof each === "string")
      return each.replace(/\$(\$?)(\{([A-Z_][A-Z\d_]*)\})/g, (_, escaped, braces, name) =>
        escaped ? `$${braces}` : found(source.env[name]),
      );
    if (!isRecord(each)) return each;
    const [kind, id] = [textAt(each, "source"), textAt(each, "id")];
    if (kind && id) return found(lookUp(source, kind, textAt(each, "provider") ?? "default", id));
    return Object.fromEntries(Object.entries(each).map(([key, inner]) => [key, fill(inner)]));
  }
  const filled = fill(value);
  return isWhole ? filled : undefined;
}

type Credential = { kind: "key" | "token"; value: string };

/** For each provider, the first of its stored profiles that is a plain key or token. */
export function profileCredentials(source: Source, report: Report): Map<string, Credential> {
  const { agent, shared, settings } = source;
  const stores = [
    readJson5(join(agent.folder, "auth-profiles.json")),
    ...[...shared.rows<{ value_json: string }>("config_machine_state", "WHERE state_key = 'authProfiles.store'")].map(
      (row) => JSON.parse(row.value_json),
    ),
    ...[...agent.tables.rows<{ store_json: string }>("auth_profile_store")].map((row) => JSON.parse(row.store_json)),
  ];
  const profiles = Object.assign({}, ...stores.map((store) => blockAt(store, "profiles")));
  const preferred = Object.values(blockAt(settings, "auth", "order"))
    .flatMap(listOf)
    .map(String);
  const credentials = new Map<string, Credential>();
  for (const id of new Set([...preferred.filter((each) => each in profiles), ...Object.keys(profiles)])) {
    const { type, provider, key, keyRef, token, tokenRef } = blockAt(profiles, id);
    const value = resolved(source, keyRef ?? tokenRef ?? key ?? token);
    if (type === "oauth") report.skip(id, "OAuth sign-ins, which only OpenClaw can renew");
    else if (typeof value !== "string") report.skip(id, UNRESOLVED);
    else if (credentials.has(String(provider))) report.skip(id, "Further keys, since besom uses one for each provider");
    else credentials.set(String(provider), { kind: type === "token" ? "token" : "key", value });
  }
  return credentials;
}

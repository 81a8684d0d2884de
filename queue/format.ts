import { isRecord } from "../common/json.js";

const RENAMED_FIELDS: Record<string, string> = { taints: "untrusted", exposed: "untrusted" };

/** Gives an entry, task or lane item that was stored in format 1 today's names. The fields keep their order. */
export function upgradeRecord<Stored>(stored: Stored): Stored {
  if (!isRecord(stored) || !(stored.kind === "setup" || "taints" in stored || "exposed" in stored)) return stored;
  const fields = Object.entries(stored).map(([name, value]) => [RENAMED_FIELDS[name] ?? name, value]);
  return { ...Object.fromEntries(fields), ...(stored.kind === "setup" && { kind: "prefix" }) };
}

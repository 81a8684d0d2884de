import { SetupError } from "../common/errors.js";

/** The lanes' scripts declare flags, which older servers refuse. */
export const OLDEST_REDIS = 7;

/** Judges a server by its answer to `INFO`. Throws if besom cannot rely on it, and otherwise returns warnings. */
export function checkFitness(info: string): string[] {
  const field = (name: string) => new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1];
  const refuse = (why: string) => new SetupError(`The Redis at REDIS_URL ${why}`);
  const version = field("redis_version") ?? "";
  const policy = field("maxmemory_policy") ?? "noeviction";

  if (Number.parseInt(version, 10) < OLDEST_REDIS) {
    throw refuse(`is version ${version}, and besom needs ${OLDEST_REDIS} or later. Upgrade it, or unset REDIS_URL.`);
  }
  if ((field("redis_mode") ?? field("server_mode")) === "sentinel") {
    throw refuse("is a Sentinel. Write the address as redis+sentinel://host:26379/master-name.");
  }
  if (field("cluster_enabled") === "1") throw refuse("is a cluster. Use a single server, or Sentinel.");
  if (field("role") === "slave") throw refuse("is a read-only replica. Use the address of its master.");
  if (policy !== "noeviction") {
    throw refuse(
      `may evict keys (${policy}), which would lose conversations. Set "maxmemory-policy noeviction" there.`,
    );
  }
  if (field("aof_enabled") !== "0") return [];
  return [
    "The Redis at REDIS_URL has no append-only persistence, so a crash loses all that came after its last snapshot. " +
      'Set "appendonly yes" and "appendfsync always" there.',
  ];
}

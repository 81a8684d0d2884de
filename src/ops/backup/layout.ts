export const MANIFEST = "besom-backup.json";
/** Holds numbered files with one command on each line. Unlike DUMP payloads, those load into any Redis or Valkey. */
export const REDIS_FOLDER = "redis";
export const HOME_FOLDER = "home";

/** The files and folders of a home that a backup saves and a restore replaces. */
export const HOME_PARTS = [
  "config.json5",
  "config.schema.json",
  ".env",
  "mcp-sign-ins.json",
  "imported.txt",
  "workspace",
  "workspace.forgotten.json",
  "workspace.home",
  "workspace.outside",
  "chats",
  "deleted",
];

/** Large, because each chunk that zlib gets costs a round trip to the thread pool. */
export const ZLIB_BYTES = 2 ** 19;

export type Manifest = { format: number; createdAt: number };

/** `besom-2027-01-02T09-30-00Z.tar.gz`. */
export const timedName = (stem: string): string =>
  `${stem}-${new Date(Date.now()).toISOString().slice(0, 19).replaceAll(":", "-")}Z.tar.gz`;

/** The disk space that a backup or restore leaves free: more than the minimum at which besom stops taking messages. */
export const RESERVE_BYTES = 64 * 2 ** 20;

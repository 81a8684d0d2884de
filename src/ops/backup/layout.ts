export const MANIFEST = "besom-backup.json";
/** Holds numbered files, with one command on each line. Any Redis or Valkey takes those, which is not so of DUMP. */
export const REDIS_FOLDER = "redis";
export const HOME_FOLDER = "home";

/** All that is saved of a home, and so all that a restore replaces. */
export const HOME_PARTS = [
  "config.json5",
  "config.schema.json",
  ".env",
  "imported.txt",
  "workspace",
  "workspace.forgotten.json",
  "workspace.outside",
  "chats",
  "deleted",
];

/** Each piece that zlib gets is a trip to the thread pool, so the pieces are large. */
export const ZLIB_BYTES = 2 ** 19;

export type Manifest = { format: number; createdAt: number };

/** `besom-2027-01-02T09-30-00Z.tar.gz`. */
export const timedName = (stem: string): string =>
  `${stem}-${new Date(Date.now()).toISOString().slice(0, 19).replaceAll(":", "-")}Z.tar.gz`;

/** Above the room at which besom stops taking messages. */
export const RESERVE_BYTES = 64 * 2 ** 20;

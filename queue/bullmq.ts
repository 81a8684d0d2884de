import { createRequire } from "node:module";

/**
 * BullMQ is loaded on first use, since it would be a third of the start-up time of a verb that opens no lane. `import`
 * would also parse each of its files a second time, to find the names that it exports.
 */
export const bullmq = (): typeof import("bullmq") => createRequire(import.meta.url)("bullmq");

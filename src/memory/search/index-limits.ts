import { DAY_MS } from "../../../common/dates.js";

/** For all indexes together. */
export const DEFAULT_INDEX_BYTES = 96 * 1024 * 1024;
/** An index of more entries than this takes long enough to build that a reply would not wait for it. */
export const LARGE_BUILD_ENTRIES = 2000;
/** Outlasts a night and a long weekend: the first message after a drop may have to go without unasked recall. */
export const INDEX_IDLE_MS = 4 * DAY_MS;

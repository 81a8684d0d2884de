import type { Errand, Housekeeper } from "./housekeeper.js";

const USUAL_TIMEOUT_SECONDS = 180;
const FLUSH_MS = 30_000;

type Purpose = Errand["purpose"];

/**
 * The time for the flush, or for the whole compaction. Unless the settings bound it, a local model has no deadline:
 * its calls give way to replies, and each ends if the server is silent for longer than its measured speed explains.
 */
export function allowedMs(purpose: Purpose, timeoutSeconds: number | undefined, isLocal: boolean): number | undefined {
  if (isLocal && timeoutSeconds === undefined) return undefined;
  const wholeMs = Math.ceil((timeoutSeconds ?? USUAL_TIMEOUT_SECONDS) * 1000);
  if (purpose === "summary") return wholeMs;
  return Math.min(Math.ceil(wholeMs / 3), isLocal ? wholeMs : FLUSH_MS);
}

/** Starts the clock. A local flush comes before the summary, and so lifts that one's deadline too. */
export async function deadlineOf({ runtime, profile }: Housekeeper, purpose: Purpose): Promise<AbortSignal> {
  const { model, memoryFlush, timeoutSeconds } = profile.settings.compaction;
  const names = [...(memoryFlush.enabled ? [memoryFlush.model] : []), ...(purpose === "summary" ? [model] : [])];
  // A model that cannot be opened fails its own call.
  const models = await Promise.all(
    names.map((name) => (name ? runtime.models.get(name).catch(() => {}) : profile.model)),
  );
  const isLocal = models.some((each) => each?.traits.localServer);
  const ms = allowedMs(purpose, timeoutSeconds, isLocal);
  return ms === undefined ? new AbortController().signal : AbortSignal.timeout(ms);
}

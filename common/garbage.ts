const QUIET_MS = 5000;
const WORTH_BYTES = 2 ** 20;

let timer: NodeJS.Timeout | undefined;

async function collect(): Promise<void> {
  // Unlike `gc()`, this needs no flag, and shrinks the heap too. The session is in-process, and opens no port.
  const { Session } = await import("node:inspector/promises");
  const session = new Session();
  session.connect();
  await session.post("HeapProfiler.collectGarbage").finally(() => session.disconnect());
}

/** Does nothing in a Node that was built without the inspector. */
export const collectGarbage = (): Promise<void> => collect().catch(() => {});

/** V8 collects garbage when it allocates, so an idle process would hold on to the large files that it has handled. */
export function collectGarbageAfter(bytes: number): void {
  if (bytes < WORTH_BYTES && !timer) return;
  clearTimeout(timer);
  timer = setTimeout(() => {
    timer = undefined;
    void collectGarbage();
  }, QUIET_MS).unref();
}

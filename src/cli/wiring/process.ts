import { setFlagsFromString } from "node:v8";

/** The command that this user would type for a verb: `besom …` if installed, `npm start …` in a checkout. */
export function commandLine(verb: string): string {
  const { npm_command: how, npm_package_name: project } = process.env;
  if (how !== "start" || project !== "besom") return `besom ${verb}`;
  return verb === "start" ? "npm start" : `npm start -- ${verb}`;
}

/** A shutdown that hangs this long, as when Redis is down, is abandoned. All state is already stored. */
const EXIT_AFTER_MS = 9000;

/** Resolves at SIGINT or SIGTERM. A second signal ends the process at once. */
export function stopRequested(): Promise<void> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    function onSignal(): void {
      firstAt ??= performance.now();
      // Under npm one Ctrl-C arrives twice, from the terminal and from npm, so an immediate repeat does not count.
      if (performance.now() - firstAt > 500) process.exit(130);
      setTimeout(() => process.exit(), EXIT_AFTER_MS).unref();
      resolve();
    }
    process.on("SIGINT", onSignal).on("SIGTERM", onSignal);
  });
}

/** Stops V8 from growing its young generation by 30 MB for the long-lived objects that loading code creates. */
export function tuneHeapForLoading(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
}

const SMALL_HEAP = "--optimize-for-size --semi-space-growth-factor=1";
const FAST_HEAP = "--no-optimize-for-size --semi-space-growth-factor=2";
const LOAD_CHECK_MS = 500;
/** The share of its time that the event loop works. */
const BUSY_UTILIZATION = 0.7;

/**
 * While there is little to do, V8 is told to collect garbage early, which saves over 20 MB. That would slow a busy process
 * down, so under load the heap may grow. Returns a function that stops the checks.
 */
export function tuneHeapForServing(): () => void {
  let flags = SMALL_HEAP;
  let since = performance.eventLoopUtilization();
  setFlagsFromString(`--heap-growing-percent=40 ${flags}`);
  const timer = setInterval(() => {
    const wanted = performance.eventLoopUtilization(since).utilization > BUSY_UTILIZATION ? FAST_HEAP : SMALL_HEAP;
    since = performance.eventLoopUtilization();
    if (wanted !== flags) setFlagsFromString(wanted);
    flags = wanted;
  }, LOAD_CHECK_MS).unref();
  return () => clearInterval(timer);
}

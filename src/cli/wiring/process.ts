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

/** Lets the young generation grow again, but collects garbage earlier than V8 would, to keep the process small. */
export function tuneHeapForServing(): void {
  setFlagsFromString("--semi-space-growth-factor=2 --heap-growing-percent=40");
}

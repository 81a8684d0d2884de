import { setFlagsFromString } from "node:v8";

/** How this user runs a verb: with besom installed, or from a checkout. */
export function invocation(verb: string): string {
  const { npm_command: how, npm_package_name: project } = process.env;
  if (how !== "start" || project !== "besom") return `besom ${verb}`;
  return verb === "start" ? "npm start" : `npm start -- ${verb}`;
}

/** All that matters is stored, so whatever still hangs by then, as on a Redis that is away, is left behind. */
const EXIT_AFTER_MS = 9000;

/** Resolves at SIGINT or SIGTERM. A second one, more than a moment later, ends the process at once. */
export function askedToStop(): Promise<void> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    function heard(): void {
      firstAt ??= performance.now();
      // npm passes on a Ctrl-C that the terminal has already delivered.
      if (performance.now() - firstAt > 500) process.exit(130);
      setTimeout(() => process.exit(), EXIT_AFTER_MS).unref();
      resolve();
    }
    process.on("SIGINT", heard).on("SIGTERM", heard);
  });
}

// Keeps a long-running besom small. Left alone on a machine with memory to spare, V8 is generous.

/** Loading code makes objects that last, for which V8 would grow its young generation by 30 MB. */
export function heapForLoading(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
}

/** The young generation grows with the load again. Garbage is collected before it is three times what is in use. */
export function heapForServing(): void {
  setFlagsFromString("--semi-space-growth-factor=2 --heap-growing-percent=40");
}

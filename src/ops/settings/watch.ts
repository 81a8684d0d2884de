import { type FSWatcher, watch } from "node:fs";
import { basename, dirname } from "node:path";

/** An editor saves in several steps, between which the file may be empty or gone. */
const SETTLE_MS = 300;

/**
 * Calls `onChange` once the file has been left alone for a moment. Nothing is polled. Returns a function that stops it.
 * `onFailure` hears that the system cannot watch it.
 */
export function watchFile(path: string, onChange: () => void, onFailure: (error: unknown) => void): () => void {
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;

  function changed(): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      start();
      onChange();
    }, SETTLE_MS).unref();
  }

  function add(target: string, listener: (event: string, name: string | null) => void): void {
    try {
      watchers.push(watch(target, { persistent: false }, listener).on("error", onFailure));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") onFailure(error);
    }
  }

  function stop(): void {
    clearTimeout(timer);
    for (const watcher of watchers) watcher.close();
    watchers = [];
  }

  // The folder tells of a file that is created or replaced. Only the file itself tells of a change behind a symbolic
  // link or a bind mount, and it must be watched anew once it has been replaced.
  function start(): void {
    stop();
    add(dirname(path), (_, name) => name === basename(path) && changed());
    add(path, changed);
  }

  start();
  return stop;
}

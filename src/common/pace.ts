import { setImmediate } from "node:timers/promises";

const SLICE_MS = 3;

/** For long loops: await the result at each step, and other chats get their turn every few milliseconds. */
export function pacer(): () => Promise<void> | undefined {
  let since = performance.now();
  return () => {
    if (performance.now() - since < SLICE_MS) return undefined;
    return setImmediate().then(() => {
      since = performance.now();
    });
  };
}

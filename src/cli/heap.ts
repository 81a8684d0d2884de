// Keeps a long-running besom small. Left alone on a machine with memory to spare, V8 is generous.
import { setFlagsFromString } from "node:v8";

/** Loading code makes objects that last, for which V8 would grow its young generation by 30 MB. */
export function heapForLoading(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
}

/** The young generation grows with the load again. Garbage is collected before it is three times what is in use. */
export function heapForServing(): void {
  setFlagsFromString("--semi-space-growth-factor=2 --heap-growing-percent=40");
}

// What the web tools and MCP share: all that comes from there is framed as data, and taints the turn.
import { clip } from "../../common/text.js";
import { says, type ToolOutcome } from "./port.js";

/** `fetch` says only that it failed, and keeps the reason in `cause`. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error instanceof TypeError && error.cause) return reasonOf(error.cause);
  return error.message || ((error as NodeJS.ErrnoException).code ?? error.name);
}

/** A failure counts as well, since its words may be the other side's. */
export async function asUntrusted(
  source: string,
  signal: AbortSignal,
  work: () => Promise<ToolOutcome>,
): Promise<ToolOutcome> {
  const outcome = await work().catch((error) => {
    signal.throwIfAborted();
    return says(clip(reasonOf(error), 2000), { isError: true });
  });
  return { source, ...outcome, untrusted: true };
}

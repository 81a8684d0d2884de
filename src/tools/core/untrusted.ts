// Helpers for the tools that read from the network: web_fetch, web_search and MCP.
import bytes from "bytes";
import { clip } from "../../../common/text.js";
import { says, type ToolOutcome } from "./port.js";

/** `fetch` says only that it failed, and keeps the reason in `cause`. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error instanceof TypeError && error.cause) return reasonOf(error.cause);
  return error.message || ((error as NodeJS.ErrnoException).code ?? error.name);
}

/** Marks the result of `work` as untrusted. So is a failure, since the remote side may have written its message. */
export async function asUntrusted(source: string, signal: AbortSignal, work: () => Promise<ToolOutcome>) {
  const outcome = await work().catch((error) => {
    signal.throwIfAborted();
    return says(clip(reasonOf(error), 2000), { isError: true });
  });
  return { source, ...outcome, untrusted: true } satisfies ToolOutcome;
}

/** As for an attachment. */
const MAX_BYTES = 25 * 1024 * 1024;

/** Limits the decompressed size, so that a small compressed response cannot exhaust memory. */
export async function readBody(body: AsyncIterable<Uint8Array> | null): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new Error(`The answer is larger than ${bytes(MAX_BYTES)}.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

import { proxyProblem } from "../common/errors.js";

/** Starts a download from a platform's file server. The address holds a token or a signature, and stays out of errors. */
export async function openDownload(
  platform: string,
  url: string,
  signal: AbortSignal,
): Promise<AsyncIterable<Uint8Array>> {
  const response = await fetch(url, { signal }).catch((error: unknown) => {
    throw new Error(proxyProblem(error) ?? `${platform}'s file server could not be reached`);
  });
  // Node empties a body that nobody has begun to read once its response is collected. `values` takes hold of it now.
  if (response.ok && response.body) return response.body.values();
  await response.body?.cancel();
  throw new Error(`${platform}'s file server answered HTTP ${response.status}`);
}

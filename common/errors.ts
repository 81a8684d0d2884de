/** Whoever runs besom must fix it. The message names the cause and the fix, and is shown as it is: no secrets. */
export class SetupError extends Error {
  override readonly name = "SetupError";
}

const PROXY_CODE = "EPROXY";

/** A proxy is down or has refused, so nothing reached the server. `status` is the proxy's answer, if it gave one. */
export class ProxyError extends Error {
  override readonly name = "ProxyError";
  readonly code = PROXY_CODE;
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/**
 * If a proxy caused the error, a clause that says how and holds no secret, such as
 * "the proxy at 10.0.0.1:3128 (HTTPS_PROXY) cannot be reached: ECONNREFUSED".
 */
export function proxyProblem(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  // node-fetch keeps only the code and the message, and puts the request's address before that.
  const isProxy = "code" in error && error.code === PROXY_CODE;
  return isProxy ? error.message.replace(/^.*reason: /s, "") : proxyProblem(error.cause);
}

/** Redis is at its memory limit or cannot write to its disk, or this machine's disk or quota is used up. */
export function isStorageFull(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const { code, previousErrors = [] } = error as NodeJS.ErrnoException & { previousErrors?: unknown[] };
  if (code === "ENOSPC" || code === "EDQUOT") return true;
  if (error.name === "ReplyError" && /^(OOM|MISCONF) /.test(error.message)) return true;
  // A refused transaction keeps its reasons in `previousErrors`.
  return [error.cause, ...previousErrors].some(isStorageFull);
}

/** The sender is told why, and the chat goes on. The message is a plain sentence with no path or secret in it. */
export class UnreadableError extends Error {
  override readonly name = "UnreadableError";
}

/** For `catch`, around a job whose failures are such sentences already. */
export const asUnreadable =
  (signal: AbortSignal) =>
  (cause: Error): never => {
    signal.throwIfAborted();
    throw new UnreadableError(cause.message, { cause });
  };

// Each class tells the caller what to do next. Each message is a plain sentence that can be shown in a chat.

export class ModelError extends Error {}

/** Waiting may cure it: a rate limit, an overloaded model, a dropped connection. The message gives only the cause. */
export class RetryLaterError extends ModelError {
  override readonly name = "RetryLaterError";
  /** How long the provider asked besom to wait, if it said. */
  readonly waitMs: number | undefined;
  constructor(message: string, options: { waitMs?: number; cause?: unknown } = {}) {
    super(message, options);
    this.waitMs = options.waitMs;
  }
}

/** The request is too long, in tokens or in bytes: shrink it. */
export class OverflowError extends ModelError {
  override readonly name = "OverflowError";
}

/** A replayed thinking block was refused: drop them all. */
export class StaleThinkingError extends ModelError {
  override readonly name = "StaleThinkingError";
}

/** An image or document was refused: put a note in its place. */
export class BadMediaError extends ModelError {
  override readonly name = "BadMediaError";
  /** The parts' `file`s. Empty if the provider did not say which. */
  readonly files: string[];
  constructor(message: string, options: { files: string[]; cause?: unknown }) {
    super(message, options);
    this.files = options.files;
  }
}

/** Only an owner can fix it: a refused key, no credit, a spend limit, an unknown model. The message says how. */
export class AccountError extends ModelError {
  override readonly name = "AccountError";
}

/** The provider refuses this request for another reason, and would again. */
export class RejectedError extends ModelError {
  override readonly name = "RejectedError";
}

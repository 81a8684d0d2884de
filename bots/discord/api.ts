// Discord's REST API, one attempt at a time, with errors classed by what to do next.
import {
  type APIChannel,
  type APIMessage,
  DiscordAPIError,
  HTTPError,
  RateLimitError,
  REST,
  type RequestData,
  type RouteLike,
  Routes,
} from "discord.js";
import type { Logger } from "pino";
import { proxyProblem } from "../../common/errors.js";
import { backOffMs, pause } from "../../common/wait.js";
import { SendLaterError, UndeliverableError } from "../port/adapter.js";

type Method = "get" | "post" | "put" | "patch" | "delete";

export const PAGE = 100;
export const NO_PINGS = { allowed_mentions: { parse: [] } };

/** Ids rise with time, and have 64 bits. */
export const isAfter = (id: string, other: string): boolean => BigInt(id) > BigInt(other);

/** Discord understood the request and said no. `code` is its own, such as 10008 for a message that is gone. */
export class RefusedError extends UndeliverableError {
  constructor(
    message: string,
    readonly status: number,
    readonly code: number,
  ) {
    super(message);
  }
}

/** For `catch`: returns `fallback` if Discord refused, and rethrows any other error. */
export const ifRefused =
  <Fallback>(fallback: Fallback) =>
  (error: unknown): Fallback => {
    if (error instanceof RefusedError) return fallback;
    throw error;
  };

export class DiscordApi {
  readonly #rest: REST;

  constructor(
    private readonly token: string,
    apiRoot: string,
  ) {
    // By default the library retries sends and waits out rate limits. The outbox must do both itself.
    this.#rest = new REST({ api: apiRoot, retries: 0, timeout: 30_000, rejectOnRateLimit: () => true });
  }

  async call<Result = unknown>(method: Method, route: RouteLike, request: RequestData = {}): Promise<Result> {
    // The library never removes its listener from a signal, so it gets one that ends with the request.
    const signal = request.signal && AbortSignal.any([request.signal]);
    try {
      // The library forgets its token after any 401.
      return (await this.#rest.setToken(this.token)[method](route, { ...request, signal })) as Result;
    } catch (error) {
      throw classify(error);
    }
  }

  /** The id of the direct chat with a user. Discord makes it if there is none, and tells the user nothing. */
  async directChannel(userId: string, signal?: AbortSignal): Promise<string> {
    return (await this.call<APIChannel>("post", Routes.userChannels(), { body: { recipient_id: userId }, signal })).id;
  }

  /** The next page of a channel's messages, oldest first. It is empty where the bot may not read them. */
  async messagesAfter(channel: string, after: string): Promise<APIMessage[]> {
    const query = new URLSearchParams({ after, limit: String(PAGE) });
    const page = await this.call<APIMessage[]>("get", Routes.channelMessages(channel), { query }).catch(ifRefused([]));
    return page.sort((one, other) => (isAfter(one.id, other.id) ? 1 : -1));
  }
}

/** The library's errors quote the URL, which may hold an interaction's token, so none is kept as a cause. */
function classify(error: unknown): Error {
  if (error instanceof RateLimitError) {
    const waitMs = Math.max(error.retryAfter, error.timeToReset);
    return new SendLaterError("Discord's rate limit is reached", { waitMs });
  }
  if (error instanceof DiscordAPIError) {
    const reason = "message" in error.rawError ? error.rawError.message : `HTTP ${error.status}`;
    return new RefusedError(`Discord refused: ${reason}`, error.status, Number(error.code));
  }
  return new SendLaterError(`Discord could not be reached (${causeOf(error)})`, { maybeSent: !proxyProblem(error) });
}

export function causeOf(error: unknown): string {
  if (error instanceof HTTPError) return `HTTP ${error.status}`;
  const { code, name, cause } = Object(error) as NodeJS.ErrnoException;
  return proxyProblem(error) ?? (cause ? causeOf(cause) : String(typeof code === "string" ? code : name));
}

/** Repeats `attempt`, with growing pauses, until it succeeds, is refused, or the signal aborts. */
export async function retry<Result>(
  what: string,
  attempt: () => Promise<Result>,
  { log, signal }: { log: Logger; signal: AbortSignal },
): Promise<Result> {
  for (let failures = 1; ; failures++) {
    signal.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof RefusedError || signal.aborted) throw error;
      if (failures === 1) log.warn({ reason: (error as Error).message }, `could not ${what}, and will keep trying`);
      await pause((error instanceof SendLaterError && error.waitMs) || backOffMs(failures), signal);
    }
  }
}

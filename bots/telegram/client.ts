// grammY's errors contain the bot token and the text that was sent, so this file replaces them all with its own.
import { Api, HttpError, type RawApi } from "grammy";
import { proxyProblem, SetupError } from "../../common/errors.js";
import { openDownload, SendLaterError, UndeliverableError } from "../port/adapter.js";

export const POLL_SECONDS = 25;
/** With these errors, no part of the request was sent. */
const NEVER_CONNECTED = new Set(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "ENETUNREACH", "EHOSTUNREACH"]);

/** Telegram refused the request, and would refuse it again. */
export class RefusedError extends UndeliverableError {
  constructor(
    readonly code: number,
    description: string,
    readonly movedTo?: number,
  ) {
    super(description);
  }
}

/** A send is retried until the token works. Signing in and polling throw `setup` instead, and stop. */
export class TokenRefusedError extends SendLaterError {
  readonly setup = new SetupError(
    "Telegram refused the bot token. Copy it again from @BotFather into TELEGRAM_BOT_TOKEN or channels.telegram.botToken.",
  );
}

export const isRefusal = (error: unknown, description: RegExp): boolean =>
  error instanceof RefusedError && description.test(error.message);

type GrammySignal = NonNullable<Parameters<RawApi["getMe"]>[0]>;
/** grammY's types name a polyfill, but it takes the built-in signal. */
export const asGrammySignal = (signal: AbortSignal) => signal as unknown as GrammySignal;

export type TelegramClient = ReturnType<typeof createClient>;

export function createClient(token: string, apiRoot: string) {
  const quick = open(20);
  // The three APIs differ only in their timeouts. They share grammY's connection pool.
  return { quick, polling: open(POLL_SECONDS + 10), uploading: open(300), download };

  async function download(fileId: string, signal: AbortSignal): Promise<AsyncIterable<Uint8Array>> {
    const { file_path } = await quick.getFile({ file_id: fileId }, asGrammySignal(signal)).catch((error) => {
      throw isRefusal(error, /too big/i) ? new UndeliverableError("Telegram gives bots no file over 20 MB") : error;
    });
    return openDownload("Telegram", `${apiRoot}/file/bot${token}/${file_path}`, signal);
  }

  function open(timeoutSeconds: number): RawApi {
    const api = new Api(token, { apiRoot, timeoutSeconds });
    api.config.use(async (call, method, payload, signal) => {
      const answer = await call(method, payload, signal).catch((error: unknown) => {
        throw unreachable(error);
      });
      if (answer.ok) return answer;
      const { error_code: code, parameters } = answer;
      const description = String(answer.description).replaceAll(token, "<token>");
      if (code === 401 || code === 404) throw new TokenRefusedError("the bot token is refused");
      if (code === 429) throw new SendLaterError(description, { waitMs: (parameters?.retry_after ?? 1) * 1000 });
      if (code >= 400 && code < 500) throw new RefusedError(code, description, parameters?.migrate_to_chat_id);
      throw new SendLaterError(`Telegram answered ${code}`, { maybeSent: code === 504 });
    });
    return api.raw;
  }
}

function unreachable(error: unknown): SendLaterError {
  const cause = (error instanceof HttpError ? error.error : error) as { code?: string; type?: string } | undefined;
  const proxy = proxyProblem(cause);
  if (proxy) return new SendLaterError(proxy);
  const why = cause?.code ?? (cause?.type === "invalid-json" ? "the answer was not the Bot API's" : "no answer");
  return new SendLaterError(`network failure: ${why}`, { maybeSent: !NEVER_CONNECTED.has(why) });
}

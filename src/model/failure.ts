// Turns what a provider or the network says into one of `./errors.ts`. An SDK's own error is not kept as the cause:
// it can quote a key or a message, and causes are logged.
import { unlessAborted } from "../../queue/wait.js";
import { clip, oneLine } from "../context/text.js";
import { redact, secretsOf } from "../log/secrets.js";
import {
  AccountError,
  BadMediaError,
  ModelError,
  OverflowError,
  RejectedError,
  RetryLaterError,
  StaleThinkingError,
} from "./errors.js";
import type { Target } from "./route.js";

/** The provider's answer, when it was an error. */
export type Refusal = {
  /** Unset for an error in mid-stream. */
  status: number | undefined;
  /** Its type and code, joined. */
  code: string;
  message: string;
  headers?: Headers | undefined;
  /** The wait that it asks for in its body, where it sends no header. */
  waitMs?: number | undefined;
  /** The media that it blames. */
  files?: string[];
};

export type Failure = Refusal | "unreachable" | "silent" | "broken" | "unsigned";

const STATUS_OF_CODE: [RegExp, number][] = [
  [/invalid_request|exceed_context|context_length/, 400],
  [/authentication/, 401],
  [/billing/, 402],
  [/permission/, 403],
  [/not_found/, 404],
  [/request_too_large/, 413],
  [/rate_limit/, 429],
];

const TOO_LONG =
  /prompt is too long|input is too long|context.length.exceeded|maximum context length|maximum prompt length|exceed_context_size|exceeds? (the )?(available )?context (window|size|limit)|input token count.*exceeds|request_too_large|request too large|too_large_after_decoding|payload size exceeds/i;
const NO_CREDIT = /credit balance|insufficient_quota|insufficient (credits|balance)|billing_(hard_limit|not_active)/i;
const SPEND_LIMIT = /spend_limit_reached|you have reached your specified/i;
const BAD_KEY =
  /api.key.(not valid|invalid|expired)|(invalid|valid|incorrect).api.key|security token|signature (we|expired)/i;
const STALE_THINKING = /signature.*thinking|thinking.*(cannot be modified|signature)|thought.signature/is;
const BAD_MEDIA = /media_\w+_failed|document_text_limit|(\b|_)(images?|pdfs?)(\b|_)/i;

const statusOf = ({ status, code }: Refusal): number =>
  status ?? STATUS_OF_CODE.find(([pattern]) => pattern.test(code))?.[1] ?? 500;

const refusesKey = (refusal: Refusal): boolean =>
  statusOf(refusal) === 401 || (statusOf(refusal) < 404 && BAD_KEY.test(refusal.message));

function waitAskedFor(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  const waitMs =
    Number(headers?.get("retry-after-ms")) ||
    (/^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now());
  return waitMs >= 0 ? Math.ceil(waitMs) : undefined;
}

/** The provider's own words, if they are prose, less anything secret. */
function quote({ provider, env }: Target, message: string): string {
  const hidden = redact(message, secretsOf(env, provider.settings));
  const words = oneLine(hidden.replace(/\b(\w+_error|\w*[a-z](Error|Exception))\b:?/g, "").replace(/\bsk-\S+/g, "…"));
  return words && !/[{}]|<[!/a-z]/i.test(words) ? ` It said: "${clip(words, 200)}"` : "";
}

const modelName = ({ id }: Target) => new RegExp(`(?<!\\w)${id.replace(/\W/g, "\\$&")}(?!\\w)`, "g");

function classifyRefusal(target: Target, refusal: Refusal, sentFiles: string[]): ModelError {
  const { label, name, kind, credentialSource, official } = target.provider;
  const status = statusOf(refusal);
  // A model's name can hold any of the words looked for below.
  const said = `${refusal.code} ${refusal.message.replace(modelName(target), "")}`;
  const options = { cause: new Error(`HTTP ${status} ${refusal.code}`.trim()) };
  const account = (message: string) => new AccountError(message, options);

  if (refusesKey(refusal)) return account(`${label} refused besom's credential. Check ${credentialSource}.`);
  if (SPEND_LIMIT.test(said)) {
    return account(`${label} says that the account's spend limit is reached. Raise it in the provider's console.`);
  }
  if (status === 402 || NO_CREDIT.test(said)) {
    return account(`${label} says that the account is out of credit. Add some in the provider's billing settings.`);
  }
  if (status === 413 || TOO_LONG.test(said)) {
    return new OverflowError("The conversation is too long for the model.", options);
  }
  if (status === 403 || /organization_on_hold/.test(said)) {
    return account(`${label} does not let this account use ${target.id}. Check the rights of ${credentialSource}.`);
  }
  if (sentFiles.length > 0 && (refusal.files?.length || (![408, 429].includes(status) && BAD_MEDIA.test(said)))) {
    return new BadMediaError("The model could not read an attachment.", { ...options, files: refusal.files ?? [] });
  }
  if (status === 404 || /model_not_found|not a valid model|model identifier is invalid/i.test(said)) {
    if (kind === "ollama") return account(`Ollama has no model ${target.id}. Run: ollama pull ${target.id}`);
    return account(
      `${label} has no model ${target.id}. Check its name${official ? "" : " and the provider's address"}.`,
    );
  }
  if (status === 408 || status === 409 || status === 429 || status >= 500) {
    const trouble = status === 429 ? "is limiting how fast besom may call it" : "is overloaded or having trouble";
    const waitMs = waitAskedFor(refusal.headers) ?? refusal.waitMs;
    return new RetryLaterError(`${label} ${trouble}. Try again in a while.`, { ...options, waitMs });
  }
  if (STALE_THINKING.test(said)) return new StaleThinkingError("The model refused its earlier thinking.", options);
  if (/web.search.*(not |dis)(enabled|abled|supported|allowed)/i.test(said)) {
    return account(
      `${label} has web search off for this account. Turn it on, or set models.providers.${name}.webSearch to false.`,
    );
  }
  return new RejectedError(`${label} refused the request.${quote(target, refusal.message)}`, options);
}

export function classify(target: Target, failure: Failure, sentFiles: string[] = []): ModelError {
  const { label, baseUrl, credentialSource, kind } = target.provider;
  switch (failure) {
    case "unreachable": {
      const fix = kind === "ollama" ? "that it is running" : "the network and the address";
      return new RetryLaterError(
        `${label} cannot be reached${baseUrl ? ` at ${new URL(baseUrl).host}` : ""}. Check ${fix}.`,
      );
    }
    case "silent":
      return new RetryLaterError(`${label} took too long to answer. Try again in a while.`);
    case "broken":
      return new RetryLaterError(`${label} sent an answer that broke off or could not be read. Try again in a while.`);
    case "unsigned":
      return new AccountError(`besom could not sign in to ${label}. Check ${credentialSource}.`);
    default:
      return classifyRefusal(target, failure, sentFiles);
  }
}

/** Whether a failed check proves anything. A key may lack the right to list models, and an endpoint the API for it. */
export function isConclusive(failure: Failure, knowsItsModels: boolean): boolean {
  if (typeof failure === "string") return failure !== "broken";
  const status = statusOf(failure);
  if (status === 404) return knowsItsModels || /^model: /.test(failure.message);
  return (refusesKey(failure) && !/scope|not authorized to perform/i.test(failure.message)) || status >= 502;
}

/**
 * Runs an SDK's call. It ends as soon as the signal does, even while the SDK waits for a cloud's credentials.
 * The call gets a signal of its own, as OpenAI's SDK never removes its listeners and a turn makes many calls.
 */
export async function attempt<Result>(
  signal: AbortSignal,
  call: (signal: AbortSignal) => Promise<Result>,
  failed: (error: unknown) => Result,
): Promise<Result> {
  signal.throwIfAborted();
  const own = new AbortController();
  try {
    return await unlessAborted(call(own.signal), signal);
  } catch (error) {
    if (signal.aborted) own.abort();
    signal.throwIfAborted();
    if (error instanceof ModelError) throw error;
    return failed(error);
  }
}

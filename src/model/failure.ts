// Turns what a provider or the network says into one of `./errors.ts`. An SDK's own error is not kept as the cause:
// it can quote a key or a message, and causes are logged.

import { HOUR_MS } from "../../common/dates.js";
import { proxyProblem } from "../../common/errors.js";
import { clip, escapeRegExp, oneLine } from "../../common/text.js";
import { unlessAborted } from "../../common/wait.js";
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
import { CHECK_TIMEOUT_MS, type Provider, type Target } from "./route.js";

/** The provider's answer, when it was an error. */
export type ErrorResponse = {
  /** Unset for an error in mid-stream. */
  status: number | undefined;
  /** Its type and code, joined. */
  code: string;
  message: string;
  headers?: Headers | undefined;
  /** The wait that it asks for in its body, where it sends no header. */
  waitMs?: number | undefined;
  /** The attachments that the error names. */
  files?: string[];
};

/** "silent": it timed out. "broken": the answer was cut off or unreadable. "unsigned": no credential was found. */
export type Failure = ErrorResponse | "unreachable" | "silent" | "broken" | "unsigned";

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
const SPEND_LIMIT =
  /spend_limit_reached|you have reached your specified|budget.(has been )?exceeded|key limit exceeded/i;
const DAILY_QUOTA = /per.?day|daily|\b[RT]PD\b/i;
const NO_QUOTA = /\blimit: 0\b/;
/** "No connected db" is LiteLLM's answer to any key but its master key, when it runs without a database. */
const BAD_KEY =
  /api.key.(not valid|invalid|expired)|(invalid|valid|incorrect).(x-)?api.key|security token|signature (we|expired)|authentication.?error|no connected db/i;
const NEEDS_WORKSPACE = /anthropic-workspace-id/i;
const NO_MODEL =
  /model_not_found|not a valid model|model identifier is invalid|(invalid|unknown|no such) model|model\W+(is |was )?(not found|(does )?not exist)|(^| )model: $/i;
const RETIRED = /model.*(retired|decommissioned|been deprecated|no longer (available|supported)|end of its life)/i;
export const NO_TOOLS =
  /support (tool|function)|(tools?|tool use|function calling) (is |are )?not (supported|enabled)|--jinja|enable-auto-tool-choice/i;
/** Local servers report these with status 500, but a retry would fail the same way. */
const CANNOT_LOAD =
  /requires more system memory|out of memory|(unable|failed) to (allocate|load model)|error loading model/i;
const CANNOT_PROCESS =
  /jinja|template|roles must alternate|failed to parse|error parsing tool call|failed to tokenize/i;
/** llama.cpp's calls share one pool of context, which is free again once the others end. */
const POOL_FULL = /context size has been exceeded/i;
const STALE_THINKING = /signature.*thinking|thinking.*(cannot be modified|signature)|thought.signature/is;
const BAD_MEDIA = /media_\w+_failed|document_text_limit|(\b|_)(images?|pdfs?)(\b|_)/i;

const statusOf = ({ status, code }: ErrorResponse): number =>
  status ?? STATUS_OF_CODE.find(([pattern]) => pattern.test(code))?.[1] ?? 500;

const refusesKey = (response: ErrorResponse): boolean =>
  statusOf(response) === 401 || ([400, 403, 500].includes(statusOf(response)) && BAD_KEY.test(response.message));

function waitAskedFor(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  const waitMs =
    Number(headers?.get("retry-after-ms")) ||
    (/^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now());
  return waitMs >= 0 ? Math.ceil(waitMs) : undefined;
}

const modelName = ({ id }: Target) => new RegExp(`(?<!\\w)${escapeRegExp(id)}(?!\\w)`, "g");

/** The error's text to match patterns against. The model's name is removed, since it could match one by chance. */
export const errorText = (target: Target, { code, message }: ErrorResponse): string =>
  `${code} ${message.replace(modelName(target), "")}`;

/** An error response with its status filled in, its text to match (`said`) and its text to show (`quoted`). */
type ReadError = ErrorResponse & { status: number; said: string; quoted: string };

/** A Claude subscription token works only in Anthropic's own apps. Elsewhere its error just says "Error". */
function refusesSubscription({ provider }: Target, { status, message }: ReadError): boolean {
  if (!provider.credential?.value.startsWith("sk-ant-oat") || status >= 500) return false;
  return [401, 403].includes(status) || /^Error$|OAuth|Claude Code|third-party app/i.test(message);
}

/** What is wrong with the credential, the account or the server, whatever the request. */
function accountFault(target: Target, response: ReadError): string | undefined {
  const { label, credentialSource } = target.provider;
  const { status, said, quoted } = response;
  if (refusesSubscription(target, response)) {
    return (
      `${credentialSource} holds a Claude subscription token, which Anthropic takes only from its own apps. ` +
      "Make an API key at https://console.anthropic.com/settings/keys, and set it as ANTHROPIC_API_KEY."
    );
  }
  if (NEEDS_WORKSPACE.test(said)) {
    return `${label} needs the id of a workspace that this key may use. Set ANTHROPIC_WORKSPACE_ID, or make a key for one workspace.${quoted}`;
  }
  if (refusesKey(response)) return `${label} refused besom's credential. Check ${credentialSource}.`;
  if (SPEND_LIMIT.test(said)) {
    return `${label} says that the account's spend limit is reached. Raise it in the provider's console.`;
  }
  if (status === 402 || NO_CREDIT.test(said)) {
    return `${label} says that the account is out of credit. Add some in the provider's billing settings.`;
  }
  if (status === 429 && NO_QUOTA.test(said)) return `${label} gives this account no quota for ${target.id}.${quoted}`;
  // Only the header's wait is trusted: Gemini's body asks for a few seconds even when the daily quota is spent.
  if (status === 429 && DAILY_QUOTA.test(said) && (waitAskedFor(response.headers) ?? Infinity) > HOUR_MS) {
    return `${label} says that today's quota is used up. Raise it, or use another model until it is reset.${quoted}`;
  }
  return CANNOT_LOAD.test(said) ? `${label} cannot run ${target.id}.${quoted}` : undefined;
}

/** What is wrong with the model's name, or with this account's right to it. */
function modelFault({ id, provider }: Target, response: ReadError): string | undefined {
  const { label, name, vendor, credentialSource, official } = provider;
  const { status, said, quoted } = response;
  if (status === 410 || RETIRED.test(said)) return `${label} has retired ${id}. Choose another model.${quoted}`;
  if (status === 403 || /organization_on_hold/.test(said)) {
    return `${label} does not let this account use ${id}. Check the rights of ${credentialSource}.${quoted}`;
  }
  if (NO_TOOLS.test(said)) {
    return `${label} takes no tools for ${id}. To chat without them, give it tools: false under models.providers.${name}.models.${quoted}`;
  }
  if (/inference profile/i.test(said)) {
    return `${label} offers ${id} only through an inference profile. Put one before its id, such as "global." or "us.".`;
  }
  if (NO_MODEL.test(said) || (status === 404 && vendor === "ollama" && !response.message)) {
    return vendor === "ollama"
      ? `Ollama has no model ${id}. Run: ollama pull ${id}`
      : `${label} has no model ${id}. Check its name.`;
  }
  if (status !== 404) return undefined;
  return `${label} answered "not found" for ${id}. Check ${official ? "" : "the provider's address and "}the model's name.${quoted}`;
}

function transientCause({ status, said, quoted }: ReadError): string {
  if (POOL_FULL.test(said)) return "has no room for this call beside its others.";
  if (/loading model/i.test(said)) return "is still loading the model.";
  if (status === 529 || /overloaded/i.test(said)) return "is overloaded.";
  if (status !== 429) return `is having trouble (HTTP ${status}).${quoted}`;
  return DAILY_QUOTA.test(said) ? "says that a daily quota is used up." : "is limiting how fast besom may call it.";
}

function classifyResponse(target: Target, response: ReadError, sentFiles: string[]): ModelError {
  const { label, name } = target.provider;
  const { status, said, quoted } = response;
  const options = { cause: new Error(`HTTP ${status} ${response.code}`.trim()) };

  const ofAccount = accountFault(target, response);
  if (ofAccount) return new AccountError(ofAccount, options);
  if (status === 413 || TOO_LONG.test(said)) {
    return new OverflowError("The conversation is too long for the model.", options);
  }
  if ([405, 501].includes(status)) return notAnApi(target.provider, `HTTP ${status}`);
  if (isWebPage(response.headers) && status < 408) return notAnApi(target.provider, `a web page (HTTP ${status})`);
  const blamesMedia = response.files?.length || (![403, 408, 429].includes(status) && BAD_MEDIA.test(said));
  if (sentFiles.length > 0 && blamesMedia) {
    return new BadMediaError("The model could not read an attachment.", { ...options, files: response.files ?? [] });
  }
  if (/web.search.*(not |dis)(enabled|abled|supported|allowed)/i.test(said)) {
    const fix = `Turn it on, or set models.providers.${name}.webSearch to false.`;
    return new AccountError(`${label} has web search off for this account. ${fix}`, options);
  }
  const ofModel = modelFault(target, response);
  if (ofModel) return new AccountError(ofModel, options);
  const wouldRecur = status === 500 && CANNOT_PROCESS.test(said);
  if (POOL_FULL.test(said) || [408, 409, 429].includes(status) || (status >= 500 && !wouldRecur)) {
    const waitMs = waitAskedFor(response.headers) ?? response.waitMs;
    return new RetryLaterError(`${label} ${transientCause(response)}`, { ...options, waitMs });
  }
  if (STALE_THINKING.test(said)) return new StaleThinkingError("The model refused its earlier thinking.", options);
  return new RejectedError(`${label} refused the request.${quoted}`, options);
}

export function classify(target: Target, failure: Failure, sentFiles: string[] = []): ModelError {
  const { label, credentialSource } = target.provider;
  if (typeof failure !== "string") {
    const texts = { said: errorText(target, failure), quoted: quote(target, failure.message) };
    return classifyResponse(target, { ...failure, ...texts, status: statusOf(failure) }, sentFiles);
  }
  switch (failure) {
    case "unreachable":
      return unreachable(target.provider);
    case "silent":
      return new RetryLaterError(`${label} took too long to answer.`);
    case "broken":
      return new RetryLaterError(`${label} sent an answer that broke off or could not be read.`);
    case "unsigned":
      return new AccountError(`besom could not sign in to ${label}. Check ${credentialSource}.`);
  }
}

/** Whether a failed check shows that the model is unusable. A working key may lack the right to list models. */
function isConclusive(failure: Failure, knowsItsModels: boolean): boolean {
  if (typeof failure === "string") return failure !== "broken";
  const status = statusOf(failure);
  if (status === 404) return knowsItsModels || /^model: /.test(failure.message);
  if (NEEDS_WORKSPACE.test(failure.message)) return true;
  return (refusesKey(failure) && !/scope|not authorized to perform/i.test(failure.message)) || status >= 502;
}

/**
 * Runs an SDK call and rejects as soon as `signal` aborts, even while the SDK waits for cloud credentials. The call
 * gets its own signal, because OpenAI's SDK never removes its listeners. `failed` handles errors with no known cause.
 */
export async function callAbortably<Result>(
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
    const explained = causesOf(error).find((each) => each instanceof ModelError) ?? proxyFailure(error);
    if (explained) throw explained;
    return failed(error);
  }
}

/** A gateway passes on what it was told as JSON, or as a Python dict, inside its own message. */
const INNER_MESSAGE = /["'](?:message|error)["']:\s*(["'])((?:\\.|(?!\1)[^\\])+)\1/;

/** Quotes the provider's message, without markup or secrets, as a sentence to append. Empty if nothing is left. */
function quote({ provider, env }: Target, message: string): string {
  const hidden = redact(message, secretsOf(env, provider.settings));
  const inner = INNER_MESSAGE.exec(hidden)?.[2] ?? /Jinja Exception: (.+)/.exec(hidden)?.[1] ?? hidden;
  if (/<[!/]/.test(inner)) return "";
  const prose = inner.split("\n").filter((line) => !/[{}]|<[a-z]/i.test(line));
  const words = oneLine(
    prose
      .join(" ")
      .replace(/\b(\w+\.)?(\w+_error|\w*[a-z](Error|Exception))\b:?/g, "")
      .replace(/\bsk-\S+/g, "…"),
  );
  return words && ` It said: "${clip(words, 240)}"`;
}

/** Makes a free call. It throws only if the failure shows that the model is unusable, and else gives undefined. */
export function probe(
  target: Target,
  { signal, toFailure, mustExist }: { signal: AbortSignal; toFailure(error: unknown): Failure; mustExist: boolean },
  call: (options: { signal: AbortSignal; timeout: number }) => Promise<unknown>,
): Promise<unknown> {
  const send = (own: AbortSignal) => call({ signal: own, timeout: CHECK_TIMEOUT_MS });
  return callAbortably(signal, send, (error) => {
    const failure = toFailure(error);
    if (isConclusive(failure, mustExist)) throw classify(target, failure);
  });
}

/** What goes wrong before a provider's API is reached, which the SDKs report only as "Connection error". */
const CAUSES: [code: RegExp, cause: string][] = [
  [/ECONNREFUSED/, "the connection was refused"],
  [/ENOTFOUND|EAI_/, "DNS has no address for that name"],
  [/ETIMEDOUT|CONNECT_TIMEOUT/, "it does not answer an attempt to connect"],
  [/ENETUNREACH|EHOSTUNREACH|ENETDOWN/, "there is no route to it"],
  [/ECONNRESET|EPIPE|UND_ERR_SOCKET/, "the connection was closed"],
];

export const causesOf = (error: unknown): Error[] => (error instanceof Error ? [error, ...causesOf(error.cause)] : []);

const at = ({ baseUrl }: Provider): string => (baseUrl ? ` at ${new URL(baseUrl).host}` : "");

const unreachable = (provider: Provider, cause?: string): RetryLaterError =>
  new RetryLaterError(`${provider.label} cannot be reached${at(provider)}${cause ? `: ${cause}` : ""}.`);

const notAnApi = (provider: Provider, answer: string): AccountError =>
  new AccountError(
    `${provider.label} answers with ${answer}${at(provider)}, so its API is not there. Check its address.`,
  );

const isWebPage = (headers: Headers | undefined): boolean => /html/i.test(headers?.get("content-type") ?? "");

/** The message names no provider, since the failed request may have been a cloud's sign-in. */
function proxyFailure(error: unknown): ModelError | undefined {
  const problem = proxyProblem(error);
  return problem ? new RetryLaterError(`The model is out of reach: ${problem}.`) : undefined;
}

function explain(provider: Provider, error: unknown): ModelError | undefined {
  const codes = causesOf(error).flatMap((each) => ("code" in each && typeof each.code === "string" ? each.code : []));
  const code = codes.at(-1) ?? "";
  const server = `${provider.label}${at(provider)}`;
  if (/CERT|UNABLE_TO_VERIFY/.test(code)) {
    return new AccountError(
      `${server} has a TLS certificate that cannot be trusted (${code}). ` +
        "Check the address and this machine's clock, or name your own authority in NODE_EXTRA_CA_CERTS.",
    );
  }
  if (/ERR_SSL_(WRONG_VERSION|PACKET_LENGTH)/.test(code)) {
    return new AccountError(`${server} does not speak TLS. Check whether its address should start with http://.`);
  }
  if (code.startsWith("HPE_")) return notAnApi(provider, "something other than HTTP");
  const cause = /^ERR_(SSL|TLS)_/.test(code) ? `TLS failed (${code})` : CAUSES.find(([each]) => each.test(code))?.[1];
  return cause ? unreachable(provider, cause) : undefined;
}

/** A `fetch` that throws a `ModelError` where it knows the cause. An SDK passes that on as the cause of its own. */
export function withNamedFailures(send: typeof fetch, provider: Provider): typeof fetch {
  return async (input, init) => {
    const response = await send(input, init).catch((error: unknown) => {
      throw (!init?.signal?.aborted && (proxyFailure(error) ?? explain(provider, error))) || error;
    });
    // Many sites answer any path with their front page, which would pass for a stream that broke off.
    if (!response.ok || init?.method?.toUpperCase() !== "POST" || !isWebPage(response.headers)) return response;
    await response.body?.cancel();
    throw notAnApi(provider, "a web page");
  };
}

// Names what goes wrong before a provider's API is reached, which the SDKs report only as "Connection error".
import { proxyProblem } from "../../common/errors.js";
import { AccountError, type ModelError, RetryLaterError } from "./errors.js";
import type { Provider } from "./route.js";

const CAUSES: [code: RegExp, cause: string][] = [
  [/ECONNREFUSED/, "the connection was refused"],
  [/ENOTFOUND|EAI_/, "DNS has no address for that name"],
  [/ETIMEDOUT|CONNECT_TIMEOUT/, "it does not answer an attempt to connect"],
  [/ENETUNREACH|EHOSTUNREACH|ENETDOWN/, "there is no route to it"],
  [/ECONNRESET|EPIPE|UND_ERR_SOCKET/, "the connection was closed"],
];

export const causesOf = (error: unknown): Error[] => (error instanceof Error ? [error, ...causesOf(error.cause)] : []);

const at = ({ baseUrl }: Provider): string => (baseUrl ? ` at ${new URL(baseUrl).host}` : "");

export const unreachable = (provider: Provider, cause?: string): RetryLaterError =>
  new RetryLaterError(`${provider.label} cannot be reached${at(provider)}${cause ? `: ${cause}` : ""}.`);

export const notAnApi = (provider: Provider, answer: string): AccountError =>
  new AccountError(
    `${provider.label} answers with ${answer}${at(provider)}, so its API is not there. Check its address.`,
  );

export const isWebPage = (headers: Headers | undefined): boolean => /html/i.test(headers?.get("content-type") ?? "");

/** The message names no provider, since the failed request may have been a cloud's sign-in. */
export function proxyFailure(error: unknown): ModelError | undefined {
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

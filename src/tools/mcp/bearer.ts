// Adds a server's OAuth token to its requests, and renews it. The transports' own support would renew once for each
// request that is refused, and so spend a single-use refresh token twice.

import { refreshAuthorization } from "@modelcontextprotocol/sdk/client/auth.js";
import { InvalidClientError, InvalidGrantError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import { reasonOf } from "../core/untrusted.js";
import { expiryOf, type SignIn, type SignIns } from "./sign-ins.js";

const RENEW_AHEAD_MS = 30_000;
const REQUEST_MS = 30_000;

/** For requests to an authorization server, which the SDK makes without a time limit. */
export const fetchInTime: FetchLike = (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

/** Undefined if the authorization server no longer honours the sign-in. Any other failure keeps it for the next try. */
async function refreshed(signIn: SignIn): Promise<SignIn | undefined> {
  const { discovery, client, tokens: old } = signIn;
  if (!old.refresh_token) return signIn;
  try {
    const tokens = await refreshAuthorization(discovery.authorizationServerUrl, {
      metadata: discovery.authorizationServerMetadata,
      resource: discovery.resourceMetadata?.resource,
      clientInformation: client,
      refreshToken: old.refresh_token,
      fetchFn: fetchInTime,
    });
    return { ...signIn, tokens, expiresAt: expiryOf(tokens) };
  } catch (error) {
    if (error instanceof InvalidGrantError || error instanceof InvalidClientError) return undefined;
    throw new Error(`Its sign-in could not be renewed: ${reasonOf(error)}`);
  }
}

export const loginCommand = (server: string): string =>
  `besom mcp login ${/^[\w.@/-]+$/.test(server) ? server : JSON.stringify(server)}`;

export class Bearer {
  /** The newest credentials that were read, so that they can be taken out of errors. */
  secrets: string[] = [];
  #renewing: Promise<void> | undefined;

  constructor(
    private readonly server: string,
    private readonly url: string,
    private readonly signIns: SignIns,
  ) {}

  readonly fetch: FetchLike = async (url, init) => {
    if (new URL(url).origin !== new URL(this.url).origin) return fetch(url, init);
    const send = (signIn: SignIn | undefined) => {
      const headers = new Headers(init?.headers);
      if (signIn) headers.set("authorization", `Bearer ${signIn.tokens.access_token}`);
      return fetch(url, { ...init, headers });
    };
    const stored = await this.#read();
    const isDue = stored?.expiresAt !== undefined && stored.expiresAt - RENEW_AHEAD_MS < Date.now();
    // If the early renewal fails, the old token may still be good.
    const signIn = isDue ? await this.#renew(stored).catch(() => stored) : stored;
    let response = await send(signIn);
    if (response.status === 401 && signIn) {
      await response.body?.cancel();
      response = await send(await this.#renew(signIn));
    }
    if (response.status !== 401) return response;
    await response.body?.cancel();
    const fix = new Headers(init?.headers).has("authorization") ? "Check its `headers`, or run" : "Run";
    throw new Error(`It wants a sign-in (401). ${fix}: ${loginCommand(this.server)}`);
  };

  async #read(): Promise<SignIn | undefined> {
    const signIn = await this.signIns.get(this.server, this.url);
    if (!signIn) return undefined;
    const { access_token, refresh_token } = signIn.tokens;
    const current = [access_token, refresh_token, signIn.client.client_secret].flatMap((secret) => secret ?? []);
    this.secrets = [...new Set([...current, ...this.secrets])].slice(0, 2 * current.length);
    return signIn;
  }

  async #renew({ tokens: stale }: SignIn): Promise<SignIn | undefined> {
    if (!stale.refresh_token) return this.#read();
    this.#renewing ??= this.signIns
      // Another request or process may have renewed it meanwhile.
      .update(this.server, async (now) => (now?.tokens.access_token === stale.access_token ? refreshed(now) : now))
      .finally(() => {
        this.#renewing = undefined;
      });
    await this.#renewing;
    return this.#read();
  }
}

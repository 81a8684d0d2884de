// Signs in to an MCP server with OAuth's authorization code flow. The SDK does the discovery, registration and PKCE.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { auth, extractWWWAuthenticateParams, type OAuthClientProvider } from "@modelcontextprotocol/sdk/client/auth.js";
import { SetupError } from "../../../common/errors.js";
import { clip, oneLine } from "../../../common/text.js";
import { unlessAborted } from "../../../common/wait.js";
import type { McpServerSettings } from "../../config/mcp.js";
import { reasonOf } from "../core/untrusted.js";
import { fetchInTime } from "./bearer.js";
import { expiryOf, type SignIn } from "./sign-ins.js";

const CALLBACK_PATH = "/callback";

/**
 * Shows the user where to sign in. Where their browser cannot reach this machine, they paste the address that it was
 * sent to, and that is passed to `answer`. It returns false for an address that is not this sign-in's.
 */
export type Invite = (page: URL, answer: (address: string) => boolean) => void;

/** A server's refusal says where its authorization server is described, and which scope it wants. */
async function challengeOf({ url = "", type, headers }: McpServerSettings) {
  const accept = "application/json, text/event-stream";
  const ping = { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }) };
  const init = { headers: { ...headers, accept, "content-type": "application/json" }, redirect: "manual" } as const;
  const response = await fetchInTime(url, type === "sse" ? init : { ...init, ...ping });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

/** Waits on loopback for the browser's return. */
async function openCallback(port: number, state: string) {
  let resolve: (query: URLSearchParams) => void;
  const answered = new Promise<URLSearchParams>((given) => {
    resolve = given;
  });
  function answer(address: string): boolean {
    const query = new URLSearchParams(/\?([^#\s"'>]*)/.exec(address)?.[1]);
    if (query.get("state") !== state) return false;
    resolve(query);
    return true;
  }
  const server = createServer(({ url = "" }, response) => {
    const isAnswer = answer(url);
    response.writeHead(isAnswer ? 200 : 404, { "content-type": "text/plain; charset=utf-8" });
    response.end(isAnswer ? "You can close this page, and go back to the terminal." : "Not found.");
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch(({ code }) => {
    throw new SetupError(`Port ${port} cannot be used for the sign-in (${code}). Change oauth.callbackPort.`);
  });
  const url = `http://localhost:${(server.address() as AddressInfo).port}${CALLBACK_PATH}`;
  return { url, answer, answered, close: () => server.close().closeAllConnections() };
}

/** Stores nothing, so a sign-in that fails leaves the last one as it was. */
export async function logIn(settings: McpServerSettings, invite: Invite, signal: AbortSignal): Promise<SignIn> {
  const { url = "", oauth } = settings;
  const state = randomUUID();
  const callback = await openCallback(oauth.callbackPort ?? 0, state);
  const found: Partial<SignIn> = {};
  if (oauth.clientId) found.client = { client_id: oauth.clientId, client_secret: oauth.clientSecret };
  let verifier = "";
  const provider: OAuthClientProvider = {
    redirectUrl: callback.url,
    clientMetadata: {
      client_name: "besom",
      redirect_uris: [callback.url],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    state: () => state,
    tokens: () => undefined,
    saveTokens: (tokens) => void Object.assign(found, { tokens, expiresAt: expiryOf(tokens) }),
    clientInformation: () => found.client,
    saveClientInformation: (client) => void Object.assign(found, { client }),
    discoveryState: () => found.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(found, { discovery }),
    codeVerifier: () => verifier,
    saveCodeVerifier(made) {
      verifier = made;
    },
    redirectToAuthorization: (page) => invite(page, callback.answer),
  };
  try {
    const { resourceMetadataUrl, scope } = await challengeOf(settings);
    const options = { serverUrl: url, resourceMetadataUrl, scope: oauth.scope ?? scope, fetchFn: fetchInTime };
    await auth(provider, options);
    const query = await unlessAborted(callback.answered, signal);
    const authorizationCode = query.get("code");
    if (!authorizationCode) throw new Error(query.get("error_description") ?? query.get("error") ?? "It gave no code.");
    await auth(provider, { ...options, authorizationCode });
    return { url, ...found } as SignIn;
  } catch (cause) {
    if (cause instanceof SetupError) throw cause;
    const hint =
      found.discovery && !found.client
        ? "\nThe server did not register besom. If it has OAuth, register an app there, and set oauth.clientId and " +
          `oauth.callbackPort, for http://localhost:<port>${CALLBACK_PATH}. Otherwise put its key in \`headers\`.`
        : "";
    throw new SetupError(`The sign-in failed: ${clip(oneLine(reasonOf(cause)), 200)}${hint}`, { cause });
  } finally {
    callback.close();
  }
}

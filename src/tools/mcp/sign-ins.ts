// The OAuth tokens of MCP servers, in one private file that all of a home's processes share.

import { closeSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { OAuthDiscoveryState } from "@modelcontextprotocol/sdk/client/auth.js";
import type { OAuthClientInformationMixed, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";
import { SetupError } from "../../../common/errors.js";
import { ifMissing, writeDurably } from "../../../common/files.js";
import { isRecord, parseJson } from "../../../common/json.js";
import { claim } from "../../../queue/local/pipes.js";
import type { Home } from "../../config/home.js";

const LOCK_WAIT_MS = 40_000;

export type SignIn = {
  /** The tokens are sent to this address and to no other, whatever the settings come to say. */
  url: string;
  discovery: OAuthDiscoveryState;
  client: OAuthClientInformationMixed;
  tokens: OAuthTokens;
  expiresAt?: number;
};

export const expiryOf = ({ expires_in: seconds }: OAuthTokens): number | undefined =>
  seconds ? Date.now() + seconds * 1000 : undefined;

export class SignIns {
  constructor(private readonly home: Home) {}

  async get(server: string, url: string): Promise<SignIn | undefined> {
    const found = (await this.#all()).get(server);
    return found?.url === url ? found : undefined;
  }

  /** One change at a time across processes, since a refresh token may be good for one use only. */
  async update(server: string, change: (old: SignIn | undefined) => Promise<SignIn | undefined>): Promise<void> {
    const lock = await this.#lock();
    try {
      const all = await this.#all();
      const changed = await change(all.get(server));
      if (changed === all.get(server)) return;
      if (changed) all.set(server, changed);
      else all.delete(server);
      await writeDurably(this.home.mcpSignIns, `${JSON.stringify(Object.fromEntries(all), null, 2)}\n`);
    } finally {
      if (lock !== undefined) closeSync(lock);
    }
  }

  async #all(): Promise<Map<string, SignIn>> {
    const { mcpSignIns: file } = this.home;
    const all = parseJson(await readFile(file, "utf8").catch(ifMissing("{}")));
    if (!isRecord(all)) throw new SetupError(`${file} is damaged. Delete it, and sign in again.`);
    return new Map(Object.entries(all as Record<string, SignIn>));
  }

  /** Undefined on a file system that has no named pipes, where it is better to go on unlocked than never to refresh. */
  async #lock(): Promise<number | undefined> {
    const { mcpLock: folder } = this.home;
    await mkdir(folder, { recursive: true, mode: 0o700 });
    for (const deadline = performance.now() + LOCK_WAIT_MS; performance.now() < deadline; ) {
      try {
        const lock = claim(folder);
        if (lock !== undefined) return lock;
      } catch {
        return undefined;
      }
      await sleep(50 + Math.random() * 200);
    }
    throw new SetupError("Another besom process is renewing a sign-in, and has not finished. Try again.");
  }
}

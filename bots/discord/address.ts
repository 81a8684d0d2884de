import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import type { Address } from "../../queue/messages.js";
import type { PlatformChat } from "../port/host.js";

/** Discord honours an interaction's token for 15 minutes. */
const TOKEN_LIFE_MS = 14.5 * 60_000;
const CIPHER = "aes-256-gcm";

export type DiscordAddress = {
  channel: string;
  /** In a server, the message that is being answered. */
  replyTo?: string;
  /** A slash command whose waiting notice the answer replaces. */
  interaction?: string;
  sealed?: string;
  expires?: number;
};

export type Webhook = { application: string; token: string };

export const readAddress = (address: Address) => address as DiscordAddress;

export type Channel = { id: string; guild?: string };
export type ChannelInfo = { name?: string | null; parent_id?: string | null; type?: number };

export function platformChatOf({ id, guild }: Channel, info: ChannelInfo, person: string): PlatformChat {
  const platformChat = { key: id, address: { channel: id } };
  if (!guild) return { ...platformChat, kind: "private", title: person, groupIds: [] };
  const groupIds = [id, ...(info.parent_id ? [info.parent_id] : []), guild];
  return { ...platformChat, kind: "group", title: `#${info.name ?? id}`, groupIds };
}

/** Addresses are stored and may be logged, so an interaction's token is encrypted, with the bot's token as key. */
export class TokenCipher {
  readonly #key: Buffer;

  constructor(botToken: string) {
    this.#key = createHash("sha256").update(`interaction:${botToken}`).digest();
  }

  encrypt(webhook: Webhook): Pick<DiscordAddress, "sealed" | "expires"> {
    const iv = randomBytes(12);
    const cipher = createCipheriv(CIPHER, this.#key, iv);
    const secret = Buffer.concat([cipher.update(JSON.stringify(webhook)), cipher.final()]);
    const sealed = Buffer.concat([iv, cipher.getAuthTag(), secret]).toString("base64url");
    return { sealed, expires: Date.now() + TOKEN_LIFE_MS };
  }

  /** Undefined if the address has no token, the token has expired, or the bot's own has changed since. */
  decrypt({ sealed, expires = 0 }: DiscordAddress): Webhook | undefined {
    if (!sealed || Date.now() > expires) return undefined;
    const bytes = Buffer.from(sealed, "base64url");
    try {
      const decipher = createDecipheriv(CIPHER, this.#key, bytes.subarray(0, 12)).setAuthTag(bytes.subarray(12, 28));
      return JSON.parse(Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString());
    } catch {
      return undefined;
    }
  }
}

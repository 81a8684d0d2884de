// Sends to Discord over REST, without the gateway.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import {
  type APIMessage,
  ButtonStyle,
  ComponentType,
  MessageFlags,
  type RawFile,
  RESTJSONErrorCodes,
  type RequestData,
  Routes,
  SnowflakeUtil,
} from "discord.js";
import { LRUCache } from "lru-cache";
import type { Button } from "../../queue/messages.js";
import { type MessageRef, SendLaterError, type SendOptions, UndeliverableError } from "../port/adapter.js";
import type { DiscordAddress, TokenCipher } from "./address.js";
import { causeOf, type DiscordApi, RefusedError } from "./api.js";
import { renderDiscord } from "./render.js";

export const NO_PINGS = { allowed_mentions: { parse: [] } };
const BUTTONS_PER_ROW = 5;
const MAX_LABEL = 80;
/** Discord drops a repeated nonce for "a few minutes". */
const NONCE_LIFE_MS = 60_000;
const CLOCK_SLACK_MS = 5000;

/** Embeds are suppressed, or Discord would fetch any URL that the model writes. */
const bodyOf = (content: string, buttons: readonly Button[] = []) => ({
  content,
  components: rowsOf(buttons),
  flags: MessageFlags.SuppressEmbeds,
  ...NO_PINGS,
});

function rowsOf(buttons: readonly Button[]) {
  const all = buttons.map(({ label, action }) => ({
    type: ComponentType.Button,
    style: ButtonStyle.Secondary,
    label: [...label].slice(0, MAX_LABEL).join(""),
    custom_id: action,
  }));
  return Array.from({ length: Math.ceil(all.length / BUTTONS_PER_ROW) }, (_, row) => ({
    type: ComponentType.ActionRow,
    components: all.slice(row * BUTTONS_PER_ROW, (row + 1) * BUTTONS_PER_ROW),
  }));
}

export class DiscordSender {
  /** The time of each send that may or may not have arrived, by its nonce. */
  readonly #inDoubt = new LRUCache<string, number>({ max: 500 });

  constructor(
    private readonly api: DiscordApi,
    private readonly tokenCipher: TokenCipher,
  ) {}

  async send(address: DiscordAddress, content: string, options: SendOptions): Promise<MessageRef> {
    const replaced = await this.#replaceNotice(address, content, options);
    return replaced ? `${replaced.id}:${address.interaction}` : this.#post(address, content, options);
  }

  async change(
    method: "patch" | "delete",
    address: DiscordAddress,
    message: MessageRef,
    content?: string,
    buttons?: Button[],
  ) {
    const [id = "", interaction] = message.split(":");
    const request = content === undefined ? {} : { body: bodyOf(content, buttons) };
    if (interaction && interaction === address.interaction && (await this.#notice(method, address, request))) return;
    await this.api.call(method, Routes.channelMessage(address.channel, id), request);
  }

  async sendFile(
    address: DiscordAddress,
    file: { path: string; name: string; caption?: string },
    options: SendOptions,
  ) {
    const data = await readFile(file.path).catch((error) => {
      throw new UndeliverableError(`The file could not be read (${causeOf(error)})`);
    });
    const [caption] = renderDiscord(file.caption ?? "", "plain");
    await this.#post(address, caption?.formatted ?? "", options, [{ name: file.name, data }]);
    await this.dismiss(address);
  }

  async dismiss(address: DiscordAddress): Promise<void> {
    const notice = await this.#notice("get", address);
    if (notice && !notice.content) await this.#notice("delete", address);
  }

  async #replaceNotice(address: DiscordAddress, content: string, { follows, buttons }: SendOptions) {
    if (follows) return undefined;
    // The notice may already have been replaced by an earlier reply to the same command.
    const notice = await this.#notice("get", address);
    if (!notice || (notice.content && notice.content !== content.trim())) return undefined;
    return this.#notice("patch", address, { body: bodyOf(content, buttons) });
  }

  /** Reads, edits or deletes a slash command's waiting notice. Undefined if there is none, or it has expired. */
  async #notice(method: "get" | "patch" | "delete", address: DiscordAddress, request: RequestData = {}) {
    const webhook = this.tokenCipher.decrypt(address);
    if (!webhook) return undefined;
    const route = Routes.webhookMessage(webhook.application, webhook.token);
    return this.api.call<APIMessage>(method, route, { ...request, auth: false }).catch((error) => {
      if (error instanceof RefusedError) return undefined;
      throw error;
    });
  }

  async #post(address: DiscordAddress, content: string, options: SendOptions, files?: RawFile[]): Promise<MessageRef> {
    const { channel, replyTo } = address;
    const arrived = await this.#findEarlierAttempt(channel, content, options.nonce, files?.length ?? 0);
    if (arrived) return arrived.id;

    const quotes = replyTo !== undefined && !options.follows;
    const body = {
      ...bodyOf(content, options.buttons),
      flags: MessageFlags.SuppressEmbeds | (options.silent ? MessageFlags.SuppressNotifications : 0),
      nonce: createHash("sha256").update(options.nonce).digest("base64url").slice(0, 25),
      enforce_nonce: true,
      ...(quotes && { message_reference: { message_id: replyTo, fail_if_not_exists: false } }),
    };
    const triedAt = Date.now();
    try {
      return (await this.api.call<APIMessage>("post", Routes.channelMessages(channel), { body, files })).id;
    } catch (error) {
      if (error instanceof SendLaterError && error.maybeSent && !this.#inDoubt.has(options.nonce)) {
        this.#inDoubt.set(options.nonce, triedAt);
      }
      if (!(error instanceof RefusedError)) throw error;
      // The reply waits in the outbox until the token is replaced.
      if (error.status === 401) throw new SendLaterError("Discord refused the bot's token", { waitMs: 60_000 });
      if (!quotes || error.code !== RESTJSONErrorCodes.CannotReplyWithoutPermissionToReadMessageHistory) throw error;
      return this.#post({ channel }, content, options, files);
    }
  }

  /** Discord may have forgotten the nonce after a long outage, so this looks for the message in the channel. */
  async #findEarlierAttempt(channel: string, content: string, nonce: string, files: number) {
    const triedAt = this.#inDoubt.get(nonce);
    if (triedAt === undefined || Date.now() - triedAt < NONCE_LIFE_MS) return undefined;
    const after = String(SnowflakeUtil.generate({ timestamp: triedAt - CLOCK_SLACK_MS }));
    const messages = await this.api.messagesAfter(channel, after);
    return messages.find(
      (message) => message.author.bot && message.content === content.trim() && message.attachments.length === files,
    );
  }
}

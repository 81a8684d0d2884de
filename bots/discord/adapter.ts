import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import { readFile } from "node:fs/promises";
import {
  type APIApplication,
  type APIChannel,
  type APIMessage,
  type APIUser,
  ButtonStyle,
  ChannelType,
  ComponentType,
  MessageFlags,
  type RawFile,
  RESTJSONErrorCodes,
  type RequestData,
  Routes,
  SnowflakeUtil,
} from "discord.js";
import { LRUCache } from "lru-cache";
import { SetupError } from "../../common/errors.js";
import type { Address, Button } from "../../queue/messages.js";
import {
  type Adapter,
  type Diagnosis,
  inRows,
  type MessageRef,
  type OutgoingFile,
  type Piece,
  SendLaterError,
  type SendOptions,
  UndeliverableError,
} from "../port/adapter.js";
import type { BotOptions } from "../port/descriptor.js";
import type { Access, AdapterHost } from "../port/host.js";
import { type DiscordAddress, readAddress, TokenCipher } from "./address.js";
import { causeOf, DiscordApi, ifRefused, NO_PINGS, RefusedError } from "./api.js";
import { diagnoseDiscord } from "./diagnose.js";
import { BAD_TOKEN, runGateway } from "./gateway.js";
import { openListener } from "./listener.js";
import { renderDiscord } from "./render.js";

/** To view channels, send messages there and in threads, attach files and read history. */
const PERMISSIONS = 274878008320;
const BUTTONS_PER_ROW = 5;
const MAX_LABEL = 80;
/** Discord drops a repeated nonce for "a few minutes". */
const NONCE_LIFE_MS = 60_000;
const CLOCK_SLACK_MS = 5000;

export class DiscordAdapter implements Adapter {
  readonly platform = "discord";
  readonly dropsRepeats = true;
  readonly render = renderDiscord;
  readonly #options: BotOptions;
  readonly #api: DiscordApi;
  readonly #tokenCipher: TokenCipher;
  /** The time of each send that may or may not have arrived, by its nonce. */
  readonly #inDoubt = new LRUCache<string, number>({ max: 500 });

  constructor(options: BotOptions) {
    const token = options.token.trim().replace(/^Bot\s+/i, "");
    const apiRoot = options.apiRoot.replace(/(\/v\d+)?\/?$/, "");
    this.#options = { token, apiRoot, log: options.log };
    this.#api = new DiscordApi(token, apiRoot);
    this.#tokenCipher = new TokenCipher(token);
  }

  async identify(signal: AbortSignal): Promise<string> {
    if (!/^[!-~]+$/.test(this.#options.token)) throw new SetupError(BAD_TOKEN);
    try {
      return (await this.#api.call<APIUser>("get", Routes.user(), { signal })).username;
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      if (error.status === 401) throw new SetupError(BAD_TOKEN);
      throw new SetupError(`Discord answered the sign-in with HTTP ${error.status}. Check channels.discord.apiRoot.`);
    }
  }

  async *diagnose(access: Access, deadline: () => AbortSignal): AsyncIterable<Diagnosis> {
    yield* diagnoseDiscord(this.#api, await this.#application(deadline()), access, deadline);
  }

  async ownerCodeHint(_code: string, signal: AbortSignal): Promise<string> {
    const hint = ". It must share a server with you";
    const application = await this.#application(signal).catch(() => undefined);
    if (!application) return `${hint}.`;
    return `${hint}:\nhttps://discord.com/oauth2/authorize?client_id=${application.id}&scope=bot+applications.commands&permissions=${PERMISSIONS}`;
  }

  #application(signal: AbortSignal): Promise<APIApplication> {
    return this.#api.call("get", Routes.currentApplication(), { signal });
  }

  async listen(host: AdapterHost, outer: AbortSignal): Promise<void> {
    const ended = new AbortController();
    const signal = AbortSignal.any([outer, ended.signal]);
    // In an outage, every channel waits on it to try again.
    setMaxListeners(0, signal);
    const { log } = this.#options;
    try {
      const handle = await openListener({ api: this.#api, tokenCipher: this.#tokenCipher, host, log, signal });
      await runGateway({ ...this.#options, signal, handle, connection: host.connection });
    } finally {
      ended.abort();
    }
  }

  async addressOf(userId: string): Promise<Address> {
    return { channel: await this.#api.directChannel(userId) };
  }

  describe(address: Address): string {
    return `channel ${readAddress(address).channel}`;
  }

  /** A private thread has fewer readers than its channel, and of a deleted one Discord no longer says which it was. */
  async parentOf(address: Address): Promise<Address | undefined> {
    const channel = await this.#api.call<APIChannel>("get", Routes.channel(readAddress(address).channel));
    const isPublic = channel.type === ChannelType.PublicThread || channel.type === ChannelType.AnnouncementThread;
    return isPublic && channel.parent_id ? { channel: channel.parent_id } : undefined;
  }

  async send(address: Address, piece: Piece, options: SendOptions): Promise<MessageRef> {
    const to = readAddress(address);
    const replaced = piece.notifies ? undefined : await this.#replaceNotice(to, piece.formatted, options);
    return replaced ? `${replaced.id}:${to.interaction}` : this.#post(to, piece, options);
  }

  edit(address: Address, message: MessageRef, piece: Piece, buttons?: Button[]): Promise<void> {
    return this.#change("patch", readAddress(address), message, { body: bodyOf(piece.formatted, buttons) });
  }

  remove(address: Address, message: MessageRef): Promise<void> {
    return this.#change("delete", readAddress(address), message, {});
  }

  async sendFile(address: Address, file: OutgoingFile, options: SendOptions): Promise<MessageRef> {
    const data = await readFile(file.path).catch((error) => {
      throw new UndeliverableError(`The file could not be read (${causeOf(error)})`);
    });
    const [caption = { formatted: "", plain: "" }] = renderDiscord(file.caption ?? "", "plain");
    const sent = await this.#post(readAddress(address), caption, options, [{ name: file.name, data }]);
    await this.dismiss(address);
    return sent;
  }

  messageIdOf(message: MessageRef): string {
    return message.replace(/:.*/, "");
  }

  async dismiss(address: Address): Promise<void> {
    const notice = await this.#notice("get", readAddress(address));
    if (notice && !notice.content) await this.#notice("delete", readAddress(address));
  }

  async typing(address: Address): Promise<void> {
    await this.#api.call("post", Routes.channelTyping(readAddress(address).channel));
  }

  /** A channel takes five edits in five seconds, and the final one must not wait. The bot has 50 calls a second in all. */
  limits() {
    return { typingMs: 10_000, previewEveryMs: 1500, callsPerSecond: 25 };
  }

  async #change(method: "patch" | "delete", address: DiscordAddress, message: MessageRef, request: RequestData) {
    const [id = "", interaction] = message.split(":");
    if (interaction && interaction === address.interaction && (await this.#notice(method, address, request))) return;
    await this.#api.call(method, Routes.channelMessage(address.channel, id), request);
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
    const webhook = this.#tokenCipher.decrypt(address);
    if (!webhook) return undefined;
    const route = Routes.webhookMessage(webhook.application, webhook.token);
    return this.#api.call<APIMessage>(method, route, { ...request, auth: false }).catch(ifRefused(undefined));
  }

  async #post(address: DiscordAddress, piece: Piece, options: SendOptions, files?: RawFile[]): Promise<MessageRef> {
    const { channel, replyTo } = address;
    const { formatted: content, notifies } = piece;
    const arrived = await this.#findEarlierAttempt(channel, content, options.nonce, files?.length ?? 0);
    if (arrived) return arrived.id;

    const quotes = replyTo !== undefined && !options.follows;
    const body = {
      ...bodyOf(content, options.buttons),
      ...(notifies && { allowed_mentions: { parse: [], users: [...new Set(notifies)] } }),
      flags: MessageFlags.SuppressEmbeds | (options.silent ? MessageFlags.SuppressNotifications : 0),
      nonce: createHash("sha256").update(options.nonce).digest("base64url").slice(0, 25),
      enforce_nonce: true,
      ...(quotes && { message_reference: { message_id: replyTo, fail_if_not_exists: false } }),
    };
    const triedAt = Date.now();
    try {
      return (await this.#api.call<APIMessage>("post", Routes.channelMessages(channel), { body, files })).id;
    } catch (error) {
      if (error instanceof SendLaterError && error.maybeSent && !this.#inDoubt.has(options.nonce)) {
        this.#inDoubt.set(options.nonce, triedAt);
      }
      if (!(error instanceof RefusedError)) throw error;
      // The reply waits in the outbox until the token is replaced.
      if (error.status === 401) throw new SendLaterError("Discord refused the bot's token", { waitMs: 60_000 });
      if (!quotes || error.code !== RESTJSONErrorCodes.CannotReplyWithoutPermissionToReadMessageHistory) throw error;
      return this.#post({ channel }, piece, options, files);
    }
  }

  /** Discord may have forgotten the nonce after a long outage, so this looks for the message in the channel. */
  async #findEarlierAttempt(channel: string, content: string, nonce: string, files: number) {
    const triedAt = this.#inDoubt.get(nonce);
    if (triedAt === undefined || Date.now() - triedAt < NONCE_LIFE_MS) return undefined;
    const after = String(SnowflakeUtil.generate({ timestamp: triedAt - CLOCK_SLACK_MS }));
    const messages = await this.#api.messagesAfter(channel, after);
    return messages.find(
      (message) => message.author.bot && message.content === content.trim() && message.attachments.length === files,
    );
  }
}

/** Embeds are suppressed, or Discord would fetch any URL that the model writes. */
function bodyOf(content: string, buttons: readonly Button[] = []) {
  const all = buttons.map(({ label, action }) => ({
    type: ComponentType.Button,
    style: ButtonStyle.Secondary,
    label: [...label].slice(0, MAX_LABEL).join(""),
    custom_id: action,
  }));
  const rows = inRows(all, BUTTONS_PER_ROW).map((components) => ({ type: ComponentType.ActionRow, components }));
  return { content, components: rows, flags: MessageFlags.SuppressEmbeds, ...NO_PINGS };
}

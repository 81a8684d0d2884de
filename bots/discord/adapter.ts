import { type APIApplication, type APIChannel, type APIUser, ApplicationFlags, ChannelType, Routes } from "discord.js";
import type { Logger } from "pino";
import { SetupError } from "../../common/errors.js";
import type { Address, Button } from "../../queue/messages.js";
import { renderDiscord } from "../markdown/discord.js";
import type { Adapter, AdapterHost, MessageRef, Piece, SendOptions } from "../port.js";
import { readAddress, Seal } from "./address.js";
import { DiscordApi, RefusedError } from "./api.js";
import { BAD_TOKEN, runGateway } from "./gateway.js";
import { Listener } from "./listener.js";
import { Sender } from "./sender.js";

/** To view channels, send messages there and in threads, attach files and read history. */
const RIGHTS = 274878008320;

/** `apiRoot` names no version, as in `https://discord.com/api`. */
export type DiscordOptions = { token: string; apiRoot: string; log: Logger };

export class DiscordAdapter implements Adapter {
  readonly platform = "discord";
  readonly dropsRepeats = true;
  readonly render = renderDiscord;
  readonly #options: DiscordOptions;
  readonly #api: DiscordApi;
  readonly #seal: Seal;
  readonly #sender: Sender;

  constructor(options: DiscordOptions) {
    const token = options.token.trim().replace(/^Bot\s+/i, "");
    const apiRoot = options.apiRoot.replace(/(\/v\d+)?\/?$/, "");
    this.#options = { token, apiRoot, log: options.log };
    this.#api = new DiscordApi(token, apiRoot);
    this.#seal = new Seal(token);
    this.#sender = new Sender(this.#api, this.#seal);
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

  /** What the developer portal says of the bot. It opens no gateway. */
  async application(signal: AbortSignal): Promise<{ invitation: string; readsContent: boolean }> {
    const { id, flags } = await this.#api.call<APIApplication>("get", Routes.currentApplication(), { signal });
    const { GatewayMessageContent, GatewayMessageContentLimited } = ApplicationFlags;
    return {
      invitation: `https://discord.com/oauth2/authorize?client_id=${id}&scope=bot+applications.commands&permissions=${RIGHTS}`,
      readsContent: (flags & (GatewayMessageContent | GatewayMessageContentLimited)) !== 0,
    };
  }

  async listen(host: AdapterHost, outer: AbortSignal): Promise<void> {
    const ended = new AbortController();
    const signal = AbortSignal.any([outer, ended.signal]);
    const listener = new Listener({ api: this.#api, seal: this.#seal, host, log: this.#options.log, signal });
    try {
      await listener.load();
      await runGateway({
        ...this.#options,
        signal,
        hear: (packet, client) => listener.hear(packet, client),
        connection: (problem) => host.connection(problem),
      });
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

  send(address: Address, piece: Piece, options: SendOptions): Promise<MessageRef> {
    return this.#sender.send(readAddress(address), piece.formatted, options);
  }

  edit(address: Address, message: MessageRef, piece: Piece, buttons?: Button[]): Promise<void> {
    return this.#sender.change("patch", readAddress(address), message, piece.formatted, buttons);
  }

  remove(address: Address, message: MessageRef): Promise<void> {
    return this.#sender.change("delete", readAddress(address), message);
  }

  sendFile(address: Address, file: { path: string; name: string; caption?: string }, options: SendOptions) {
    return this.#sender.sendFile(readAddress(address), file, options);
  }

  async typing(address: Address): Promise<void> {
    await this.#api.call("post", Routes.channelTyping(readAddress(address).channel));
  }

  dismiss(address: Address): Promise<void> {
    return this.#sender.dismiss(readAddress(address));
  }

  /** A channel takes five edits in five seconds, and the final one must not wait. The bot has 50 calls a second in all. */
  pace() {
    return { typingMs: 10_000, previewEveryMs: 1500, callsPerSecond: 25 };
  }
}

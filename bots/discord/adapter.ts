import { type APIApplication, type APIChannel, type APIUser, ApplicationFlags, ChannelType, Routes } from "discord.js";
import { SetupError } from "../../common/errors.js";
import type { Address, Button } from "../../queue/messages.js";
import type { Adapter, Diagnosis, MessageRef, Piece, SendOptions } from "../port/adapter.js";
import type { BotOptions } from "../port/descriptor.js";
import type { Access, AdapterHost } from "../port/host.js";
import { readAddress, TokenCipher } from "./address.js";
import { DiscordApi, RefusedError } from "./api.js";
import { BAD_TOKEN, PORTAL, runGateway } from "./gateway.js";
import { DiscordListener } from "./listener.js";
import { renderDiscord } from "./render.js";
import { DiscordSender } from "./sender.js";

/** To view channels, send messages there and in threads, attach files and read history. */
const PERMISSIONS = 274878008320;

export class DiscordAdapter implements Adapter {
  readonly platform = "discord";
  readonly dropsRepeats = true;
  readonly render = renderDiscord;
  readonly #options: BotOptions;
  readonly #api: DiscordApi;
  readonly #tokenCipher: TokenCipher;
  readonly #sender: DiscordSender;

  constructor(options: BotOptions) {
    const token = options.token.trim().replace(/^Bot\s+/i, "");
    const apiRoot = options.apiRoot.replace(/(\/v\d+)?\/?$/, "");
    this.#options = { token, apiRoot, log: options.log };
    this.#api = new DiscordApi(token, apiRoot);
    this.#tokenCipher = new TokenCipher(token);
    this.#sender = new DiscordSender(this.#api, this.#tokenCipher);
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

  async *diagnose(_access: Access, deadline: () => AbortSignal): AsyncIterable<Diagnosis> {
    const { flags } = await this.#application(deadline());
    const { GatewayMessageContent, GatewayMessageContentLimited } = ApplicationFlags;
    const howToFix = `Turn it on at ${PORTAL}, under Bot, Privileged Gateway Intents.`;
    yield flags & (GatewayMessageContent | GatewayMessageContentLimited)
      ? { level: "ok", text: "The Message Content intent is on." }
      : { level: "fault", text: `The Message Content intent is off. ${howToFix}` };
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
    const listener = new DiscordListener({
      api: this.#api,
      tokenCipher: this.#tokenCipher,
      host,
      log: this.#options.log,
      signal,
    });
    try {
      await listener.load();
      await runGateway({
        ...this.#options,
        signal,
        handle: (packet, client) => listener.handle(packet, client),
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
  limits() {
    return { typingMs: 10_000, previewEveryMs: 1500, callsPerSecond: 25 };
  }
}

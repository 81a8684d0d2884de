import { stat } from "node:fs/promises";
import { InputFile } from "grammy";
import type { Message, MessageEntity, UserFromGetMe } from "grammy/types";
import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { SetupError } from "../../common/errors.js";
import type { Address, Button } from "../../queue/messages.js";
import {
  type Adapter,
  type Diagnosis,
  inRows,
  type MessageRef,
  type OutgoingFile,
  type Piece,
  type SendOptions,
  UndeliverableError,
} from "../port/adapter.js";
import type { BotOptions } from "../port/descriptor.js";
import type { Access, AdapterHost } from "../port/host.js";
import { GENERAL, isPrivate, readAddress } from "./address.js";
import {
  asGrammySignal,
  createClient,
  isRefusal,
  RefusedError,
  type TelegramClient,
  TokenRefusedError,
} from "./client.js";
import { diagnoseTelegram } from "./diagnose.js";
import { pollUpdates } from "./listener.js";
import { RecentMessages } from "./recent.js";
import { renderTelegram } from "./render.js";

const UPLOAD_MEGABYTES = 50;
const PHOTO_BYTES = 10 * 2 ** 20;
/** To show a link's preview, Telegram would fetch whatever address the model has written. */
const NO_LINK_PREVIEW = { link_preview_options: { is_disabled: true } };

type Target = { chat_id: number; message_thread_id?: number };
type Text = { text: string; parse_mode?: "HTML" };

export class TelegramAdapter implements Adapter {
  readonly platform = "telegram";
  readonly render = renderTelegram;
  readonly #client: TelegramClient;
  readonly #log: Logger;
  readonly #tokenLooksRight: boolean;
  /** The new ids of groups that have become supergroups. */
  readonly #movedTo = new LRUCache<number, number>({ max: 1000 });
  readonly #recent = new RecentMessages();
  #me: UserFromGetMe | undefined;

  constructor({ token, apiRoot, log }: BotOptions) {
    this.#tokenLooksRight = /^\d+:[\w-]+$/.test(token.trim());
    this.#client = createClient(token.trim(), apiRoot.replace(/\/+$/, ""));
    this.#log = log;
  }

  async identify(signal: AbortSignal): Promise<string> {
    return (await this.#signIn(signal)).username;
  }

  async listen(host: AdapterHost, signal: AbortSignal): Promise<void> {
    await pollUpdates({ client: this.#client, me: await this.#signIn(signal), recent: this.#recent, host }, signal);
  }

  async *diagnose(access: Access, deadline: () => AbortSignal): AsyncIterable<Diagnosis> {
    yield* diagnoseTelegram(this.#client, await this.#signIn(deadline()), access, deadline);
  }

  async ownerCodeHint(code: string, signal: AbortSignal): Promise<string> {
    return `, or open https://t.me/${await this.identify(signal)}?start=${code}`;
  }

  async addressOf(userId: string): Promise<Address> {
    return { chat: Number(userId) };
  }

  describe(address: Address): string {
    const { chat, thread } = readAddress(address);
    return `${thread ? `topic ${thread} of ` : ""}${isPrivate(address) ? "user" : "group"} ${chat}`;
  }

  /** A chat's topics all have the same readers. */
  async parentOf(address: Address): Promise<Address | undefined> {
    const { chat, thread } = readAddress(address);
    return thread ? { chat } : undefined;
  }

  async send(address: Address, piece: Piece, options: SendOptions): Promise<MessageRef> {
    const extras = { ...NO_LINK_PREVIEW, ...extrasOf(address, options) };
    const sent = await this.#to(address, (target) =>
      this.#withText(piece, (text) => this.#client.quick.sendMessage({ ...target, ...text, ...extras })),
    );
    return this.#refOf(sent);
  }

  #refOf(sent: Message): MessageRef {
    this.#recent.add(sent);
    return String(sent.message_id);
  }

  messageIdOf(message: MessageRef): string {
    return message;
  }

  async edit(address: Address, message: MessageRef, piece: Piece, buttons?: Button[]): Promise<void> {
    // Message ids change when a group becomes a supergroup, so an edit does not follow the move.
    const target = { chat_id: readAddress(address).chat, message_id: Number(message), ...NO_LINK_PREVIEW };
    await this.#withText(piece, (text) =>
      this.#client.quick.editMessageText({ ...target, ...text, ...keyboardOf(buttons) }).catch(unless(/not modified/i)),
    );
  }

  async remove(address: Address, message: MessageRef): Promise<void> {
    const target = { chat_id: readAddress(address).chat, message_id: Number(message) };
    await this.#client.quick.deleteMessage(target).catch(unless(/to delete not found/i));
  }

  async sendFile(address: Address, { path, name, caption }: OutgoingFile, options: SendOptions): Promise<MessageRef> {
    const { size } = await stat(path);
    if (size > UPLOAD_MEGABYTES * 2 ** 20) {
      throw new UndeliverableError(`Telegram takes no file over ${UPLOAD_MEGABYTES} MB from a bot`);
    }
    const api = this.#client.uploading;
    // grammY puts the name into a header as it is.
    const upload = () => new InputFile(path, name.replace(/[\p{Cc}";\\]/gu, "_"));
    const captioned = caption && { caption, caption_entities: mentionsAsCode(caption) };
    const extras = { ...extrasOf(address, options), ...captioned };
    return this.#to(address, async (target) => {
      if (/\.(jpe?g|png|webp)$/i.test(name) && size <= PHOTO_BYTES) {
        // A picture of an odd shape is refused as a photo, and still goes as a file.
        const sent = await api.sendPhoto({ ...target, ...extras, photo: upload() }).catch(unless(/photo|image/i));
        if (sent) return this.#refOf(sent);
      }
      return this.#refOf(await api.sendDocument({ ...target, ...extras, document: upload() }));
    });
  }

  async typing(address: Address): Promise<void> {
    const general = readAddress(address).general && { message_thread_id: GENERAL };
    await this.#to(address, (target) => this.#client.quick.sendChatAction({ ...target, ...general, action: "typing" }));
  }

  limits(address: Address) {
    // Telegram allows about one message or edit a second in a chat, 20 a minute in a group, and 30 a second in all.
    // Previews stay under that, so that the reply is not made to wait. A draft would lock the composer on Android.
    const previewEveryMs = isPrivate(address) ? 1200 : 4500;
    const sharedBy = String(readAddress(address).chat);
    return { typingMs: 5000, previewEveryMs, toolLineAfterMs: 400, callsPerSecond: 30, sharedBy };
  }

  async #signIn(signal: AbortSignal): Promise<UserFromGetMe> {
    if (!this.#tokenLooksRight) {
      throw new SetupError(
        "The Telegram bot token is malformed. It looks like 123456789:AbC…, with no quotes or spaces: copy it from @BotFather into TELEGRAM_BOT_TOKEN.",
      );
    }
    this.#me ??= await this.#client.quick.getMe(asGrammySignal(signal)).catch((error: unknown) => {
      throw error instanceof TokenRefusedError ? error.setup : error;
    });
    return this.#me;
  }

  /** Makes a call at an address, and follows a group that has moved since the address was made. */
  async #to<Result>(address: Address, call: (target: Target) => Promise<Result>): Promise<Result> {
    const { chat, thread } = readAddress(address);
    try {
      return await call({ chat_id: this.#movedTo.get(chat) ?? chat, message_thread_id: thread });
    } catch (error) {
      if (!(error instanceof RefusedError && error.movedTo)) throw error;
      this.#movedTo.set(chat, error.movedTo);
      return call({ chat_id: error.movedTo });
    }
  }

  async #withText<Result>(piece: Piece, call: (text: Text) => Promise<Result>): Promise<Result> {
    try {
      return await call({ text: piece.formatted, parse_mode: "HTML" });
    } catch (error) {
      // Telegram words its markup errors in many ways. A refused call showed nothing, so a retry as plain text is safe.
      const isBadRequest = error instanceof RefusedError && error.code === 400 && !error.movedTo;
      if (!isBadRequest || isRefusal(error, /(chat|thread|message.*) not found/i)) throw error;
      this.#log.debug("Telegram refused the markup, so the text goes plain");
      return call({ text: piece.plain });
    }
  }
}

/** Telegram shows at most eight buttons in a row, and a phone cuts the labels of more than four. */
const BUTTONS_PER_ROW = 4;
/** A longer label needs half of a row. */
const SHORT_LABEL_LENGTH = 14;

function keyboardOf(buttons: Button[] = []) {
  const keys = buttons.map(({ label, action }) => ({ text: label, callback_data: action }));
  const perRow = buttons.some(({ label }) => label.length > SHORT_LABEL_LENGTH) ? 2 : BUTTONS_PER_ROW;
  return keys.length ? { reply_markup: { inline_keyboard: inRows(keys, perRow) } } : {};
}

function extrasOf(address: Address, { silent, buttons, follows }: SendOptions) {
  const { reply } = readAddress(address);
  return {
    ...(silent && { disable_notification: true }),
    ...keyboardOf(buttons),
    ...(reply && !follows && { reply_parameters: { message_id: reply, allow_sending_without_reply: true } }),
  };
}

/** Telegram notifies whoever is named with an @ in plain text, but not in code. */
function mentionsAsCode(text: string): MessageEntity[] {
  const mentions = [...text.matchAll(/(?<!\w)@\w{3,}/g)];
  return mentions.map((match) => ({ type: "code", offset: match.index, length: match[0].length }));
}

/** A `catch` handler that ignores refusals which match `description`. */
const unless = (description: RegExp) => (error: unknown) => {
  if (!isRefusal(error, description)) throw error;
};

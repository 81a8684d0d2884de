// In privacy mode Telegram keeps @mentions and ordinary talk from a bot, which then seems to ignore people.
import type { UserFromGetMe } from "grammy/types";
import { LRUCache } from "lru-cache";
import type { AdapterHost, PlatformChat } from "../port/host.js";
import { readAddress } from "./address.js";
import type { TelegramClient } from "./client.js";

const NOTICE =
  "Telegram's privacy mode hides most of this group from me: I see commands and replies to my messages, but not @mentions or other talk. To change that, make me an admin, or turn privacy off with /setprivacy at @BotFather and then remove and re-add me.";

/** Explains this once in each admitted group where it applies. */
export class PrivacyNotice {
  readonly #considered = new LRUCache<number, true>({ max: 1000 });

  constructor(
    private readonly client: TelegramClient,
    private readonly me: UserFromGetMe,
    private readonly host: AdapterHost,
  ) {}

  consider(platformChat: PlatformChat): void {
    const { chat } = readAddress(platformChat.address);
    if (platformChat.kind !== "group" || this.me.can_read_all_group_messages || this.#considered.has(chat)) return;
    this.#considered.set(chat, true);
    this.#explain(platformChat).then(
      (settled) => settled || this.#considered.delete(chat),
      (err: unknown) => this.host.log.debug({ err }, "privacy mode not explained"),
    );
  }

  /** Returns false if the group is not admitted yet, so that it is checked again later. */
  async #explain(platformChat: PlatformChat): Promise<boolean> {
    const { client, host, me } = this;
    const { chat, thread } = readAddress(platformChat.address);
    if (!(await host.admits(platformChat, { id: undefined, name: "" }))) return false;
    const name = `privacy:${chat}`;
    if (name in (await host.storage.all())) return true;
    const { status } = await client.quick.getChatMember({ chat_id: chat, user_id: me.id });
    if (status === "administrator") return true;
    host.log.warn({ id: chat }, "privacy mode hides mentions in this group: make the bot an admin, or use /setprivacy");
    await client.quick.sendMessage({ chat_id: chat, message_thread_id: thread, text: NOTICE });
    await host.storage.set(name, "told");
    return true;
  }
}

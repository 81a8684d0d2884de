// The polling loop. Telegram deletes an update once a later offset is requested, so the offset only passes stored ones.
import type { Chat, Update, UserFromGetMe } from "grammy/types";
import { LRUCache } from "lru-cache";
import { backOffMs, pause } from "../../common/wait.js";
import { SendLaterError } from "../port/adapter.js";
import type { AdapterHost, PlatformChat, PlatformEvent } from "../port/host.js";
import { platformChatOf, readAddress } from "./address.js";
import { asGrammySignal, POLL_SECONDS, RefusedError, type TelegramClient, TokenRefusedError } from "./client.js";
import { eventOf } from "./events.js";
import type { RecentMessages } from "./recent.js";
import { UpdateBuffer } from "./update-buffer.js";

const UPDATE_KINDS = ["message", "edited_message", "message_reaction", "callback_query", "my_chat_member"] as const;
const RIVAL_TOPIC = "telegram-second-poller";
const RIVAL =
  "Another program is polling Telegram with this bot's token, and takes some of its messages. Stop that program, or get a new token from @BotFather.";
/** A hand-over between two of besom's own processes can cause a conflict or two. */
const RIVAL_CONFLICTS = 3;
const RIVAL_GONE_MS = 10 * 60_000;
const PRIVACY_NOTICE =
  "Telegram's privacy mode hides most of this group from me: I see commands and replies to my messages, but not @mentions, my name or other talk. To change that, make me an admin, or turn privacy off with /setprivacy at @BotFather and then remove and re-add me.";

type ListenerDeps = { client: TelegramClient; me: UserFromGetMe; recent: RecentMessages; host: AdapterHost };

export async function pollUpdates({ client, me, recent, host }: ListenerDeps, signal: AbortSignal) {
  const privacyChecked = new LRUCache<number, true>({ max: 1000 });
  let offset: number | undefined;
  let storeFailures = 0;
  let conflicts = 0;
  let conflictAt: number | undefined = Date.now();

  void publishMenu();
  while (!signal.aborted) {
    const buffer = new UpdateBuffer(host, read);
    const stop = () => buffer.end();
    signal.addEventListener("abort", stop);
    try {
      await buffer.resume();
      for (;;) {
        const updates = await poll(buffer.signal);
        await buffer.take(updates);
        storeFailures = 0;
        // Telegram restarts its update ids after a week of silence, so a confirmed offset is dropped.
        offset = updates.length > 0 ? Math.max(...updates.map((each) => each.update_id)) + 1 : undefined;
      }
    } catch (err) {
      if (err instanceof TokenRefusedError) throw err.setup;
      if (!signal.aborted && storeFailures++ === 0) host.log.warn({ err }, "updates not stored; trying again");
    } finally {
      stop();
      signal.removeEventListener("abort", stop);
    }
    await pause(Math.min(backOffMs(storeFailures + 1), 2000), signal);
  }

  /** Retries until Telegram answers. */
  async function poll(signal: AbortSignal): Promise<Update[]> {
    const request = { offset, timeout: POLL_SECONDS, allowed_updates: UPDATE_KINDS };
    for (let failures = 1; ; failures++) {
      signal.throwIfAborted();
      try {
        const updates = await client.polling.getUpdates(request, asGrammySignal(signal));
        host.connection(undefined);
        forgetRival();
        return updates;
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof TokenRefusedError) throw error;
        if (error instanceof RefusedError && error.code === 409) await conflict(error);
        else host.connection((error as Error).message);
        await pause((error instanceof SendLaterError && error.waitMs) || backOffMs(failures), signal);
      }
    }
  }

  async function conflict({ message }: RefusedError): Promise<void> {
    if (/webhook is active/i.test(message)) {
      host.log.warn("this bot had a webhook, which is being removed so that besom can poll");
      await client.quick.deleteWebhook({}).catch((error: Error) => host.connection(error.message));
      return;
    }
    conflictAt = Date.now();
    if (++conflicts !== RIVAL_CONFLICTS) return;
    host.log.error(RIVAL);
    void host.alerts.raise(RIVAL_TOPIC, RIVAL);
  }

  function forgetRival(): void {
    if (conflictAt === undefined || Date.now() - conflictAt < RIVAL_GONE_MS) return;
    conflictAt = undefined;
    conflicts = 0;
    void host.alerts.clear(RIVAL_TOPIC);
  }

  async function publishMenu(): Promise<void> {
    const commands = host.commands.map(({ name, description }) => ({ command: name, description }));
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        return void (await client.quick.setMyCommands({ commands }, asGrammySignal(signal)));
      } catch (err) {
        if (!(err instanceof SendLaterError)) return host.log.warn({ err }, "Telegram refused the command menu");
        await pause(err.waitMs ?? backOffMs(failures), signal);
      }
    }
  }

  /** Handles the updates that concern only the adapter, and returns the event for the host, if there is one. */
  async function read(update: Update): Promise<PlatformEvent | undefined> {
    const { message, my_chat_member: membership, callback_query: press } = update;
    if (press) client.quick.answerCallbackQuery({ callback_query_id: press.id }).catch(() => undefined);
    if (message?.migrate_to_chat_id) await moved(message.chat, message.chat.id, message.migrate_to_chat_id);
    if (message?.migrate_from_chat_id) await moved(message.chat, message.migrate_from_chat_id, message.chat.id);
    if (membership) {
      const { status } = membership.new_chat_member;
      if (status === "kicked") host.log.info({ id: membership.chat.id }, "the bot was blocked or removed");
      if (status === "member") checkPrivacy(platformChatOf(membership));
    }
    try {
      const event = eventOf(update, { me, recent, openFile: client.download });
      if (event) checkPrivacy(event.platformChat);
      return event;
    } catch (err) {
      // It would fail again at every poll, and hold up all that follows it.
      host.log.error({ err, update: update.update_id }, "an update of an unknown shape was skipped");
      return undefined;
    }
  }

  function moved(chat: Chat, from: number, to: number): Promise<void> {
    const withId = (id: number) => platformChatOf({ chat: { ...chat, id } });
    return host.moved(withId(from), withId(to));
  }

  /** In privacy mode the bot gets no @mentions, and seems to ignore people. This says so once in each admitted group. */
  function checkPrivacy(platformChat: PlatformChat): void {
    const { chat } = readAddress(platformChat.address);
    if (platformChat.kind !== "group" || me.can_read_all_group_messages || privacyChecked.has(chat)) return;
    privacyChecked.set(chat, true);
    explainPrivacy(platformChat).then(
      (settled) => settled || privacyChecked.delete(chat),
      (err: unknown) => host.log.debug({ err }, "privacy mode not explained"),
    );
  }

  /** Returns false if the group is not admitted yet, so that it is checked again later. */
  async function explainPrivacy(platformChat: PlatformChat): Promise<boolean> {
    const { chat, thread } = readAddress(platformChat.address);
    if (!(await host.admits(platformChat, { id: undefined, name: "" }))) return false;
    const name = `privacy:${chat}`;
    if (name in (await host.storage.all())) return true;
    const { status } = await client.quick.getChatMember({ chat_id: chat, user_id: me.id });
    if (status === "administrator") return true;
    host.log.warn({ id: chat }, "privacy mode hides mentions in this group: make the bot an admin, or use /setprivacy");
    await client.quick.sendMessage({ chat_id: chat, message_thread_id: thread, text: PRIVACY_NOTICE });
    await host.storage.set(name, "told");
    return true;
  }
}

// Turns Telegram's updates into neutral events.
import type {
  Message,
  MessageOrigin,
  MessageReactionUpdated,
  ReactionType,
  Update,
  User,
  UserFromGetMe,
} from "grammy/types";
import { reactionEvent } from "../port/events.js";
import type { Author, MessageEvent, PlatformEvent, RemoteQuote } from "../port/host.js";
import { nameOf, platformChatOf } from "./address.js";
import { fileIdOf, filesOf, type OpenFile, textOf } from "./content.js";
import type { RecentMessages } from "./recent.js";

export type EventDeps = { me: UserFromGetMe; openFile: OpenFile; recent: RecentMessages };

export function eventOf(update: Update, deps: EventDeps): PlatformEvent | undefined {
  const { me, openFile, recent } = deps;
  const id = `${me.id}-${update.update_id}`;
  if (update.message_reaction) return reactionOf(id, update.message_reaction, recent);
  const press = update.callback_query;
  if (press?.message && press.data !== undefined) {
    const platformChat = platformChatOf(press.message);
    const author = personOf(press.from);
    const { address } = platformChat;
    return { kind: "press", id, platformChat, author, address, at: Date.now(), action: press.data };
  }

  const edited = update.edited_message !== undefined;
  const message: Message | undefined = update.message ?? update.edited_message;
  if (!message) return undefined;
  recent.add(message);
  const text = textOf(message);
  const files = filesOf(message, openFile);
  if (!text && files.length === 0) return undefined;

  const platformChat = platformChatOf(message);
  const inGroup = platformChat.kind === "group";
  // Every message in a topic counts as a reply to the notice that opened it.
  const topic = message.reply_to_message?.forum_topic_created;
  const repliedTo = topic ? undefined : message.reply_to_message;
  const mentioned = !message.forward_origin && mentions(message, text, me);
  const isAutomatic = message.is_automatic_forward || (!message.sender_chat && message.from?.is_bot);
  // A live location is edited every few seconds, and once more when it ends.
  const isMove = edited && message.location !== undefined;
  return {
    kind: "message",
    id,
    platformChat,
    author: authorOf(message),
    address: inGroup ? { ...platformChat.address, reply: message.message_id } : platformChat.address,
    at: (message.edit_date ?? message.date) * 1000,
    text,
    files,
    addressed: !isAutomatic && (mentioned || repliedTo?.from?.id === me.id),
    passive: isAutomatic || isMove,
    isMove: isMove || undefined,
    mentioned: usersMentioned(message)
      .filter((user) => !user.is_bot)
      .map(personOf),
    quote: quoteOf(message, repliedTo, deps),
    thread: topic && { title: topic.name },
    forwardedFrom: message.forward_origin && originName(message.forward_origin),
    edited: edited || undefined,
    // The moves would crowd out the versions of other messages.
    sources:
      isMove && message.location?.live_period
        ? []
        : [{ id: String(message.message_id), text, file: fileIdOf(message) }],
  };
}

function reactionOf(id: string, update: MessageReactionUpdated, recent: RecentMessages): MessageEvent | undefined {
  const { chat, message_id, user, actor_chat, date } = update;
  const [before, after] = [update.old_reaction.map(emojiOf), update.new_reaction.map(emojiOf)];
  const added = after.filter((emoji) => !before.includes(emoji));
  const removed = before.filter((emoji) => !after.includes(emoji));
  if (added.length + removed.length === 0) return undefined;
  const topic = recent.topicOf(chat.id, message_id);
  const platformChat = platformChatOf({ chat, is_topic_message: topic !== undefined, message_thread_id: topic });
  const author = authorOf({ chat, from: user, sender_chat: actor_chat });
  return reactionEvent({ id, platformChat, author, at: date * 1000, reactsTo: String(message_id) }, added, removed);
}

const emojiOf = (reaction: ReactionType): string =>
  reaction.type === "emoji" ? reaction.emoji : reaction.type === "paid" ? "⭐" : "a custom emoji";

/** One event for the parts of an album, or of a paste that Telegram has split. */
export function joined(parts: readonly [MessageEvent, ...MessageEvent[]]): MessageEvent {
  // The id includes the count, so that the whole is not dropped as a duplicate if some parts were stored earlier.
  const id = `${parts[0].id}+${parts.length}`;
  const sources = parts.flatMap((part) => part.sources ?? []);
  const whole = { ...parts[0], id, sources, addressed: parts.some((part) => part.addressed) };
  const texts = parts.map((part) => part.text).filter(Boolean);
  if (whole.files.length === 0) {
    // A part of the greatest length was cut in mid-line. A shorter one was cut at a break, which Telegram trims.
    const text = texts.map((each, index) => (index === 0 || texts[index - 1]?.length === 4096 ? each : `\n${each}`));
    return { ...whole, text: text.join("") };
  }
  // Telegram shows a lone caption as the whole album's.
  if (texts.length <= 1) return { ...whole, text: texts[0] ?? "", files: parts.flatMap((part) => part.files) };
  const files = parts.flatMap((part) => part.files.map((file) => ({ ...file, caption: part.text || undefined })));
  return { ...whole, text: "", files };
}

const personOf = (user: User): Author => ({ id: String(user.id), name: nameOf(user), username: user.username });

/** For an anonymous admin or a channel, `from` is a placeholder that all of them share, so its id is not used. */
function authorOf({
  sender_chat,
  from,
  author_signature,
  chat,
}: Pick<Message, "sender_chat" | "from" | "author_signature" | "chat">): Author {
  if (from && !sender_chat) return personOf(from);
  const name = !sender_chat || sender_chat.id === chat.id ? "Anonymous admin" : nameOf(sender_chat);
  return { id: undefined, name: author_signature ? `${name} (${author_signature})` : name };
}

/** Telegram says who is meant only by a mention that is not a username. */
const usersMentioned = ({ entities, caption_entities }: Message): User[] =>
  (entities ?? caption_entities ?? []).flatMap((entity) => (entity.type === "text_mention" ? entity.user : []));

function mentions(message: Message, text: string, me: UserFromGetMe): boolean {
  const byId = usersMentioned(message).some((user) => user.id === me.id);
  return byId || new RegExp(`(?<![\\w/])@${me.username}(?!\\w)`, "i").test(text);
}

function quoteOf(message: Message, repliedTo: Message | undefined, deps: EventDeps): RemoteQuote | undefined {
  const { me, openFile, recent } = deps;
  const { quote, external_reply, reply_to_story, reply_to_checklist_task_id } = message;
  if (repliedTo) {
    const { id, name } = authorOf(repliedTo);
    const origin = repliedTo.forward_origin;
    const isSenders = id !== undefined && id === authorOf(message).id;
    const parts = recent.albumOf(repliedTo);
    const task = repliedTo.checklist?.tasks.find((each) => each.id === reply_to_checklist_task_id);
    return {
      author: origin ? originName(origin) : name,
      by: origin ? undefined : id === String(me.id) ? "bot" : isSenders ? "sender" : undefined,
      text: parts.map(textOf).filter(Boolean).join("\n"),
      selected: quote?.text ?? task?.text,
      files: parts.flatMap((part) => filesOf(part, openFile)),
    };
  }
  if (reply_to_story) {
    return { author: nameOf(reply_to_story.chat), text: "", files: filesOf({ story: reply_to_story }, openFile) };
  }
  if (!external_reply) return undefined;
  // Of a text in another chat, Telegram gives only what was quoted.
  const text = [textOf(external_reply), quote?.text].filter(Boolean).join("\n");
  return { author: originName(external_reply.origin), text, files: filesOf(external_reply, openFile) };
}

function originName(origin: MessageOrigin): string {
  if (origin.type === "hidden_user") return origin.sender_user_name;
  if (origin.type === "user") return nameOf(origin.sender_user);
  return nameOf(origin.type === "chat" ? origin.sender_chat : origin.chat);
}

// Turns Telegram's updates into neutral events.
import type { Message, MessageOrigin, Update, User, UserFromGetMe } from "grammy/types";
import type { Quote } from "../../queue/messages.js";
import type { Author, PlatformEvent } from "../port/host.js";
import { nameOf, platformChatOf } from "./address.js";
import { filesOf, type OpenFile, textOf } from "./content.js";

export type MessageEvent = Extract<PlatformEvent, { kind: "message" }>;

export function eventOf(update: Update, me: UserFromGetMe, openFile: OpenFile): PlatformEvent | undefined {
  const id = `${me.id}-${update.update_id}`;
  const press = update.callback_query;
  if (press?.message && press.data !== undefined) {
    const platformChat = platformChatOf(press.message);
    const author = personOf(press.from);
    const { address } = platformChat;
    return { kind: "press", id, platformChat, author, address, at: Date.now(), action: press.data };
  }

  const edited = update.edited_message !== undefined;
  const message: Message | undefined = update.message ?? update.edited_message;
  // A live location is edited every few seconds.
  if (!message || (edited && message.location)) return undefined;
  const text = textOf(message);
  const files = edited ? [] : filesOf(message, openFile);
  if (!text && files.length === 0) return undefined;

  const platformChat = platformChatOf(message);
  const inGroup = platformChat.kind === "group";
  // Every message in a topic counts as a reply to the notice that opened it.
  const repliedTo = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message;
  const repliesToBot = repliedTo?.from?.id === me.id;
  const mentioned = !message.forward_origin && mentions(message, text, me);
  const fromBot = !message.sender_chat && message.from?.is_bot;
  // Files in group talk are not downloaded, so a reply that mentions the bot includes the files it replies to.
  if (inGroup && mentioned && repliedTo && !repliesToBot && !edited) files.push(...filesOf(repliedTo, openFile));
  return {
    kind: "message",
    id,
    platformChat,
    author: authorOf(message),
    address: inGroup ? { ...platformChat.address, reply: message.message_id } : platformChat.address,
    at: (message.edit_date ?? message.date) * 1000,
    text,
    files,
    addressed: !fromBot && (mentioned || repliesToBot),
    mentioned: usersMentioned(message)
      .filter((user) => !user.is_bot)
      .map(personOf),
    quote: quoteOf(message, repliedTo, me),
    forwardedFrom: message.forward_origin && originName(message.forward_origin),
    edited: edited || undefined,
    sources: [{ id: `${message.chat.id}:${message.message_id}`, text }],
  };
}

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
function authorOf({ sender_chat, from, author_signature, chat }: Message): Author {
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

function quoteOf(message: Message, repliedTo: Message | undefined, me: UserFromGetMe): Quote | undefined {
  const { quote, external_reply } = message;
  if (repliedTo) {
    const { id, name } = authorOf(repliedTo);
    const isSenders = id !== undefined && id === authorOf(message).id;
    const by = repliedTo.forward_origin ? undefined : id === String(me.id) ? "bot" : isSenders ? "sender" : undefined;
    return { author: name, text: quote?.text ?? (textOf(repliedTo) || "[media]"), by };
  }
  return external_reply && { author: originName(external_reply.origin), text: quote?.text ?? "[media]" };
}

function originName(origin: MessageOrigin): string {
  if (origin.type === "hidden_user") return origin.sender_user_name;
  if (origin.type === "user") return nameOf(origin.sender_user);
  return nameOf(origin.type === "chat" ? origin.sender_chat : origin.chat);
}

// Turns one of Discord's messages into a neutral event.
import { type APIMessage, MessageType } from "discord.js";
import type { MessageEvent, PlatformChat, RemoteQuote } from "../port/host.js";
import { authorOf, filesOf, type Self, textOf, wholeFilesOf, wholeTextOf } from "./content.js";

const DELETED: RemoteQuote = { author: "unknown", text: "[a message that was deleted]", files: [] };

/** Bots, besom included, are never answered; nor are notices of pins, joins and new threads. */
export const isFromPerson = (message: APIMessage): boolean =>
  !message.author.bot && (message.type === MessageType.Default || message.type === MessageType.Reply);

export function messageEvent(message: APIMessage, chat: PlatformChat, self: Self, edited: boolean): MessageEvent {
  const forwarded = message.message_snapshots?.[0]?.message;
  const quoted = forwarded ? undefined : message.referenced_message;
  const mentioned =
    message.mentions.some((user) => user.id === self.id) || message.mention_roles.some((role) => role === self.role);
  const at = Date.parse((edited && message.edited_timestamp) || message.timestamp);
  return {
    kind: "message",
    id: edited ? `${message.id}:${at}` : message.id,
    platformChat: chat,
    author: authorOf(message.author),
    address: chat.kind === "group" ? { ...chat.address, replyTo: message.id } : chat.address,
    at,
    text: forwarded ? wholeTextOf(forwarded, self) : textOf(message, self),
    files: forwarded ? wholeFilesOf(forwarded) : filesOf(message),
    addressed: chat.kind === "private" || mentioned || quoted?.author.id === self.id,
    mentioned: message.mentions.filter((user) => !user.bot).map(authorOf),
    ...(quoted && { quote: quoteOf(quoted, message, self) }),
    ...(quoted === null && message.type === MessageType.Reply && { quote: DELETED }),
    // Discord does not say who wrote what was forwarded.
    ...(forwarded && { forwardedFrom: "another Discord chat" }),
    ...(edited && { edited }),
    sources: [{ id: message.id, text: (forwarded ?? message).content }],
  };
}

/** `quoted` as the author of `message` refers to it. */
export function quoteOf(quoted: APIMessage, message: APIMessage, self: Self): RemoteQuote {
  const forwarded = quoted.message_snapshots?.[0]?.message;
  const content = forwarded ?? quoted;
  // A link's preview is not its sender's words.
  const isSenders = quoted.author.id === message.author.id && !forwarded && !quoted.embeds?.length;
  return {
    author: authorOf(quoted.author).name,
    by: quoted.author.id === self.id ? "bot" : isSenders ? "sender" : undefined,
    text: wholeTextOf(content, self),
    files: wholeFilesOf(content),
  };
}

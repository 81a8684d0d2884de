// Turns one of Discord's messages into a neutral event.
import {
  type APIAttachment,
  type APIEmbed,
  type APIMessage,
  type APIMessageSnapshotFields,
  type APIStickerItem,
  type APIUser,
  CDN,
  MessageFlags,
  MessageType,
  StickerFormatType,
} from "discord.js";
import type { Quote } from "../../queue/messages.js";
import { openDownload } from "../port/adapter.js";
import type { Author, Files, PlatformChat, PlatformEvent, RemoteFile } from "../port/host.js";

/** A server gives each bot a role of the same name, and people mention that as often as the bot. */
export type Self = { id: string; name: string; role: string | undefined };
type Content = Partial<Pick<APIMessage, "poll">> & APIMessageSnapshotFields;

const PICTURE = /^image\/(png|jpeg|gif|webp|avif)\b/;

export const authorOf = ({ id, global_name, username }: APIUser): Author => ({
  id,
  name: global_name ?? username,
  username,
});

/** Bots, besom included, are never answered; nor are notices of pins, joins and new threads. */
export const isFromPerson = (message: APIMessage): boolean =>
  !message.author.bot && (message.type === MessageType.Default || message.type === MessageType.Reply);

export function messageEvent(message: APIMessage, chat: PlatformChat, self: Self, edited: boolean): PlatformEvent {
  const forwarded = message.message_snapshots?.[0]?.message;
  const quoted = forwarded ? undefined : message.referenced_message;
  const content: Content = forwarded ?? message;
  const mentioned =
    message.mentions.some((user) => user.id === self.id) || message.mention_roles.some((role) => role === self.role);
  // Files in group talk are not downloaded, so a reply that mentions the bot includes the files it replies to.
  const askedAbout = mentioned && quoted && !quoted.author.bot ? filesOf(quoted) : [];
  const at = Date.parse((edited && message.edited_timestamp) || message.timestamp);
  return {
    kind: "message",
    id: edited ? `${message.id}:${at}` : message.id,
    platformChat: chat,
    author: authorOf(message.author),
    address: chat.kind === "group" ? { ...chat.address, replyTo: message.id } : chat.address,
    at,
    text: forwarded ? withEmbeds(forwarded, self) : textOf(message, self),
    files: edited ? [] : [...filesOf(content), ...askedAbout],
    addressed: chat.kind === "private" || mentioned || quoted?.author.id === self.id,
    mentioned: message.mentions.filter((user) => !user.bot).map(authorOf),
    ...(quoted && {
      quote: { author: authorOf(quoted.author).name, text: quoteOf(quoted, self), by: whose(quoted, message, self) },
    }),
    // Discord does not say who wrote what was forwarded.
    ...(forwarded && { forwardedFrom: "another Discord chat" }),
    ...(edited && { edited }),
    sources: [{ id: message.id, text: content.content }],
  };
}

const wordsOf = ({ title, url, description, fields = [], footer }: APIEmbed): (string | undefined)[] => [
  ...[title, url, description],
  ...fields.map(({ name, value }) => `${name}: ${value}`),
  footer?.text,
];

/** Spells out mentions and custom emoji. A mention of besom at the start is dropped, so that a command may follow it. */
function textOf({ content, mentions = [] }: Content, self: Self): string {
  const isSelf = (id: string) => id === self.id || id === self.role;
  return content
    .replace(/^\s*<@[!&]?(\d+)>[\s,:]*(?=[^\s,:])/, (mention, id) => (isSelf(id) ? "" : mention))
    .replace(/<@[!&]?(\d+)>/g, (mention, id) => {
      const user = mentions.find((candidate) => candidate.id === id);
      return isSelf(id) ? `@${self.name}` : user ? `@${authorOf(user).name}` : mention;
    })
    .replace(/<a?(:\w+:)\d+>/g, "$1");
}

function whose(quoted: APIMessage, reply: APIMessage, self: Self): Quote["by"] {
  if (quoted.author.id === self.id) return "bot";
  return quoted.author.id === reply.author.id && !quoted.message_snapshots?.length ? "sender" : undefined;
}

/** A bot's post, quoted or forwarded, often has all its words in an embed. */
const withEmbeds = (message: Content, self: Self): string =>
  [textOf(message, self), ...(message.embeds ?? []).flatMap(wordsOf)].filter(Boolean).join("\n");

const quoteOf = (message: APIMessage, self: Self): string =>
  withEmbeds(message, self) ||
  filesOf(message)
    .map((file) => `[${file.name}]`)
    .join(" ");

function filesOf({ attachments = [], sticker_items = [], flags = 0, poll }: Content): Files {
  const voice = (flags & MessageFlags.IsVoiceMessage) !== 0;
  return [
    ...attachments.map((attachment) => attached(attachment, voice)),
    ...sticker_items.map(sticker),
    ...(poll ? [{ kind: "unreadable", name: "poll", reason: "Polls cannot be read." } as const] : []),
  ];
}

function attached(attachment: APIAttachment, voice: boolean): RemoteFile {
  const mediaType = attachment.content_type?.split(";")[0];
  return {
    kind: voice ? "voice" : PICTURE.test(mediaType ?? "") ? "image" : "file",
    name: attachment.filename,
    caption: attachment.description,
    mediaType,
    bytes: attachment.size,
    open: (signal) => openDownload("Discord", attachment.url, signal),
  };
}

function sticker({ id, name, format_type }: APIStickerItem): Files[number] {
  const title = `sticker "${name}"`;
  if (format_type === StickerFormatType.Lottie) {
    return { kind: "unreadable", name: title, reason: "This kind of animated sticker cannot be seen." };
  }
  const extension = format_type === StickerFormatType.GIF ? "gif" : "png";
  const open = (signal: AbortSignal) => openDownload("Discord", new CDN().sticker(id, extension), signal);
  return { kind: "image", name: `sticker.${extension}`, caption: title, mediaType: `image/${extension}`, open };
}

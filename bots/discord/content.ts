// What a Discord message holds, as text and files.
import {
  type APIAttachment,
  type APIEmbed,
  type APIMessage,
  type APIMessageSnapshotFields,
  type APIPoll,
  type APIStickerItem,
  type APIUser,
  CDN,
  EmbedType,
  MessageFlags,
  StickerFormatType,
} from "discord.js";
import { isRecord } from "../../common/json.js";
import { openDownload } from "../port/adapter.js";
import { described } from "../port/events.js";
import type { Author, Files, RemoteFile } from "../port/host.js";

/** A server gives each bot a role of the same name, and people mention that as often as the bot. */
export type Self = { id: string; name: string; role: string | undefined };
/** A message, or the copy of one in a forward. */
export type Content = Partial<Pick<APIMessage, "poll">> & APIMessageSnapshotFields;

const PICTURE = /^image\/(png|jpeg|gif|webp|avif)\b/;

export const authorOf = ({ id, global_name, username }: APIUser): Author => ({
  id,
  name: global_name ?? username,
  username,
});

/** What its author wrote. The embeds of a person's own message are only previews of its links. */
export const textOf = (message: Content, self: Self): string =>
  [typedText(message, self), message.poll && pollText(message.poll)].filter(Boolean).join("\n");

/** A bot's post, quoted or forwarded, often has all its words in an embed or in components. */
export function wholeTextOf(message: Content, self: Self): string {
  const { embeds = [], components = [] } = message;
  return [textOf(message, self), ...embeds.flatMap(wordsOf), ...components.flatMap(textsIn)].filter(Boolean).join("\n");
}

/** Spells out mentions and custom emoji. A mention of besom at the start is dropped, so that a command may follow it. */
function typedText({ content, mentions = [] }: Content, self: Self): string {
  const isSelf = (id: string) => id === self.id || id === self.role;
  return content
    .replace(/^\s*<@[!&]?(\d+)>[\s,:]*(?=[^\s,:])/, (mention, id) => (isSelf(id) ? "" : mention))
    .replace(/<@[!&]?(\d+)>/g, (mention, id) => {
      const user = mentions.find((candidate) => candidate.id === id);
      return isSelf(id) ? `@${self.name}` : user ? `@${authorOf(user).name}` : mention;
    })
    .replace(/<a?(:\w+:)\d+>/g, "$1");
}

function pollText({ question, answers, results }: APIPoll): string {
  const options = answers.map(({ answer_id, poll_media: { text, emoji } }) => {
    const votes = results?.answer_counts.find(({ id }) => id === answer_id)?.count;
    return `${text ?? emoji?.name}${votes ? ` (votes: ${votes})` : ""}`;
  });
  return described("Poll", question.text, ...options);
}

const wordsOf = ({ author, title, url, description, fields = [], footer }: APIEmbed): (string | undefined)[] => [
  ...[author?.name, title, url, description],
  ...fields.map(({ name, value }) => `${name}: ${value}`),
  footer?.text,
];

function textsIn(component: unknown): string[] {
  if (!isRecord(component)) return [];
  const { content, components } = component;
  return typeof content === "string" ? [content] : Array.isArray(components) ? components.flatMap(textsIn) : [];
}

/** With the pictures in its embeds. */
export const wholeFilesOf = (message: Content): Files => [
  ...filesOf(message),
  ...(message.embeds ?? []).flatMap(embedded),
];

/** Only Discord's own copy is fetched, never the address that the embed's author gave. */
function embedded({ type, image, thumbnail }: APIEmbed): Files {
  const url = (type === EmbedType.Image ? thumbnail : image)?.proxy_url;
  return url
    ? [{ kind: "image", name: "embedded picture", open: (signal) => openDownload("Discord", url, signal) }]
    : [];
}

export function filesOf({ attachments = [], sticker_items = [], flags = 0 }: Content): Files {
  const voice = (flags & MessageFlags.IsVoiceMessage) !== 0;
  return [...attachments.map((attachment) => attached(attachment, voice)), ...sticker_items.map(sticker)];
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

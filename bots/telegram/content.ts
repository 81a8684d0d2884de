// What a Telegram message holds, as text and files.
import type { Message, MessageEntity } from "grammy/types";
import { described } from "../port/events.js";
import type { Files, RemoteFile } from "../port/host.js";

export type OpenFile = (fileId: string, signal: AbortSignal) => ReturnType<RemoteFile["open"]>;

/** A message, or what a reply shows of one in another chat. */
export type Content = Partial<Omit<Message, "chat">>;

type TelegramFile = { file_id: string; file_size?: number; mime_type?: string; file_name?: string };

const PICTURE = /^image\/(jpeg|png|webp|gif)$/;
/** Kinds of message that people send and besom cannot read. Any other kind is Telegram's own notice, and is skipped. */
const UNREADABLE: Partial<Record<keyof Message, [name: string, reason: string]>> = {
  story: ["story", "Telegram does not show stories to bots"],
  paid_media: ["paid media", "Telegram does not show paid media to bots"],
  game: ["game", "games cannot be read"],
  invoice: ["invoice", "invoices cannot be read"],
  giveaway: ["giveaway", "giveaways cannot be read"],
};

export function textOf(message: Content): string {
  const { text, caption, rich_message, sticker, venue, location, contact, poll, dice, checklist } = message;
  if (text !== undefined) return withLinks(text, message.entities);
  if (caption !== undefined) return withLinks(caption, message.caption_entities);
  if (rich_message) return richText(rich_message.blocks).trim();
  if (sticker) return described("Sticker", sticker.emoji);
  const place = venue?.location ?? location;
  if (place) {
    const what = place.live_period ? "Live location" : "Location";
    return described(what, venue?.title, venue?.address, place.latitude, place.longitude);
  }
  if (contact) {
    const card = contact.vcard ? `\n${contact.vcard.trim()}` : "";
    return described("Contact", contact.first_name, contact.last_name, contact.phone_number) + card;
  }
  if (poll) {
    const options = poll.options.map(({ text, voter_count }) =>
      voter_count ? `${text} (votes: ${voter_count})` : text,
    );
    return described("Poll", poll.question, ...options);
  }
  if (checklist) {
    const tasks = checklist.tasks.map(({ text, completion_date }) => (completion_date ? `${text} (done)` : text));
    return described("Checklist", checklist.title, ...tasks);
  }
  return dice ? described("Dice", dice.emoji, dice.value) : "";
}

/** An edit can replace a message's file and leave its caption. */
export const fileIdOf = ({ photo, document, audio, video }: Content): string | undefined =>
  (photo?.at(-1) ?? document ?? audio ?? video)?.file_unique_id;

export function filesOf(message: Content, openFile: OpenFile): Files {
  function remote(kind: RemoteFile["kind"], file: TelegramFile, usualName: string, usualType?: string): Files {
    const { file_id, file_name: name = usualName, mime_type: mediaType = usualType, file_size: bytes } = file;
    return [{ kind, name, mediaType, bytes, open: (signal) => openFile(file_id, signal) }];
  }
  const { sticker, voice, video_note, audio, video, animation, document } = message;
  // Sizes come smallest first.
  const photo = (message.photo ?? message.live_photo?.photo)?.at(-1);
  if (photo) return remote("image", photo, "photo.jpg", "image/jpeg");
  if (sticker) {
    const still = sticker.is_animated || sticker.is_video ? sticker.thumbnail : sticker;
    return still ? remote("image", still, "sticker.webp", "image/webp") : [];
  }
  if (voice) return remote("voice", voice, "voice.ogg", "audio/ogg");
  if (video_note) return remote("voice", video_note, "video-message.mp4", "video/mp4");
  // Unlike a voice note, these need not be the sender's own speech.
  if (audio) return remote("file", audio, "audio.mp3", "audio/mpeg");
  const film = video ?? animation;
  if (film) return remote("file", film, "video.mp4", "video/mp4");
  for (const [field, [name, reason]] of Object.entries(UNREADABLE)) {
    if (field in message) return [{ kind: "unreadable", name, reason }];
  }
  if (document) return remote(PICTURE.test(document.mime_type ?? "") ? "image" : "file", document, "file");
  return [];
}

/** Writes each link's URL after its label, since Telegram keeps it outside the text. */
function withLinks(text: string, entities: MessageEntity[] = []): string {
  let result = "";
  let from = 0;
  for (const entity of entities) {
    const end = entity.offset + entity.length;
    if (entity.type !== "text_link" || end < from) continue;
    result += `${text.slice(from, end)} (${entity.url})`;
    from = end;
  }
  return result + text.slice(from);
}

/** Rich messages have dozens of node types, which all keep their words under the same few names. */
function richText(node: unknown, between = "\n"): string {
  if (typeof node === "string") return node;
  if (Array.isArray(node))
    return node.map((each) => richText(each, Array.isArray(each) && between ? " | " : between)).join(between);
  if (typeof node !== "object" || node === null) return "";
  const part = node as Record<string, unknown>;
  const own = richText(part.text ?? part.summary ?? part.expression ?? part.alternative_text ?? part.label, "");
  const line = typeof part.url === "string" && part.url !== own ? `${own} (${part.url})` : own;
  const inner = richText(part.blocks ?? part.items ?? part.cells);
  const media = ["photo", "video", "animation", "audio", "voice_note", "document"].find((field) => field in part);
  const lines = [line, media && `[${media} inside a rich message, not read]`, inner, richText(part.caption, "")];
  return lines.filter(Boolean).join("label" in part ? " " : "\n");
}

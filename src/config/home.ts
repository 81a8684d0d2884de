import { join } from "node:path";
import type { Chat } from "../../queue/messages.js";

/** Where things lie under `$BESOM_HOME`. */
export class Home {
  constructor(readonly root: string) {}

  get settingsFile(): string {
    return join(this.root, "config.json5");
  }

  get envFile(): string {
    return join(this.root, ".env");
  }

  get redis(): string {
    return join(this.root, "redis");
  }

  /** A home of its own for the offline chat. */
  get offline(): string {
    return join(this.root, "offline");
  }

  get mainWorkspace(): string {
    return join(this.root, "workspace");
  }

  get backups(): string {
    return join(this.root, "backups");
  }

  /** Records how far Redis had got, so that a loss of its data can be noticed. */
  get checkpoint(): string {
    return join(this.root, "checkpoint");
  }

  /** Outside the chat's folder, which goes when the whole chat is deleted. */
  deletions(chatId: string): string {
    return join(this.root, "deleted", `${chatId}.json`);
  }

  get chats(): string {
    return join(this.root, "chats");
  }

  chat(chatId: string): string {
    return join(this.chats, chatId);
  }

  workspace(chat: Pick<Chat, "id" | "home">): string {
    return chat.home ? this.mainWorkspace : join(this.chat(chat.id), "workspace");
  }

  /** Attachments, files on their way out, and outputs too large for the transcript. */
  media(chatId: string): string {
    return join(this.chat(chatId), "media");
  }

  archive(chatId: string): string {
    return join(this.chat(chatId), "archive");
  }
}

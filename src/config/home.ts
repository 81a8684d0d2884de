import { homedir } from "node:os";
import { join } from "node:path";
import type { Chat } from "../../queue/messages.js";
import type { Environment } from "./schema.js";

export const expandHome = (path: string, env: Environment): string =>
  path.replace(/^~(?=$|[/\\])/, () => env.HOME ?? homedir());

export class Home {
  readonly settingsFile: string;
  readonly envFile: string;
  /** The OAuth tokens of MCP servers, and the folder that is locked while they change. */
  readonly mcpSignIns: string;
  readonly mcpLock: string;
  readonly redis: string;
  /** A home of its own for the offline chat. */
  readonly offline: string;
  readonly mainWorkspace: string;
  readonly backups: string;
  /** Records how far Redis had got, so that a loss of its data can be noticed. */
  readonly checkpoint: string;
  readonly chats: string;

  constructor(readonly root: string) {
    this.settingsFile = join(root, "config.json5");
    this.envFile = join(root, ".env");
    this.mcpSignIns = join(root, "mcp-sign-ins.json");
    this.mcpLock = join(root, "mcp-lock");
    this.redis = join(root, "redis");
    this.offline = join(root, "offline");
    this.mainWorkspace = join(root, "workspace");
    this.backups = join(root, "backups");
    this.checkpoint = join(root, "checkpoint");
    this.chats = join(root, "chats");
  }

  /** Outside the chat's folder, which goes when the whole chat is deleted. */
  deletions(chatId: string): string {
    return join(this.root, "deleted", `${chatId}.json`);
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

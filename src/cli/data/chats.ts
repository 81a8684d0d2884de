import { existsSync } from "node:fs";
import { escapeControls } from "../../../bots/terminal/text.js";
import { SetupError } from "../../../common/errors.js";
import { folded, oneLine } from "../../../common/text.js";
import type { Chat } from "../../../queue/messages.js";
import type { ChatState } from "../../chat/state.js";
import { ChatStore } from "../../chat/store.js";
import type { Config } from "../../config/load.js";
import { unfinishedFile } from "../../ops/backup/unfinished.js";
import { Recovery } from "../../worker/recovery/recovery.js";
import { type Base, withBase } from "../base.js";

const LISTED = 10;

/** A store whose chats are up to their files, unless a restore has replaced only one of the two so far. */
export async function openStore({ bus, home, settings }: Base): Promise<ChatStore> {
  const store = new ChatStore(bus.redis, home);
  if (!existsSync(unfinishedFile(home)))
    await new Recovery({ store, bus }, settings.agents.defaults.userTimezone).recoverAll();
  return store;
}

export const withStore = <Result>(config: Config, work: (store: ChatStore, base: Base) => Promise<Result>) =>
  withBase(config, async (base) => work(await openStore(base), base));

export const nameOf = ({ id, title }: Chat): string => `${id} (${oneLine(title)})`;

/** By its id, a unique start of that with or without the platform, or its title. */
export async function findChat(store: ChatStore, typed: string): Promise<ChatState> {
  const wanted = folded(typed);
  const exact = wanted && (await store.state(wanted));
  if (exact) return exact;
  const fits = ({ chat: { id, platform, title } }: ChatState): boolean =>
    id.startsWith(wanted) || id.startsWith(`${platform}-${wanted}`) || folded(title) === wanted;
  const found = wanted ? (await store.states()).filter(fits) : [];
  if (found[0] && found.length === 1) return found[0];
  const lines = found.length
    ? [
        `"${typed}" fits ${found.length} chats. Give the id of one:`,
        ...found.slice(0, LISTED).map(({ chat }) => nameOf(chat)),
      ]
    : [`No chat is called "${typed}". \`besom sessions list\` names them all.`];
  throw new SetupError(escapeControls(lines.join("\n  ")));
}

export const noSuchSession = (chatId: string, session: number): SetupError =>
  new SetupError(
    `Chat ${chatId} has nothing in session ${session}. \`besom sessions list ${chatId}\` lists its sessions.`,
  );

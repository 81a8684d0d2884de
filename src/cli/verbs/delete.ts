import { namesIn } from "../../../common/files.js";
import { Interrupts } from "../../chat/interrupts.js";
import { type DeletionParts, deleteChat, deleteSession } from "../../ops/maintenance/delete.js";
import type { Config } from "../../ops/settings/load.js";
import { MaintenanceStore } from "../../ops/store/maintenance.js";
import { Schedules } from "../../schedule/schedules.js";
import { withStore } from "../wiring/base.js";
import { chatLabel, confirm, findChat, noSuchSession, print, sessionNumber } from "./terminal.js";

type Options = { yes?: boolean };

async function oneSession(parts: DeletionParts, typed: string, number: number, options: Options): Promise<void> {
  const { chat } = await findChat(parts.store, typed);
  const entries = (await parts.store.logs(chat.id)).logs.find(({ session }) => session === number)?.lastSeq;
  const what = `session ${number} of ${chatLabel(chat)}`;
  if (entries) await confirm(`This deletes ${what} for good, with its media. Entries: ${entries}.`, options);
  if (!(await deleteSession(parts, chat.id, number))) throw noSuchSession(chat.id, number);
  print(
    `Deleted ${what}. The chat's pins and workspace stay, with the attachments in inbox/. /forget removes something from its notes.`,
  );
}

async function wholeChat(parts: DeletionParts, typed: string, options: Options): Promise<void> {
  const { store } = parts;
  // An interrupted deletion can leave the chat's folder behind after its state is gone.
  const isLeftover = (await namesIn(store.home.chats)).includes(typed) && !(await store.state(typed));
  const chat = isLeftover ? undefined : (await findChat(store, typed)).chat;
  const what = chat ? chatLabel(chat) : typed;
  const belongings = chat?.home ? "sessions, media and tasks" : "sessions, media, tasks and workspace";
  await confirm(`This deletes the whole chat ${what} for good, with all its ${belongings}.`, options);
  await deleteChat(parts, chat?.id ?? typed);
  const kept = chat?.home ? ` The main workspace stays, with its notes: ${store.home.mainWorkspace}` : "";
  print(`Deleted ${what}.${kept}`);
}

export function deleteData(config: Config, typed: string, session: string | undefined, options: Options) {
  const number = sessionNumber(session);
  return withStore(config, async (store, { bus, log, env, home, settings }) => {
    const schedules = new Schedules({ bus, log, timeZone: settings.agents.defaults.userTimezone });
    const parts = { bus, store, schedules, interrupts: new Interrupts(bus.signals) };
    await (number === undefined ? wholeChat(parts, typed, options) : oneSession(parts, typed, number, options));
    if (env.REDIS_URL)
      print("Your Redis's own files hold the text until it rewrites them: run BGREWRITEAOF and BGSAVE there.");
    else if (!(await new MaintenanceStore(bus.redis).rewriteAppendOnlyFile()))
      print(`Redis could not rewrite its files in ${home.redis}, which hold the text until it does.`);
    print(`Earlier backups, such as those in ${home.backups}, still hold the text.`);
  });
}

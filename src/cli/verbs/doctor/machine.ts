// Checks this machine: the settings files, Redis, the archives and bubblewrap.

import { stat } from "node:fs/promises";
import { counted } from "../../../../common/format.js";
import { findServerProgram } from "../../../../queue/local/program.js";
import { deniedCommands } from "../../../../queue/requirements.js";
import { archiveDamage, DAMAGE_ADVICE } from "../../../chat/archive.js";
import { logsOf } from "../../../chat/state.js";
import { ChatStore } from "../../../chat/store/store.js";
import { secretsOf } from "../../../log/secrets.js";
import type { Config } from "../../../ops/settings/load.js";
import { MonitorStore } from "../../../ops/store/monitor.js";
import { bubblewrapWorks, HOW_TO_CONFINE } from "../../../tools/exec/sandbox.js";
import { allChatIds, compareChat, isBehind } from "../../../worker/recovery/compare.js";
import { logFor, openBase, withBase } from "../../wiring/base.js";
import { commandLine } from "../../wiring/process.js";
import { type Check, fault, note, ok, warning } from "./finding.js";

const OTHERS_READ = 0o044;
const OTHERS_ENTER = 0o011;

export async function* checkFiles({ home, settings, warnings }: Config): Check {
  const modeOf = async (path: string) => (await stat(path).catch(() => undefined))?.mode ?? 0;
  yield ok((await modeOf(home.settingsFile)) ? `${home.settingsFile} is valid.` : "The defaults are in use.");
  yield* warnings.map(warning);
  if (!((await modeOf(home.root)) & OTHERS_ENTER)) return;
  for (const path of [home.envFile, ...(secretsOf({}, settings).length > 0 ? [home.settingsFile] : [])]) {
    if ((await modeOf(path)) & OTHERS_READ) yield warning(`Other users can read your secrets. Run: chmod 600 ${path}`);
  }
}

export async function* checkRedis(config: Config): Check {
  const isOwn = !config.env.REDIS_URL;
  if (isOwn && !findServerProgram()) {
    yield warning(`No Redis is installed. \`${commandLine("start")}\` offers to install one; or set REDIS_URL.`);
    return;
  }
  const { version, denied, warnings } = await withBase({ ...config, warnings: [] }, async (base) => ({
    version: await new MonitorStore(base.bus.redis).serverVersion(),
    denied: await deniedCommands(base.bus.redis, [["bgrewriteaof"]]),
    warnings: base.warnings,
  }));
  yield ok(`${isOwn ? "besom's own server" : "The server at REDIS_URL"} answers (version ${version}).`);
  if (denied.length > 0) {
    yield warning(
      "Its user may not run BGREWRITEAOF, so deleted chats stay in Redis's log for a while. Add +bgrewriteaof.",
    );
  }
  yield* warnings.map(warning);
}

export async function* checkBubblewrap({ env, settings }: Config): Check {
  const { enabled, confine, network = true } = settings.tools.exec;
  if (!enabled) yield ok("Not needed, since tools.exec is off.");
  else if (!confine) yield warning("Approved commands can reach all of this user's files: tools.exec.confine is off.");
  else if (await bubblewrapWorks(network, { PATH: env.PATH ?? "" })) yield ok("It confines commands to the workspace.");
  else {
    yield warning(`It is missing or does not work here, so exec is off. ${HOW_TO_CONFINE}`);
  }
}

export async function* checkArchives(config: Config): Check {
  const { env, home } = config;
  const canOpen = env.REDIS_URL || findServerProgram();
  // `checkRedis` reports why Redis cannot be opened.
  const base = canOpen && (await openBase(config, logFor(config, "error")).catch(() => undefined));
  if (!base) return yield note("Not checked, until Redis answers.");
  try {
    const store = new ChatStore(base.bus.redis, home);
    const damage: string[] = [];
    let behind = 0;
    const { damaged } = await store.survey();
    for (const { message } of damaged.values()) yield fault(message);
    for (const chatId of await allChatIds(store)) {
      if (damaged.has(chatId)) continue;
      const found = await compareChat(store, chatId);
      const { stored } = found;
      if (isBehind(found)) behind++;
      if (!stored || isBehind(found)) continue;
      for await (const each of archiveDamage(home.archive(chatId), logsOf(stored.state, stored.sessions)))
        damage.push(each);
    }
    if (behind) {
      yield warning(
        `Redis is behind the files of ${counted(behind, "chat")}. Check that REDIS_URL belongs to this home. ` +
          "If it does, the next start takes the files up again.",
      );
    }
    yield damage.length ? warning([...damage, DAMAGE_ADVICE].join("\n")) : ok("Every file can be read.");
  } finally {
    await base.close();
  }
}

// The check of the archive files. It changes nothing.

import { counted } from "../../../../common/format.js";
import { findServerProgram } from "../../../../queue/local/program.js";
import { archiveDamage, DAMAGE_ADVICE } from "../../../chat/archive.js";
import { logsOf } from "../../../chat/state.js";
import { ChatStore } from "../../../chat/store/store.js";
import type { Config } from "../../../ops/settings/load.js";
import { allChatIds, compareChat, isBehind } from "../../../worker/recovery/compare.js";
import { logFor, openBase } from "../../wiring/base.js";
import { type Check, note, ok, warning } from "./finding.js";

export async function* checkArchives(config: Config): Check {
  const { env, home } = config;
  const canOpen = env.REDIS_URL || findServerProgram();
  // The check of Redis says why it cannot be opened.
  const base = canOpen && (await openBase(config, logFor(config, "error")).catch(() => undefined));
  if (!base) return yield note("Not checked, until Redis answers.");
  try {
    const store = new ChatStore(base.bus.redis, home);
    const damage: string[] = [];
    let behind = 0;
    for (const chatId of await allChatIds(store)) {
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

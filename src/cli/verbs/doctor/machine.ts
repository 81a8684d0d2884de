// The checks of this machine: files, Redis and bubblewrap.
import { stat } from "node:fs/promises";
import { findServerProgram } from "../../../../queue/local/program.js";
import { deniedCommands } from "../../../../queue/requirements.js";
import { secretsOf } from "../../../log/secrets.js";
import type { Config } from "../../../ops/settings/load.js";
import { bubblewrapWorks, HOW_TO_CONFINE } from "../../../tools/exec/sandbox.js";
import { withBase } from "../../wiring/base.js";
import { invocation } from "../../wiring/process.js";
import { type Check, ok, warning } from "./finding.js";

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
    yield warning(`No Redis is installed. \`${invocation("start")}\` offers to install one; or set REDIS_URL.`);
    return;
  }
  const { info, denied, warnings } = await withBase({ ...config, warnings: [] }, async (base) => ({
    info: await base.bus.redis.info("server"),
    denied: await deniedCommands(base.bus.redis, [["bgrewriteaof"]]),
    warnings: base.warnings,
  }));
  const version = /^redis_version:(\S+)/m.exec(info)?.[1];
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

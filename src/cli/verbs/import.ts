// `besom import openclaw`.

import { realpath } from "node:fs/promises";
import { BOTS } from "../../../bots/platforms.js";
import { SetupError } from "../../../common/errors.js";
import type { Environment } from "../../config/schema.js";
import { readAccess } from "../../ops/import/access.js";
import { copyConversations } from "../../ops/import/conversations.js";
import { planChanges } from "../../ops/import/merge.js";
import { Report, readHistory } from "../../ops/import/run.js";
import type { DirectChannelOf } from "../../ops/import/sessions.js";
import { openSource, type Source } from "../../ops/import/source.js";
import { translateConfig } from "../../ops/import/translate.js";
import { copyWorkspace } from "../../ops/import/workspace.js";
import { type Config, loadConfig } from "../../ops/settings/load.js";
import { addSettings, saveVariables } from "../../ops/settings/save.js";
import { MaintenanceStore } from "../../ops/store/maintenance.js";
import { isInside } from "../../workspace/paths.js";
import { logFor, withStore } from "../wiring/base.js";
import { tokenOf } from "../wiring/channels.js";
import { commandLine } from "../wiring/process.js";

const LISTED = 40;

function directChannels(config: Config): DirectChannelOf {
  const token = tokenOf(config, "discord");
  const { apiRoot } = config.settings.channels.discord;
  const known = new Map<string, string | undefined>();
  return async (userId) => {
    if (token && !known.has(userId)) {
      const adapter = await BOTS.discord.open({ token, apiRoot, log: logFor(config, "silent") });
      const address = await adapter.addressOf(userId).catch(() => undefined);
      known.set(userId, address && String(address.channel));
    }
    return known.get(userId);
  };
}

async function runImport(shell: Environment, source: Source, report: Report, dryRun: boolean): Promise<void> {
  const config = loadConfig(shell);
  const { home } = config;
  const importedAccess = readAccess(source, report);
  const run = { shell, history: readHistory(home), report, dryRun };
  const { additions, variables } = planChanges(config, translateConfig(source, importedAccess, report), run);
  if (dryRun) {
    await copyWorkspace(source, home, run);
    return copyConversations(source, importedAccess, report);
  }
  await withStore(config, (store, { bus }) =>
    new MaintenanceStore(bus.redis).exclusively(async () => {
      await addSettings(home, additions);
      await saveVariables(home, variables);
      await copyWorkspace(source, home, run);
      await run.history.save();
      const updated = loadConfig(shell);
      const destination = { bus, store, settings: updated.settings, directChannelOf: directChannels(updated) };
      await copyConversations(source, importedAccess, report, destination);
    }),
  );
}

function show({ imported, skipped }: Report, from: string, to: string, dryRun: boolean): void {
  const listed = (things: string[]) =>
    things.slice(0, LISTED).join(", ") + (things.length > LISTED ? `, and ${things.length - LISTED} more` : "");
  const lines = [
    `${dryRun ? "Would bring" : "Brought"} over from ${from} to ${to}:`,
    ...(imported.length > 0 ? imported : ["Nothing new"]).map((line) => `  ${line}`),
    ...(skipped.size > 0 ? ["", "Left out:"] : []),
    ...[...skipped].flatMap(([why, things]) => [`  ${why}:`, `    ${listed([...things])}`]),
    "",
    dryRun
      ? "This was a dry run, and nothing was changed. It also counts the messages that besom already has."
      : `Stop OpenClaw, since a bot can serve only one program. Then run \`${commandLine("doctor")}\`, and start or restart besom.`,
  ];
  for (const line of lines) console.log(line.replace(/\p{Cc}/gu, " "));
}

export async function importOpenClaw(shell: Environment, folder: string | undefined, { dryRun = false }) {
  const { home } = loadConfig(shell);
  const report = new Report();
  const source = await openSource(folder, shell, report);
  try {
    const real = (path: string) => realpath(path).catch(() => path);
    if (isInside(await real(source.root), await real(home.root)))
      throw new SetupError(`BESOM_HOME lies inside ${source.root}, which must stay as it is. Choose another folder.`);
    await runImport(shell, source, report, dryRun);
  } finally {
    await source.close();
  }
  show(report, source.root, home.root, dryRun);
}

// The checks of the platforms. They only ask, so a besom that is running notices nothing.

import type { BotPlatform } from "../../../../bots/platforms.js";
import { BOTS } from "../../../../bots/platforms.js";
import type { Config } from "../../../ops/settings/load.js";
import { hasBotToken, tokenOf } from "../../wiring/channels.js";
import { probeDeadline, signIn } from "../../wiring/probes.js";
import { commandLine } from "../../wiring/process.js";
import { type Check, fault, ok, warning } from "./finding.js";

export async function* checkPlatform(config: Config, platform: BotPlatform): Check {
  const token = tokenOf(config, platform);
  const { owners, allowFrom, groups } = config.settings.channels[platform];
  if (!token) {
    const isConfigured = owners.length + allowFrom.length + groups.length > 0;
    const fix = `Set ${BOTS[platform].tokenVariable}, or run \`${commandLine("init")}\`.`;
    if (isConfigured) yield fault(`It has settings but no token. ${fix}`);
    else yield hasBotToken(config) ? ok("Not in use.") : warning(`No token is set. ${fix}`);
    return;
  }
  yield owners.length > 0
    ? ok(`Owners: ${owners.join(", ")}.`)
    : fault(`No owner is set. Run \`${commandLine("init")}\`, or add your id to channels.${platform}.owners.`);
  const { adapter, botName } = await signIn(config, platform, token);
  yield ok(`The token is @${botName}'s.`);
  yield* adapter.diagnose?.({ owners, allowFrom, groups }, probeDeadline) ?? [];
}

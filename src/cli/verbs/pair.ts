import { SetupError } from "../../../common/errors.js";
import { CommandError } from "../../commands/command.js";
import { pairing } from "../../commands/pair.js";
import type { Config } from "../../ops/settings/load.js";
import { withBase } from "../wiring/base.js";
import { print } from "./terminal.js";

export async function pair(config: Config, words: string[]): Promise<void> {
  // People paste the whole chat command, `/pair <code>`.
  const argument = words
    .join(" ")
    .trim()
    .replace(/^(\/pair\s+|list$)/i, "");
  if (/^(revoke|remove)$/i.test(argument))
    throw new SetupError("Name whom to revoke, by the id that `besom pair` lists.");
  const answer = await withBase(config, ({ bus }) => pairing(bus, argument)).catch((error: unknown) => {
    throw error instanceof CommandError ? new SetupError(error.message) : error;
  });
  print(answer);
}

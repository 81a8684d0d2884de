import { SetupError } from "../../../../common/errors.js";
import { describeZone, findTimeZone } from "../../../../common/time-zones.js";
import type { Config } from "../../../ops/settings/load.js";
import { addSettings } from "../../../ops/settings/save.js";
import type { Prompter } from "./prompter.js";

/** A script need not give this answer, nor close its pipe. */
const PIPE_PATIENCE_MS = 2000;

export async function setUpTimeZone(prompter: Prompter, { home, settings }: Config): Promise<void> {
  console.log(`\nTime zone, for reminders and dates: ${describeZone(settings.agents.defaults.userTimezone)}.`);
  for (;;) {
    const signal = prompter.interactive ? undefined : AbortSignal.timeout(PIPE_PATIENCE_MS);
    const typed = await prompter.ask("Type your city or zone, or press Enter to keep this: ", { signal });
    if (!typed) return;
    // A script that is run again still gives the ids of owners who are no longer asked for.
    if (!prompter.interactive && /^\d+$/.test(typed)) continue;
    try {
      const zone = await findTimeZone(typed);
      await addSettings(home, [{ path: ["agents", "defaults", "userTimezone"], value: zone }]);
      return console.log(`✓ ${describeZone(zone)}.`);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      if (!prompter.interactive) throw new SetupError(error.message, { cause: error });
      console.log(`✗ ${error.message}`);
    }
  }
}

// The first moments of `besom start`. The bots already listen while the tokens and the key are checked, but the log
// waits for the outcome: a start that is refused then shows the reason, and nothing else.
import type { Logger } from "pino";
import type { BotChannel } from "../../../bots/host.js";
import { SetupError } from "../../../common/errors.js";
import { createLog, standardError } from "../../log/logger.js";
import { secretsOf } from "../../log/secrets.js";
import type { Models } from "../../model/port.js";
import type { Config } from "../../ops/settings/load.js";
import { checkAccount } from "../wiring/models.js";
import { invocation } from "../wiring/process.js";

const LONGEST_WAIT_MS = 5000;

export class StartUp {
  readonly log: Logger;
  readonly #destination = standardError();
  readonly #patience = AbortSignal.timeout(LONGEST_WAIT_MS);
  #held: string[] | undefined = [];

  constructor(private readonly config: Config) {
    const { env, settings } = config;
    const write = (line: string) => (this.#held ? this.#held.push(line) : this.#destination.write(line));
    this.log = createLog({ env, secrets: secretsOf(env, settings), destination: { write } });
    this.#patience.addEventListener("abort", () => this.#release());
    process.once("exit", (code) => code === 0 && this.#release());
  }

  /** Throws a `SetupError` if the key is refused. A refused token is the bots' to report. */
  async confirm(channels: readonly BotChannel[], models: Models | undefined): Promise<void> {
    const [admitted] = await Promise.all([
      Promise.all(channels.map((channel) => this.#introduce(channel))),
      models && checkAccount(this.config.settings, models),
    ]);
    if (admitted.length === 0 || admitted.includes(true)) this.#release();
  }

  /** False if the platform refuses the token. */
  async #introduce({ adapter, access }: BotChannel): Promise<boolean> {
    const { platform } = adapter;
    try {
      const bot = `@${await adapter.identify(this.#patience)}`;
      if (access.owners.length > 0) this.log.info({ platform }, `write to ${bot} to talk to the agent`);
      else {
        this.log.warn(
          { platform },
          `${bot} has no owner yet. Stop besom and run \`${invocation("init")}\`; or write to the bot, which tells you ` +
            `your id, add that to channels.${platform}.owners in ${this.config.home.settingsFile}, and restart.`,
        );
      }
      return true;
    } catch (error) {
      return !(error instanceof SetupError);
    }
  }

  #release(): void {
    for (const line of this.#held ?? []) this.#destination.write(line);
    this.#held = undefined;
  }
}

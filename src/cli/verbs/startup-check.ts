// Checks the tokens and the model's key while the bots are already listening. Log lines are buffered until the checks
// pass, so that a failed start prints only its reason.
import type { Logger } from "pino";
import type { BotChannel } from "../../../bots/host.js";
import { SetupError } from "../../../common/errors.js";
import { createLog, standardError } from "../../log/logger.js";
import { secretsOf } from "../../log/secrets.js";
import type { Models } from "../../model/port.js";
import type { Config } from "../../ops/settings/load.js";
import { checkAccount } from "../wiring/models.js";
import { commandLine } from "../wiring/process.js";

const TIMEOUT_MS = 5000;

export class StartupCheck {
  readonly log: Logger;
  readonly #destination = standardError();
  readonly #deadline = AbortSignal.timeout(TIMEOUT_MS);
  #buffered: string[] | undefined = [];

  constructor(private readonly config: Config) {
    const { env, settings } = config;
    const write = (line: string) => (this.#buffered ? this.#buffered.push(line) : this.#destination.write(line));
    this.log = createLog({ env, secrets: secretsOf(env, settings), destination: { write } });
    this.#deadline.addEventListener("abort", () => this.#flush());
    process.once("exit", (code) => code === 0 && this.#flush());
  }

  /** Throws a `SetupError` if the model's key is refused. The bots report a refused token themselves. */
  async confirm(channels: readonly BotChannel[], models: Models | undefined): Promise<void> {
    const [accepted] = await Promise.all([
      Promise.all(channels.map((channel) => this.#checkToken(channel))),
      models && checkAccount(this.config.settings, models),
    ]);
    if (accepted.length === 0 || accepted.includes(true)) this.#flush();
  }

  /** False if the platform refuses the token. */
  async #checkToken({ adapter, access }: BotChannel): Promise<boolean> {
    const { platform } = adapter;
    try {
      const bot = `@${await adapter.identify(this.#deadline)}`;
      if (access.owners.length > 0) this.log.info({ platform }, `write to ${bot} to talk to the agent`);
      else {
        this.log.warn(
          { platform },
          `${bot} has no owner yet. Stop besom and run \`${commandLine("init")}\`; or write to the bot, which tells you ` +
            `your id, add that to channels.${platform}.owners in ${this.config.home.settingsFile}, and restart.`,
        );
      }
      return true;
    } catch (error) {
      return !(error instanceof SetupError);
    }
  }

  #flush(): void {
    for (const line of this.#buffered ?? []) this.#destination.write(line);
    this.#buffered = undefined;
  }
}

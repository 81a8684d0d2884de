// Starts the adapters. The code that all platforms share is under host/.
import type { SetupError } from "../common/errors.js";
import { pause, within } from "../common/wait.js";
import type { BotChannel, HostDeps } from "./host/deps.js";
import { PlatformRunner } from "./host/leader/runner.js";
import { descriptorOf } from "./platforms.js";

const FLUSH_POLL_MS = 10;

export type { BotChannel };

export type Bots = {
  /** Resolves once the outboxes are empty, or after `limitMs`. */
  flush(limitMs: number): Promise<void>;
  /** Stops listening at once, and gives sends that are under way `graceMs` to finish. */
  close(graceMs: number): Promise<void>;
  /** Resolves to the last failure once every platform has failed for good. The caller reports it. */
  stopped: Promise<SetupError>;
  /** True if at least one platform is signed in and has no lasting outage. */
  healthy(): boolean;
  /** A sentence for each thing that is wrong with a platform now. */
  problems(): string[];
};

/** Resolves at once: the platforms sign in and connect in the background. */
export async function startBots({ channels, ...deps }: HostDeps & { channels: BotChannel[] }): Promise<Bots> {
  const runners = channels.map((channel) => new PlatformRunner(channel, descriptorOf(channel.adapter.platform), deps));
  let running = runners.length;

  const stopped = new Promise<SetupError>((resolve) => {
    runners.forEach(async (runner) => {
      const failure = await runner.ended;
      if (!failure) return;
      if (--running === 0) resolve(failure);
      else runner.report(failure);
    });
  });

  return {
    stopped,
    healthy: () => runners.some((runner) => runner.healthy),
    problems: () => runners.flatMap((runner) => runner.problems),
    async flush(limitMs) {
      const timeout = AbortSignal.timeout(limitMs);
      const outboxes = channels.map(({ adapter }) => deps.bus.outbox(adapter.platform));
      const isBusy = async () => (await Promise.all(outboxes.map((lane) => lane.hasWork()))).includes(true);
      async function emptied(): Promise<void> {
        while (!timeout.aborted && (await isBusy())) await pause(FLUSH_POLL_MS, timeout);
      }
      if (deps.bus.redis.status === "ready") await within(limitMs, emptied()).catch(() => undefined);
    },
    async close(graceMs) {
      await Promise.all(runners.map((runner) => runner.close(graceMs)));
    },
  };
}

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
};

/** Resolves at once: the platforms sign in and connect in the background. */
export async function startBots({
  channels,
  ...shared
}: HostDeps & { channels: readonly BotChannel[] }): Promise<Bots> {
  const { bus } = shared;
  const runners = channels.map(
    (channel) => new PlatformRunner(descriptorOf(channel.adapter.platform), channel, shared),
  );
  let running = runners.length;

  const stopped = new Promise<SetupError>((resolve) => {
    for (const runner of runners) {
      void runner.ended.then((failure) => {
        if (!failure) return;
        if (--running === 0) resolve(failure);
        else runner.report(failure);
      });
    }
  });

  return {
    stopped,
    healthy: () => runners.some((runner) => runner.healthy),
    async flush(limitMs) {
      const timeout = AbortSignal.timeout(limitMs);
      const isBusy = async () =>
        (await Promise.all(channels.map(({ adapter }) => bus.outbox(adapter.platform).hasWork()))).includes(true);
      async function emptied(): Promise<void> {
        while (!timeout.aborted && (await isBusy())) await pause(FLUSH_POLL_MS, timeout);
      }
      if (bus.redis.status === "ready") await within(limitMs, emptied()).catch(() => undefined);
    },
    async close(graceMs) {
      await Promise.all(runners.map((runner) => runner.close(graceMs)));
    },
  };
}

// Runs the adapters. All that is the same on every platform lies under host/.
import type { Logger } from "pino";
import type { SetupError } from "../common/errors.js";
import { pause, within } from "../common/wait.js";
import type { Bus } from "../queue/bus.js";
import type { CommandSpec } from "../queue/messages.js";
import { createAlerts } from "./alerts.js";
import type { BotChannel } from "./host/site.js";
import { Station } from "./host/station.js";

const FLUSH_LOOK_MS = 10;

export type { BotChannel };

export type BotsOptions = {
  bus: Bus;
  channels: readonly BotChannel[];
  commands: readonly CommandSpec[];
  mediaFolder(chatId: string): string;
  hasRoomFor(chatId: string, bytes: number): Promise<boolean>;
  log: Logger;
};

export type Bots = {
  /** Resolves once the outboxes are empty, or after `limitMs`. */
  flush(limitMs: number): Promise<void>;
  /** Stops listening at once, and gives sends that are under way `graceMs` to finish. */
  close(graceMs: number): Promise<void>;
  /** Resolves when every platform has failed for good, to the last failure. That one is the caller's to report. */
  stopped: Promise<SetupError>;
  /** Some platform is signed in, and is not in a lasting outage. */
  healthy(): boolean;
};

/** Resolves at once: the platforms sign in and connect in the background. */
export async function startBots({ channels, ...shared }: BotsOptions): Promise<Bots> {
  const { bus, log } = shared;
  const alerts = createAlerts(bus, log);
  const stations = channels.map((channel) => new Station(channel, { ...shared, alerts }));
  let running = stations.length;

  const stopped = new Promise<SetupError>((resolve) => {
    for (const station of stations) {
      void station.ended.then((failure) => {
        if (!failure) return;
        if (--running === 0) resolve(failure);
        else station.report(failure);
      });
    }
  });

  return {
    stopped,
    healthy: () => stations.some((station) => station.healthy),
    async flush(limitMs) {
      const patience = AbortSignal.timeout(limitMs);
      const dueKeys = channels.map(({ adapter }) => bus.outbox(adapter.platform).dueKey);
      async function emptied(): Promise<void> {
        while (!patience.aborted && (await bus.redis.exists(dueKeys))) await pause(FLUSH_LOOK_MS, patience);
      }
      if (bus.redis.status === "ready") await within(limitMs, emptied()).catch(() => undefined);
    },
    async close(graceMs) {
      await Promise.all(stations.map((station) => station.close(graceMs)));
    },
  };
}

import { createHash } from "node:crypto";
import type { Logger } from "pino";
import type { Bus } from "../../queue/bus.js";
import type { CommandSpec } from "../../queue/messages.js";
import type { Adapter } from "../port/adapter.js";
import type { PlatformDescriptor } from "../port/descriptor.js";
import type { Access, Alerts } from "../port/host.js";
import type { DeliveryStore } from "../store/delivery.js";
import type { Outage } from "./outage.js";
import type { RateLimiter } from "./rate-limiter.js";

/** One platform's adapter, with its settings. */
export type BotChannel = {
  adapter: Adapter;
  access: Access;
  /** Overrides the platform's overall rate limit. 0 means no limit. */
  sendsPerSecond?: number | undefined;
};

export type HostDeps = {
  bus: Bus;
  commands: readonly CommandSpec[];
  mediaFolder(chatId: string): string;
  /** Asked before a file is downloaded for someone who is not an owner. */
  hasRoomFor(chatId: string, bytes: number): Promise<boolean>;
  log: Logger;
};

/** What all the parts that serve one platform share. */
export type PlatformDeps = HostDeps &
  BotChannel & {
    descriptor: PlatformDescriptor;
    alerts: Alerts;
    deliveries: DeliveryStore;
    rateLimiter: RateLimiter;
    sendOutage: Outage;
  };

/** A short, stable name that is safe in keys, file names and nonces. */
export const digest = (...parts: (string | number)[]): string =>
  createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 20);

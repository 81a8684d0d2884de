import { createHash } from "node:crypto";
import type { Logger } from "pino";
import type { Alerts } from "../../queue/alerts.js";
import type { Bus } from "../../queue/bus.js";
import type { CommandSpec } from "../../queue/messages.js";
import type { Access } from "../admissions.js";
import type { Adapter } from "../port.js";
import type { Outage } from "./outage.js";
import type { Pace } from "./pace.js";

export type BotChannel = {
  adapter: Adapter;
  access: Access;
  /** Takes the place of the platform's overall limit. 0 lifts it. */
  sendsPerSecond?: number | undefined;
};

export type Services = {
  bus: Bus;
  alerts: Alerts;
  commands: readonly CommandSpec[];
  mediaFolder(chatId: string): string;
  /** Asked before a file is downloaded for someone who is no owner. */
  hasRoomFor(chatId: string, bytes: number): Promise<boolean>;
  log: Logger;
};

/** What the parts that serve one platform share. */
export type Site = Services & BotChannel & { pace: Pace; sending: Outage };

/** A short, stable name that is safe in keys, file names and nonces. */
export const digest = (...parts: (string | number)[]): string =>
  createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 20);

// Runs bots, a worker or both, until told to stop.

import { type BotChannel, type Bots, startBots } from "../../../bots/host.js";
import { within } from "../../../common/wait.js";
import type { Command } from "../../commands/command.js";
import type { Models } from "../../model/port.js";
import { refuseUnfinishedRestore } from "../../ops/backup/restore-guard.js";
import type { Meter } from "../../usage/port.js";
import { type RunningWorker, startWorker } from "../../worker/worker.js";
import { Quota } from "../../workspace/quota.js";
import type { Base } from "./base.js";
import { createServices } from "./services.js";

/** With the hand-over and the last sends, a stop takes under ten seconds. */
const TURN_GRACE_MS = 4500;
const FLUSH_MS = 1500;
const SEND_GRACE_MS = 1500;
const CLOSE_LIMIT_MS = 8500;

export type Service = {
  commands: readonly Command[];
  channels: BotChannel[];
  /** Unset for a process that only runs the bots. */
  models: Models | undefined;
  meter?: Meter;
};

export type Serving = { bots: Bots | undefined; close(turnGraceMs?: number): Promise<void> };

export async function serve(base: Base, { commands, channels, models, meter }: Service): Promise<Serving> {
  const { bus, home, log } = base;
  refuseUnfinishedRestore(home);
  const runtime = models && createServices(base, { models, commands, meter });
  const mediaFolder = (chatId: string) => home.media(chatId);
  const media = new Quota(base.settings.media.maxChatBytes);
  const hasRoomFor = (chatId: string, bytes: number) => media.claim(mediaFolder(chatId), bytes);
  const bots = channels.length ? await startBots({ bus, channels, commands, mediaFolder, hasRoomFor, log }) : undefined;
  const worker: RunningWorker | undefined = runtime && (await startWorker(runtime));

  async function close(turnGraceMs: number): Promise<void> {
    // The bots go last, so that they deliver the replies of the turns that finish. What they take in meanwhile is
    // stored, for another worker or the next start.
    await worker?.close(turnGraceMs);
    if (worker) await bots?.flush(FLUSH_MS);
    await bots?.close(SEND_GRACE_MS);
  }
  return {
    bots,
    close: (turnGraceMs = TURN_GRACE_MS) => within(CLOSE_LIMIT_MS, close(turnGraceMs)),
  };
}

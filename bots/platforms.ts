// The one list of platforms. Settings, `init`, `doctor`, metrics, lanes and backups all follow from it.
import { laneTable } from "../queue/bus.js";
import type { Platform } from "../queue/messages.js";
import { discord } from "./discord/descriptor.js";
import type { PlatformDescriptor } from "./port/descriptor.js";
import { telegram } from "./telegram/descriptor.js";
import { terminal } from "./terminal/descriptor.js";

/** A key is the adapter's `platform`. It names settings, Redis keys and folders, so use only lower-case letters. */
export const BOTS = { telegram, discord };

const DESCRIPTORS: Record<Platform, PlatformDescriptor> = { ...BOTS, terminal };

export type BotPlatform = keyof typeof BOTS;
export const isBotPlatform = (platform: Platform): platform is BotPlatform => Object.hasOwn(BOTS, platform);

export const PLATFORMS: Platform[] = Object.keys(DESCRIPTORS);
export const BOT_PLATFORMS: BotPlatform[] = PLATFORMS.filter(isBotPlatform);
const HOLDS_WORK = laneTable(PLATFORMS);
export const LANES = Object.keys(HOLDS_WORK);
export const WORK_LANES = LANES.filter((lane) => HOLDS_WORK[lane]);

export function descriptorOf(platform: Platform): PlatformDescriptor {
  const descriptor = DESCRIPTORS[platform];
  if (!descriptor) throw new Error(`This besom has no platform "${platform}".`);
  return descriptor;
}

// What differs between two configs, and which of that a running process cannot take up.

import { isDeepStrictEqual } from "node:util";
import { BOTS } from "../../../bots/platforms.js";
import { isRecord } from "../../../common/json.js";
import { matchesAny } from "../../../common/text.js";
import type { Config } from "./load.js";

/** These set up the process's connections, its log and its search process. All else applies at once. */
const READ_AT_START = [
  ...["REDIS_URL", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "BESOM_*", "HF_HUB_OFFLINE", "HF_ENDPOINT"],
  ...Object.values(BOTS).map(({ tokenVariable }) => tokenVariable),
  ...["botToken", "apiRoot", "sendsPerSecond"].map((name) => `channels.*.${name}`),
];

const isReadAtStart = (name: string): boolean => matchesAny(READ_AT_START, name);

function differences(before: unknown, after: unknown, path: string[] = []): string[] {
  if (!isRecord(before) || !isRecord(after)) return isDeepStrictEqual(before, after) ? [] : [path.join(".")];
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].flatMap((key) => differences(before[key], after[key], [...path, key]));
}

/** The names of settings and variables, and never their values. */
const changedNames = (before: Config, after: Config): string[] => [
  ...differences(before.settings, after.settings),
  ...differences(before.env, after.env),
];

export type Reload = { config: Config; changed: string[]; needRestart: string[] };

/** `started` is what the process began with, `running` what it uses now, and `written` what the files say. */
export function planReload(started: Config, running: Config, written: Config): Reload {
  const env = Object.fromEntries([
    ...Object.entries(written.env).filter(([name]) => !isReadAtStart(name)),
    ...Object.entries(started.env).filter(([name]) => isReadAtStart(name)),
  ]);
  const config = { ...written, env };
  return {
    config,
    changed: changedNames(running, config).filter((name) => !isReadAtStart(name)),
    needRestart: changedNames(started, written).filter(isReadAtStart),
  };
}

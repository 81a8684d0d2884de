import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";

const LEASE_MS = 10_000;
const WAIT_LIMIT_MS = 30_000;

/** KEYS: lock. ARGV: token, lease. Takes a free lock or renews one's own, and returns 1; else 0. */
const TAKE = `#!lua flags=allow-oom
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then
  -- If Redis's clock was set back, the lock has more than its lease left.
  if redis.call('PTTL', KEYS[1]) > tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
  return 0
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1`;

/** KEYS: lock. ARGV: token. */
const RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

/**
 * Runs `work` while holding `key`, across all processes. The lock expires unless renewed, so call `renew` before any
 * step that could overwrite another holder's work. It waits until the lock is held again.
 */
export async function withLock<Result>(
  redis: Redis,
  key: string,
  work: (renew: () => Promise<void>) => Promise<Result>,
  busy: () => Error,
): Promise<Result> {
  const token = randomUUID();
  const take = async (): Promise<void> => {
    const deadline = performance.now() + WAIT_LIMIT_MS;
    while (!(await redis.eval(TAKE, 1, key, token, LEASE_MS))) {
      if (performance.now() > deadline) throw busy();
      await sleep(5 + Math.random() * 20);
    }
  };
  await take();
  try {
    return await work(take);
  } finally {
    await redis.eval(RELEASE, 1, key, token);
  }
}

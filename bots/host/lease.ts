// Of several bots processes, one leads each platform: it alone listens, sends and shows previews there.
import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { pause } from "../../common/wait.js";
import { key } from "../../queue/keys.js";
import type { Guard } from "../../queue/lease.js";
import type { Platform } from "../../queue/messages.js";

export const LEASE_MS = 3000;
const RENEW_EVERY_MS = 1000;
const ASK_EVERY_MS = 200;

export const leaseKey = (platform: Platform): string => key("leader", platform);

// A full Redis still needs a leader, to say that it is full.
/** KEYS: lease, term. ARGV: token, lifetime. Returns the new term's number, or minus the time left to the leader. */
const TAKE = `#!lua flags=allow-oom
-- A lease has more than its lifetime left once Redis's clock is set back.
if redis.call('PTTL', KEYS[1]) > tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return -math.abs(redis.call('PTTL', KEYS[1])) end
return redis.call('INCR', KEYS[2])`;
/**
 * KEYS: lease, term. ARGV: token, the caller's term, lifetime (0 gives the lease up). Returns 0 if a later term has
 * begun. A lease that ran out with nobody waiting for it, as when the machine slept, simply goes on.
 */
const EXTEND = `#!lua flags=allow-oom
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] or redis.call('GET', KEYS[2]) ~= ARGV[2] then return 0 end
redis.call('SET', KEYS[1], ARGV[1])
return redis.call('PEXPIRE', KEYS[1], ARGV[3])`;

/** One unbroken stretch of leading. */
export type Term = {
  /** Aborted once the lease is lost or given up. */
  signal: AbortSignal;
  /** Costs no round trip, and is false at once in a process that was frozen for longer than its lease. */
  isHeld(): boolean;
  /** Refuses a commit once a later term has begun. */
  guard: Guard;
  release(): Promise<void>;
};

/** Waits for the lease until the signal is aborted. `onRival` is called once, when its holder proves to be alive. */
export async function lead(
  redis: Redis,
  platform: Platform,
  signal: AbortSignal,
  onRival: () => void,
): Promise<Term | undefined> {
  let leastLeftMs = Number.POSITIVE_INFINITY;
  let hasRival = false;
  while (!signal.aborted) {
    const outcome = await take(redis, platform);
    if (typeof outcome !== "number") return outcome;
    if (outcome > leastLeftMs && !hasRival) {
      hasRival = true;
      onRival();
    }
    leastLeftMs = Math.min(leastLeftMs, outcome);
    await pause(ASK_EVERY_MS, signal);
  }
  return undefined;
}

/** Gives a term, or how long the lease of another process has left. */
async function take(redis: Redis, platform: Platform): Promise<Term | number> {
  const lease = leaseKey(platform);
  const counter = key("leader", platform, "term");
  const token = randomUUID();
  // Counted from before the request, and on a clock that cannot be set, so it never outlasts Redis's own.
  let heldUntil = performance.now() + LEASE_MS;
  const number = Number(await redis.eval(TAKE, 2, lease, counter, token, LEASE_MS));
  if (number <= 0) return -number;

  const over = new AbortController();
  const extend = (ms: number) => redis.eval(EXTEND, 2, lease, counter, token, number, ms).catch(() => undefined);
  function isHeld(): boolean {
    // No process stands by for a terminal, so a chat stays open until Redis says that another has been opened.
    if (performance.now() >= heldUntil && platform !== "terminal") over.abort();
    return !over.signal.aborted;
  }
  const renewal = setInterval(async () => {
    if (!isHeld()) return;
    const askedAt = performance.now();
    const extended = await extend(LEASE_MS);
    if (extended === 1) heldUntil = askedAt + LEASE_MS;
    else if (extended === 0) over.abort();
  }, RENEW_EVERY_MS);
  over.signal.addEventListener("abort", () => clearInterval(renewal));

  return {
    signal: over.signal,
    isHeld,
    guard: { key: counter, ceiling: number },
    async release() {
      over.abort();
      await extend(0);
    },
  };
}

// Leader election. Of several bots processes, one leads each platform: only it listens, sends and shows previews there.
import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { key } from "../../queue/keys.js";
import type { Guard } from "../../queue/lease.js";
import type { Platform } from "../../queue/messages.js";

export const LEADER_LEASE_MS = 3000;
const RENEW_EVERY_MS = 1000;

// Both scripts run even when Redis is full, since it takes a leader to tell the owners of that.
/** KEYS: lease, term. ARGV: token, lifetime. Returns the new term's number, or minus the time that the leader has left. */
const ACQUIRE = `#!lua flags=allow-oom
-- If Redis's clock was set back, the lease has more than its lifetime left.
if redis.call('PTTL', KEYS[1]) > tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return -math.abs(redis.call('PTTL', KEYS[1])) end
return redis.call('INCR', KEYS[2])`;
/**
 * KEYS: lease, term. ARGV: token, the caller's term, lifetime (0 releases the lease). Returns 0 if a later term has
 * begun. A lease that expired but was not taken by anyone, as when the machine slept, is renewed.
 */
const EXTEND = `#!lua flags=allow-oom
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] or redis.call('GET', KEYS[2]) ~= ARGV[2] then return 0 end
redis.call('SET', KEYS[1], ARGV[1])
return redis.call('PEXPIRE', KEYS[1], ARGV[3])`;

/** One unbroken period in which this process is the leader. */
export type LeaderTerm = {
  /** Aborted once the lease is lost or released. */
  signal: AbortSignal;
  /** Does not ask Redis. It is false at once in a process that was frozen for longer than its lease. */
  isHeld(): boolean;
  /** Makes a write fail once a later term has begun. */
  guard: Guard;
  release(): Promise<void>;
};

export const hasLeader = async (redis: Redis, platform: Platform): Promise<boolean> =>
  (await redis.exists(key("leader", platform))) === 1;

/**
 * Starts a term that renews itself, or else returns the milliseconds that the present leader's lease has left.
 * With `outlastsLease`, the term ends only when Redis says that a later one has begun.
 */
export async function acquireTerm(redis: Redis, platform: Platform, { outlastsLease }: { outlastsLease: boolean }) {
  const termKey = key("leader", platform, "term");
  const keys = [key("leader", platform), termKey];
  const token = randomUUID();
  // Counted from before the request and on a monotonic clock, so that it never ends later than the lease in Redis.
  let heldUntil = performance.now() + LEADER_LEASE_MS;
  const number = Number(await redis.eval(ACQUIRE, 2, ...keys, token, LEADER_LEASE_MS));
  if (number <= 0) return -number;

  const ended = new AbortController();
  const extend = (ms: number) => redis.eval(EXTEND, 2, ...keys, token, number, ms).catch(() => undefined);
  function isHeld(): boolean {
    if (performance.now() >= heldUntil && !outlastsLease) ended.abort();
    return !ended.signal.aborted;
  }
  const renewal = setInterval(async () => {
    if (!isHeld()) return;
    const askedAt = performance.now();
    const extended = await extend(LEADER_LEASE_MS);
    if (extended === 1) heldUntil = askedAt + LEADER_LEASE_MS;
    else if (extended === 0) ended.abort();
  }, RENEW_EVERY_MS);
  ended.signal.addEventListener("abort", () => clearInterval(renewal));

  const term: LeaderTerm = {
    signal: ended.signal,
    isHeld,
    guard: { key: termKey, ceiling: number },
    async release() {
      ended.abort();
      await extend(0);
    },
  };
  return term;
}

// Leader election. Of several bots processes, one leads each platform: only it listens, sends and shows previews there.
// Renewing an expiry would be a sync to disk every second. So the lease has none, and the leader sends a signal instead.
// A process that misses the signal gives the lease an expiry, which a leader that is alive takes off again.
import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { type Bus, liveName } from "../../queue/bus.js";
import { key } from "../../queue/keys.js";
import type { Guard } from "../../queue/lease.js";
import type { Platform } from "../../queue/messages.js";
import { type Channel, hasListener } from "../../queue/signals.js";

export const LEADER_LEASE_MS = 3000;
const RENEW_EVERY_MS = 1000;
/** After this long without the leader's signal, its lease is challenged. */
export const LEADER_SILENCE_MS = 1500;

// Both scripts run even when Redis is full, since it takes a leader to tell the owners of that.
/** KEYS: lease, term. ARGV: token, lifetime, 1 to challenge the leader. Returns the new term's number, or else 0. */
const ACQUIRE = `#!lua flags=allow-oom
if redis.call('SET', KEYS[1], ARGV[1], 'NX') then return redis.call('INCR', KEYS[2]) end
local left = redis.call('PTTL', KEYS[1])
-- If Redis's clock was set back, the lease has more than its lifetime left.
if (left == -1 and ARGV[3] == '1') or left > tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return 0`;
/**
 * KEYS: lease, term. ARGV: token, the caller's term, "renew" or "release". Returns 0 if a later term has begun.
 * A lease that expired but was not taken by anyone, as when the machine slept, is renewed.
 */
const EXTEND = `#!lua flags=allow-oom
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] or redis.call('GET', KEYS[2]) ~= ARGV[2] then return 0 end
if ARGV[3] == 'release' then redis.call('DEL', KEYS[1])
elseif redis.call('PTTL', KEYS[1]) ~= -1 then redis.call('SET', KEYS[1], ARGV[1]) end
return 1`;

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

export const leaseKey = (platform: Platform): string => key("leader", platform);

/** A dead leader's lease stays until it is challenged, but only a leader that runs listens for previews. */
export const hasLeader = (redis: Redis, platform: Platform): Promise<boolean> => hasListener(redis, liveName(platform));

/** Carries the leader's signal, at each renewal. */
export const leaderChannel = ({ signals }: Bus, platform: Platform): Channel<"alive"> =>
  signals.channel(`leader-${platform}`);

type TermOptions = {
  /** Makes the present leader's lease run out, unless it is renewed. */
  challenges: boolean;
  /** The term ends only when Redis says that a later one has begun. */
  outlastsLease: boolean;
};

/** Starts a term that renews itself. Undefined if another process has the lease. */
export async function acquireTerm(bus: Bus, platform: Platform, { challenges, outlastsLease }: TermOptions) {
  const { redis } = bus;
  const termKey = key("leader", platform, "term");
  const keys = [leaseKey(platform), termKey];
  const token = randomUUID();
  // Counted from before the request and on a monotonic clock, so that it ends before any later challenge can.
  let heldUntil = performance.now() + LEADER_LEASE_MS;
  const number = Number(await redis.eval(ACQUIRE, 2, ...keys, token, LEADER_LEASE_MS, Number(challenges)));
  if (number === 0) return undefined;

  const ended = new AbortController();
  const extend = (how: "renew" | "release") =>
    redis.eval(EXTEND, 2, ...keys, token, number, how).catch(() => undefined);
  function isHeld(): boolean {
    if (performance.now() >= heldUntil && !outlastsLease) ended.abort();
    return !ended.signal.aborted;
  }
  const renewal = setInterval(async () => {
    if (!isHeld()) return;
    const askedAt = performance.now();
    const extended = await extend("renew");
    if (extended === 0) ended.abort();
    if (extended !== 1 || ended.signal.aborted) return;
    heldUntil = askedAt + LEADER_LEASE_MS;
    leaderChannel(bus, platform).send("alive");
  }, RENEW_EVERY_MS);
  ended.signal.addEventListener("abort", () => clearInterval(renewal));

  const term: LeaderTerm = {
    signal: ended.signal,
    isHeld,
    guard: { key: termKey, ceiling: number },
    async release() {
      ended.abort();
      await extend("release");
    },
  };
  return term;
}

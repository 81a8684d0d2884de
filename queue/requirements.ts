// What besom requires of a Redis that the user supplies. Checking at the start spares a failure in the middle of a turn.
import type { Redis } from "ioredis";
import { SetupError } from "../common/errors.js";
import { key } from "./keys.js";
import { OLDEST_REDIS } from "./local/program.js";

/** Checks a server's `INFO`. Throws if besom cannot rely on the server, and otherwise returns warnings. */
export function checkServer(info: string): string[] {
  const field = (name: string) => new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1];
  const refuse = (why: string) => new SetupError(`The Redis at REDIS_URL ${why}`);
  const version = field("redis_version") ?? "";
  const policy = field("maxmemory_policy") ?? "noeviction";

  if (Number.parseInt(version, 10) < OLDEST_REDIS) {
    throw refuse(`is version ${version}, and besom needs ${OLDEST_REDIS} or later. Upgrade it, or unset REDIS_URL.`);
  }
  if ((field("redis_mode") ?? field("server_mode")) === "sentinel") {
    throw refuse("is a Sentinel. Write the address as redis+sentinel://host:26379/master-name.");
  }
  if (field("cluster_enabled") === "1") throw refuse("is a cluster. Use a single server, or Sentinel.");
  if (field("role") === "slave") throw refuse("is a read-only replica. Use the address of its master.");
  if (policy !== "noeviction") {
    throw refuse(
      `may evict keys (${policy}), which would lose conversations. Set "maxmemory-policy noeviction" there.`,
    );
  }
  if (field("aof_enabled") !== "0") return [];
  return [
    "The Redis at REDIS_URL has no append-only persistence, so a crash loses all that came after its last snapshot. " +
      'Set "appendonly yes" and "appendfsync always" there.',
  ];
}

export const ACL_RULES =
  "~besom:* &besom:* +@read +@write +@scripting +@transaction +@connection +@pubsub -@dangerous +info +time +bgrewriteaof";

const KEY = key("rights");

/** The commands that besom and BullMQ use, grouped by the sample arguments that the ACL check needs. */
const COMMANDS: [names: string, ...words: string[]][] = [
  ["multi exec ping time"],
  ["scan", "0"],
  ["eval evalsha", "", "0"],
  ["get mget del unlink exists incr type pttl persist pexpiretime llen lpop rpop scard smembers", KEY],
  ["hgetall hvals hlen xlen zcard zpopmin", KEY],
  ["set expire pexpire pexpireat hget hmget hdel hexists lpush rpush lpos lindex", KEY, "1"],
  ["sadd srem sismember zrem zscore xdel bzpopmin", KEY, "1"],
  ["hset hmset hsetnx hincrby lrange lrem ltrim xrange xtrim", KEY, "1", "1"],
  ["zadd zcount zrange zrangebyscore zrevrange", KEY, "1", "1"],
  ["rpoplpush", KEY, KEY],
  ["xadd", KEY, "*", "a", "1"],
];

/** ARGV: a JSON list of calls. Returns the name of each that is denied. One that the server does not know passes. */
const DENIED = `#!lua flags=no-writes
local denied = {}
for _, call in ipairs(cjson.decode(ARGV[1])) do
  local known, allowed = pcall(redis.acl_check_cmd, unpack(call))
  if known and not allowed then table.insert(denied, call[1]) end
end
return denied`;

export const deniedCommands = (redis: Redis, calls: string[][]): Promise<string[]> =>
  redis.eval(DENIED, 0, JSON.stringify(calls)) as Promise<string[]>;

export const permissionError = (what: string): SetupError =>
  new SetupError(
    `The Redis user in REDIS_URL may not use ${what}. Give it besom's rights:\nACL SETUSER <user> ${ACL_RULES}`,
  );

/** `channel` is a sample of this install's channel names. */
export async function checkPermissions(redis: Redis, channel: string): Promise<void> {
  const onData = COMMANDS.flatMap(([names, ...words]) => names.split(" ").map((name) => [name, ...words]));
  const onChannels = [
    ["publish", channel, ""],
    ["subscribe", channel],
    ["pubsub", "channels"],
  ];
  const denied = await deniedCommands(redis, [...onData, ...onChannels]);
  if (denied.length === 0) return;
  if (denied.includes("get") && denied.includes("set")) throw permissionError("besom's keys");
  if (denied.join() === "publish,subscribe") throw permissionError("besom's pub/sub channels");
  throw permissionError(denied.join(", ").toUpperCase());
}

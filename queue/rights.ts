// What a Redis ACL user must be allowed. A missing right would otherwise show only in the middle of some later work.
import type { Redis } from "ioredis";
import { SetupError } from "../common/errors.js";
import { key } from "./keys.js";

export const RIGHTS =
  "~besom:* &besom:* +@read +@write +@scripting +@transaction +@connection +@pubsub -@dangerous +info +time +bgrewriteaof";

const KEY = key("rights");

/** The commands that besom and BullMQ use, by the arguments with which to ask about them. */
const COMMANDS: [names: string, ...words: string[]][] = [
  ["multi exec ping time"],
  ["scan", "0"],
  ["eval evalsha", "", "0"],
  ["get mget del unlink exists incr type pttl persist pexpiretime llen lpop rpop scard smembers", KEY],
  ["hgetall hvals hlen xlen zcard zpopmin", KEY],
  ["set expire pexpire pexpireat hget hmget hdel hexists lpush rpush lpos lindex", KEY, "1"],
  ["sadd srem sismember zrem zscore xdel bzpopmin", KEY, "1"],
  [
    "hset hmset hsetnx hincrby lrange lrem ltrim xrange xtrim zadd zcount zrange zrangebyscore zrevrange",
    KEY,
    "1",
    "1",
  ],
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

export const deniedCalls = (redis: Redis, calls: string[][]): Promise<string[]> =>
  redis.eval(DENIED, 0, JSON.stringify(calls)) as Promise<string[]>;

export const lacksRights = (what: string): SetupError =>
  new SetupError(
    `The Redis user in REDIS_URL may not use ${what}. Give it besom's rights:\nACL SETUSER <user> ${RIGHTS}`,
  );

/** `channel` stands for all of this install's channels. */
export async function checkRights(redis: Redis, channel: string): Promise<void> {
  const onData = COMMANDS.flatMap(([names, ...words]) => names.split(" ").map((name) => [name, ...words]));
  const onChannels = [
    ["publish", channel, ""],
    ["subscribe", channel],
    ["pubsub", "channels"],
  ];
  const denied = await deniedCalls(redis, [...onData, ...onChannels]);
  if (denied.length === 0) return;
  if (denied.includes("get") && denied.includes("set")) throw lacksRights("besom's keys");
  if (denied.join() === "publish,subscribe") throw lacksRights("besom's pub/sub channels");
  throw lacksRights(denied.join(", ").toUpperCase());
}

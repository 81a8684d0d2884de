// Any process can store an alert in Redis. Each platform's leader sends it to that platform's owners.
import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { z } from "zod";
import { parseStored } from "../../common/json.js";
import type { Bus } from "../../queue/bus.js";
import { key, type Write } from "../../queue/keys.js";
import type { Alerts } from "../port/host.js";

const alertSchema = z.object({ id: z.string(), topic: z.string(), text: z.string() });
export type Alert = z.infer<typeof alertSchema>;

const RAISED = key("alerts");
const toldKey = (topic: string): string => key("alerts", "told", topic);
const copiesKey = ({ id }: Alert, owner: string): string => key("alerts", "copies", id, owner);

// These scripts run even when Redis is full, since that is one of the things to report.
/** KEYS: raised, told. ARGV: topic, alert. Returns 1 if the topic is new. */
const RAISE = `#!lua flags=allow-oom
if redis.call('HSETNX', KEYS[1], ARGV[1], ARGV[2]) == 0 then return 0 end
redis.call('DEL', KEYS[2])
return 1`;
/** KEYS: told. ARGV: the alert's id and the owner. */
const MARK_TOLD = `#!lua flags=allow-oom
return redis.call('SADD', KEYS[1], ARGV[1])`;
/** KEYS: copies. ARGV: count, lifetime. */
const SAVE_COPIES = `#!lua flags=allow-oom
return redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])`;
const COPIES_SECONDS = 7 * 24 * 3600;

export const undeliveredTopic = (chatId: string): string => `undelivered-${chatId}`;

export const alertRemoval = (topic: string): Write[] => [
  ["HDEL", RAISED, topic],
  ["UNLINK", toldKey(topic)],
];

/** The raised alerts, and who has had each. */
export class AlertStore {
  constructor(private readonly bus: Bus) {}

  /** Wakes the leaders when an alert is raised. The signal holds the alert only if Redis could not store it. */
  get channel() {
    return this.bus.signals.channel<{ unstored?: Alert }>("alerts");
  }

  async raised(): Promise<Alert[]> {
    return (await this.bus.redis.hvals(RAISED)).map((text) => parseStored(alertSchema, text, RAISED));
  }

  /** Whether the owner still needs this alert. False if its topic has been cleared or raised anew since it was read. */
  async isPending({ id, topic }: Alert, owner: string): Promise<boolean> {
    const { redis } = this.bus;
    const isTold = redis.sismember(toldKey(topic), `${id} ${owner}`);
    const [told, raised] = await Promise.all([isTold, redis.hget(RAISED, topic)]);
    return !told && raised !== null && parseStored(alertSchema, raised, RAISED).id === id;
  }

  /** How many sends of the alert may have reached the owner. */
  async copies(alert: Alert, owner: string): Promise<number> {
    return Number(await this.bus.redis.get(copiesKey(alert, owner)));
  }

  async saveCopies(alert: Alert, owner: string, count: number): Promise<void> {
    await this.bus.redis.eval(SAVE_COPIES, 1, copiesKey(alert, owner), count, COPIES_SECONDS);
  }

  async markTold({ id, topic }: Alert, owner: string): Promise<void> {
    await this.bus.redis.eval(MARK_TOLD, 1, toldKey(topic), `${id} ${owner}`);
  }
}

export function createAlerts(bus: Bus, log: Logger): Alerts {
  const { redis } = bus;
  const { channel } = new AlertStore(bus);

  async function raise(topic: string, text: string): Promise<void> {
    try {
      const alert: Alert = { id: randomUUID(), topic, text };
      if (!(await redis.eval(RAISE, 2, RAISED, toldKey(topic), topic, JSON.stringify(alert)))) return;
      log.info({ topic }, "alert raised");
      channel.send({});
    } catch (err) {
      log.warn({ err, topic }, "alert not stored");
      channel.send({ unstored: { id: topic, topic, text } });
    }
  }

  async function clear(topic: string): Promise<void> {
    try {
      if (await redis.hexists(RAISED, topic)) await redis.hdel(RAISED, topic);
    } catch (err) {
      log.debug({ err, topic }, "alert not cleared");
    }
  }

  // While Redis is down its commands queue up, and the caller should not wait for them.
  const unlessAway = async (work: Promise<void>) => (redis.status === "ready" ? work : undefined);
  return { raise: (topic, text) => unlessAway(raise(topic, text)), clear: (topic) => unlessAway(clear(topic)) };
}

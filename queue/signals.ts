import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { key } from "./keys.js";

/** A lossy broadcast between processes. Nothing may depend on a signal's arrival. */
export type Channel<Message> = {
  send(message: Message): void;
  /** Like `send`, but waits for Redis, and resolves to the number of processes that listen. */
  publish(message: Message): Promise<number>;
  /** Resolves, once signals are coming in, to a function that stops them. */
  listen(listener: (message: Message) => void): Promise<() => void>;
};

/** Redis publishes across database numbers, so the name keeps the installs on one server apart. */
export function channelName(redis: Redis, name: string): string {
  const { db } = redis.options;
  return db ? key(`db${db}`, "signal", name) : key("signal", name);
}

export async function hasListener(redis: Redis, name: string): Promise<boolean> {
  const [, count] = await redis.pubsub("NUMSUB", channelName(redis, name));
  return Number(count) > 0;
}

/** All of a process's channels, on one subscribing connection. */
export class Signals {
  readonly #listeners = new Map<string, Set<(text: string) => void>>();
  #subscriber: Redis | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly log: Logger,
  ) {}

  channel<Message>(name: string): Channel<Message> {
    const channel = channelName(this.redis, name);
    const publish = (message: Message) => this.redis.publish(channel, JSON.stringify(message));
    return {
      publish,
      send: (message) => {
        if (this.redis.status !== "ready") return;
        publish(message).catch((err) => this.log.debug({ err }, "signal lost"));
      },
      listen: async (listener) => {
        const hear = (text: string) => listener(JSON.parse(text));
        const listeners = this.#listeners.get(channel) ?? new Set();
        this.#listeners.set(channel, listeners.add(hear));
        await this.#connect().subscribe(channel);
        return () => listeners.delete(hear);
      },
    };
  }

  close(): void {
    this.#subscriber?.disconnect();
  }

  #connect(): Redis {
    this.#subscriber ??= this.redis
      .duplicate({ lazyConnect: false })
      .on("error", (err) => this.log.debug({ err }, "signal connection error"))
      .on("message", (channel: string, text: string) => {
        for (const hear of this.#listeners.get(channel) ?? []) hear(text);
      });
    return this.#subscriber;
  }
}

/** Carries the id of a chat whose inbox may have a new item. */
export const arrivalChannel = (signals: Signals): Channel<string> => signals.channel("arrival");

/** Every worker, and the process that leads each platform, listens for signals, on whatever machine it runs. */
export const isServed = async (redis: Redis): Promise<boolean> =>
  (await redis.pubsub("CHANNELS", channelName(redis, "*"))).length > 0;

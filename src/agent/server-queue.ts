// Calls to one local server take turns, across workers. A reply goes first, and a background call gives way to it.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { sum } from "../../common/compute.js";
import { pause } from "../../common/wait.js";
import { key } from "../../queue/keys.js";
import type { Channel, Signals } from "../../queue/signals.js";

/** The ticket of a worker that has died lapses after this long. */
const LEASE_MS = 6000;
/** Tickets are renewed this often, which also makes up for a lost signal. */
const RENEW_MS = 1500;
/** A turn's next step usually follows its last at once, and would only interrupt the background call again. */
const QUIET_MS = 500;

/** KEYS: the server's tickets. ARGV: id, ticket or "", lease. Adds or renews the ticket, and returns all that hold. */
const RENEW = `#!lua flags=allow-oom
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local tickets, last, own = {}, 0, nil
for _, json in ipairs(redis.call('HVALS', KEYS[1])) do
  local ticket = cjson.decode(json)
  if ticket.id == ARGV[1] then own = ticket
  elseif math.abs(ticket.endsAt - now) > tonumber(ARGV[3]) or ticket.endsAt <= now then redis.call('HDEL', KEYS[1], ticket.id)
  else table.insert(tickets, json); last = math.max(last, ticket.place) end
end
if ARGV[2] == '' then return tickets end
if not own then own = cjson.decode(ARGV[2]); own.place = last + 1 end
own.endsAt = now + ARGV[3]
redis.call('HSET', KEYS[1], ARGV[1], cjson.encode(own))
redis.call('PEXPIRE', KEYS[1], ARGV[3])
table.insert(tickets, cjson.encode(own))
return tickets`;

export type Ticket = { id: string; place: number; isBackground: boolean; tokens: number };

/** `sharedTokens` is what the calls that run at one time may hold together. */
export function mayRun(own: Ticket, all: readonly Ticket[], sharedTokens = Number.POSITIVE_INFINITY): boolean {
  const earlier = all.filter(({ place }) => place < own.place);
  if (own.isBackground) return earlier.length === 0 && all.every(({ isBackground }) => isBackground);
  if (earlier.some(({ isBackground }) => isBackground)) return false;
  return earlier.length === 0 || sum(earlier, ({ tokens }) => tokens) + own.tokens <= sharedTokens;
}

export type Need = Pick<Ticket, "isBackground" | "tokens"> & { server: string; sharedTokens?: number | undefined };

export type Admission = {
  /** Aborted when a background call must give way. */
  preempted: AbortSignal;
  leave(): void;
};

export class ServerQueue {
  readonly #channel: Channel<string>;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #listening: Promise<unknown> | undefined;

  constructor(
    private readonly redis: Redis,
    signals: Signals,
    private readonly log: Logger,
  ) {
    this.#channel = signals.channel("local-server");
  }

  /** Waits until the call may run. A background call that cannot run now gets nothing: ask again after `quiet`. */
  async enter(need: Need, signal: AbortSignal): Promise<Admission | undefined> {
    const { server, isBackground, tokens, sharedTokens } = need;
    this.#listening ??= this.#channel.listen((changed) => this.#changes.emit(changed)).catch(() => {});
    await this.#listening;
    if (isBackground && (await this.#tickets(server)).length > 0) return undefined;

    const own = { id: randomUUID(), isBackground, tokens };
    const left = new AbortController();
    const preempted = new AbortController();
    const leave = () => {
      left.abort();
      this.redis
        .hdel(key("local-server", server), own.id)
        .catch((err) => this.log.debug({ err }, "ticket not removed"));
      this.#channel.send(server);
    };
    const check = async () => {
      const all = await this.#tickets(server, own);
      return mayRun(all.at(-1) as Ticket, all, sharedTokens);
    };
    const keep = async () => {
      while (!left.signal.aborted) {
        const changed = this.#change(server, left.signal);
        if (!(await check()) && isBackground) preempted.abort();
        await changed;
      }
    };

    try {
      for (let isFirst = true; ; isFirst = false) {
        signal.throwIfAborted();
        const changed = this.#change(server, AbortSignal.any([signal, left.signal]));
        if (await check()) break;
        if (isBackground) return void leave();
        if (isFirst) this.#channel.send(server);
        await changed;
      }
    } catch (error) {
      leave();
      throw error;
    }
    keep().catch((err) => this.log.debug({ err }, "ticket not renewed"));
    return { preempted: preempted.signal, leave };
  }

  /** Resolves when it is worth asking again for a background call. */
  async quiet(server: string, signal: AbortSignal): Promise<void> {
    if ((await this.#tickets(server)).length > 0) await this.#change(server, signal);
    await pause(QUIET_MS, signal);
    signal.throwIfAborted();
  }

  /** Resolves when the server's tickets may have changed. */
  async #change(server: string, signal: AbortSignal): Promise<void> {
    const over = new AbortController();
    const either = AbortSignal.any([signal, over.signal]);
    await Promise.race([once(this.#changes, server, { signal: either }).catch(() => {}), pause(RENEW_MS, either)]);
    over.abort();
  }

  /** The own ticket, if one is given, comes last. */
  async #tickets(server: string, own?: Omit<Ticket, "place">): Promise<Ticket[]> {
    const words = [own?.id ?? "", own ? JSON.stringify(own) : "", LEASE_MS];
    const tickets = (await this.redis.eval(RENEW, 1, key("local-server", server), ...words)) as string[];
    return tickets.map((json) => JSON.parse(json));
  }
}

// A ticket is a call's place in the queue of a local server. They lie in Redis, so all workers share one queue.
import type { Redis } from "ioredis";
import { key } from "../../queue/keys.js";

/** The ticket of a worker that has died lapses after this long. */
const LEASE_MS = 6000;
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

export class TicketStore {
  constructor(private readonly redis: Redis) {}

  /** The server's tickets. If `own` is given, it is added or renewed, and comes last. */
  async list(server: string, own?: Omit<Ticket, "place">): Promise<Ticket[]> {
    const words = [own?.id ?? "", own ? JSON.stringify(own) : "", LEASE_MS];
    const tickets = (await this.redis.eval(RENEW, 1, key("local-server", server), ...words)) as string[];
    return tickets.map((json) => JSON.parse(json));
  }

  async remove(server: string, id: string): Promise<void> {
    await this.redis.hdel(key("local-server", server), id);
  }
}

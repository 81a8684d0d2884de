// What a provider bills for besom's requests in one chat.
import { MINUTE_MS } from "../../common/dates.js";
import { LIFETIME_MS } from "../../src/context/economy/cache-stats.js";
import { type CacheTtl, isLongTtl, type ModelRequest } from "../../src/context/request.js";
import { blockTokens } from "../../src/context/tokens.js";
import { RESULT_OVERHEAD } from "../../src/context/view.js";
import type { ModelReply } from "../../src/model/port.js";
import { type CacheRule, SimulatedCache } from "./cache.js";
import { type Block, type ClearingRule, SimulatedClearing } from "./clearing.js";
import { Dice } from "./workloads.js";

const MARKER_LOOKBACK_BLOCKS = 20;
/** OpenRouter sends a chat to the same upstream provider until it has been quiet this long. */
const STICKY_MS = 10 * MINUTE_MS;

export type ServerRules = {
  /** "markers": entries are written where the request says. "end": one is written where the prompt ends. */
  entries: "markers" | "end";
  /** The lifetime of what a request writes. */
  lifetimeMs(asked: CacheTtl): number;
  rule: CacheRule;
  writesAreFree?: boolean;
  clearing?: ClearingRule;
  /** The providers between which a gateway balances its load. Each has its own cache. */
  upstreams?: number;
};

export const AS_MARKED: ServerRules = { entries: "markers", lifetimeMs: (ttl) => LIFETIME_MS[ttl], rule: "extends" };

export class SimulatedServer {
  private readonly caches: SimulatedCache[];
  private readonly clearing: SimulatedClearing | undefined;
  private readonly dice = new Dice(0);
  private upstream = 0;
  private lastAt = 0;
  private last: Block[] = [];

  constructor(
    private readonly rules: ServerRules,
    private readonly fixedTokens: number,
  ) {
    const lookback = rules.entries === "markers" ? MARKER_LOOKBACK_BLOCKS : Number.POSITIVE_INFINITY;
    this.caches = Array.from({ length: rules.upstreams ?? 1 }, () => new SimulatedCache(rules.rule, lookback));
    this.clearing = rules.clearing && new SimulatedClearing(rules.clearing);
  }

  answer(request: ModelRequest, output: number, now: number): Pick<ModelReply, "usage" | "cleared"> {
    const { entries, lifetimeMs, writesAreFree } = this.rules;
    const { blocks, marks } = this.read(request);
    const cleared = request.clearing && this.clearing?.apply(blocks, request.clearing);
    const changed = this.last.findIndex(({ id }, index) => index < blocks.length && id !== blocks[index]?.id);
    if (changed >= 0) for (const cache of this.caches) cache.edit(changed);
    if (changed >= 0 || blocks.length > this.last.length) this.last = blocks;
    if (now - this.lastAt >= STICKY_MS) this.upstream = Math.floor(this.dice.roll() * this.caches.length);
    this.lastAt = now;

    let tokens = 0;
    const ends = blocks.map((block) => {
      tokens += block.tokens;
      return tokens;
    });
    const ttl = request.cache?.ttl ?? "5m";
    const cache = this.caches[this.upstream] as SimulatedCache;
    const { read, written } = cache.charge(ends, entries === "end" ? [ends.length - 1] : marks, lifetimeMs(ttl), now);
    const billed = writesAreFree ? 0 : written;
    const [cacheWrite5m, cacheWrite1h] = isLongTtl(ttl) ? [0, billed] : [billed, 0];
    return { usage: { input: tokens - read - billed, cacheRead: read, cacheWrite5m, cacheWrite1h, output }, cleared };
  }

  private read({ system, messages, cache }: ModelRequest) {
    const blocks: Block[] = [{ id: system, tokens: this.fixedTokens, isResult: false }];
    const starts: number[] = [];
    for (const { content } of messages) {
      starts.push(blocks.length);
      for (const block of content) {
        if (block.type !== "result") blocks.push({ id: block, tokens: blockTokens(block), isResult: false });
        else {
          const tokens = block.parts.reduce((all, part) => all + blockTokens(part), RESULT_OVERHEAD);
          blocks.push({ id: block.parts, tokens, isResult: true });
        }
      }
    }
    return { blocks, marks: [0, ...(cache?.marks ?? []).map(({ message, block }) => (starts[message] ?? 0) + block)] };
  }
}

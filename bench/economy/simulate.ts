// Plays a conversation against the real policy, on a virtual clock, and adds up the bill.
import { DEFAULT_KEEP_RECENT_TOKENS } from "../../src/config/agent.js";
import type { CostInputs } from "../../src/context/economy/cache-stats.js";
import { NEW_CACHE_STATS, observe } from "../../src/context/economy/cache-stats.js";
import { shouldApply, shouldPrepare } from "../../src/context/economy/compaction.js";
import { chooseTtl } from "../../src/context/economy/lifetime.js";
import { renewalAt, shouldRenew } from "../../src/context/economy/renewal.js";
import { type CacheTtl, type Prices, promptSize, type Usage } from "../../src/context/request.js";
import { dollars } from "../../src/model/prices.js";
import { type CacheRule, SimulatedCache } from "./cache.js";
import { type ClearingRule, SimulatedClearing } from "./clearing.js";
import type { Turn } from "./workloads.js";

const SIZES = {
  fixed: 1500,
  /** What the model writes in a flush and in a summary, and what besom adds to the summary. */
  flush: 60,
  summary: 1300,
  carried: 200,
  instruction: 350,
  userFrame: 25,
  resultFrame: 15,
  limit: 160_000,
};

export type Setup = {
  prices: (promptTokens: number) => Prices;
  rule: CacheRule;
  /** Unset, the server clears no tool results. */
  clearing?: ClearingRule;
  /** A fixed lifetime, in place of the economy's choice. */
  ttl?: CacheTtl;
  /** Whether the economy compacts early. The limit compaction always happens. */
  compacts: boolean;
  heartbeatMs: number;
  /** The host sleeps between messages, so no renewal is ever sent. */
  sleeps?: boolean;
  sizes?: Partial<typeof SIZES>;
};

export type Bill = { dollars: number; compactions: number; summaries: number; renewals: number };

type Block = { tokens: number; startsTail: boolean };

class Chat {
  readonly bill: Bill = { dollars: 0, compactions: 0, summaries: 0, renewals: 0 };
  private readonly sizes: typeof SIZES;
  private readonly cache: SimulatedCache;
  private clearing: SimulatedClearing;
  private cacheStats = NEW_CACHE_STATS;
  private now = 0;
  private blocks: Block[] = [];
  private ends: number[] = [];
  /** The last block of the cached prefix. */
  private marked = 0;
  /** The first block that the ready candidate keeps. */
  private candidate: number | undefined;

  constructor(private readonly setup: Setup) {
    this.sizes = { ...SIZES, ...setup.sizes };
    this.cache = new SimulatedCache(setup.rule);
    this.clearing = new SimulatedClearing(setup.clearing);
    this.append(this.sizes.fixed, false);
  }

  play({ pauseMs, user, steps, reply }: Turn): void {
    this.idleUntil(this.now + pauseMs);
    this.append(user + this.sizes.userFrame, true);
    if (shouldApply(this.cacheStats, this.inputs(false))) this.apply();
    for (const [index, step] of steps.entries()) {
      this.request(index > 0, step.call);
      this.append(step.result + this.sizes.resultFrame, false);
      this.now += step.takesMs;
    }
    this.request(steps.length > 0, reply);
    if (this.setup.compacts && shouldPrepare(this.cacheStats, this.inputs(false))) this.prepare();
  }

  private idleUntil(end: number): void {
    while (!this.setup.sleeps) {
      const at = renewalAt(this.cacheStats, this.inputs(false));
      if (at === undefined || at >= end) break;
      this.now = Math.max(this.now, at);
      if (!shouldRenew(this.cacheStats, this.inputs(false))) break;
      const usage = this.call(this.marked, this.cacheStats.ttl, 0);
      this.cacheStats = observe(this.cacheStats, { kind: "renewal", at: this.now, usage });
      this.bill.renewals++;
    }
    this.now = end;
  }

  private request(inToolLoop: boolean, output: number): void {
    if (this.promptTokens > this.sizes.limit) {
      this.prepare();
      this.apply();
    }
    const ttl = this.setup.ttl ?? chooseTtl(this.cacheStats, this.inputs(inToolLoop));
    const usage = this.call(this.blocks.length - 1, ttl, output);
    this.cacheStats = observe(this.cacheStats, {
      kind: "request",
      at: this.now,
      opensTurn: !inToolLoop,
      usage,
      ttl,
    });
    this.append(output, true);
  }

  private prepare(): void {
    for (const purpose of ["flush", "summary"] as const) {
      const usage = this.call(this.blocks.length - 1, this.cacheStats.ttl, this.sizes[purpose], this.sizes.instruction);
      this.cacheStats = observe(this.cacheStats, { kind: "upkeep", at: this.now, usage, purpose });
    }
    this.candidate = this.cut();
    this.bill.summaries++;
  }

  private apply(): void {
    const kept = this.blocks.slice(this.candidate);
    this.blocks = [];
    this.ends = [];
    this.append(this.sizes.fixed, false);
    this.append(this.sizes.summary + this.sizes.carried, false);
    for (const { tokens, startsTail } of kept) this.append(tokens, startsTail);
    this.candidate = undefined;
    this.marked = 0;
    this.cache.edit();
    this.clearing = new SimulatedClearing(this.setup.clearing);
    this.cacheStats = observe(this.cacheStats, { kind: "edit" });
    this.bill.compactions++;
  }

  /** Sends the blocks up to `last`, and `uncached` tokens after them. */
  private call(last: number, ttl: CacheTtl, output: number, uncached = 0): Usage {
    const ends = this.ends.slice(0, last + 1);
    // Past the fixed prompt and the summary, only a tool's result cannot start a tail.
    const results = () => ends.flatMap((_, block) => (block > 1 && !this.blocks[block]?.startsTail ? block : []));
    const changed = this.clearing.advance(ends, results);
    if (changed !== undefined) this.cache.edit(changed);
    const prompt = this.cache.charge(this.clearing.shorten(ends), [0, this.marked, last], ttl, this.now);
    const usage = { ...prompt, input: prompt.input + uncached, output };
    this.bill.dollars += dollars(this.setup.prices(promptSize(usage)), usage);
    this.marked = last;
    return usage;
  }

  private inputs(inToolLoop: boolean): CostInputs {
    return {
      now: this.now,
      prices: this.setup.prices(this.promptTokens),
      cache: this.setup.rule === "automatic" ? "automatic" : "marked",
      promptTokens: this.promptTokens,
      floorTokens: Math.min(this.promptTokens, this.sizeAfter(this.cut())),
      candidateTokens: this.candidate === undefined ? undefined : this.sizeAfter(this.candidate),
      flushes: true,
      inToolLoop,
      heartbeatMs: this.setup.heartbeatMs,
    };
  }

  /** The newest block from which the tail is long enough, and which is no tool result. */
  private cut(): number {
    const keeps = ({ startsTail }: Block, block: number): boolean =>
      startsTail && this.tokensFrom(block) >= DEFAULT_KEEP_RECENT_TOKENS;
    return Math.max(1, this.blocks.findLastIndex(keeps));
  }

  private sizeAfter(cut: number): number {
    return this.sizes.fixed + this.sizes.summary + this.sizes.carried + this.tokensFrom(cut);
  }

  private tokensFrom(block: number): number {
    return this.tokens - (this.ends[block - 1] ?? 0);
  }

  private get tokens(): number {
    return this.ends.at(-1) ?? 0;
  }

  private get promptTokens(): number {
    return this.tokens - this.clearing.tokens;
  }

  private append(tokens: number, startsTail: boolean): void {
    this.ends.push(this.tokens + tokens);
    this.blocks.push({ tokens, startsTail });
  }
}

export function simulate(turns: Turn[], setup: Setup): Bill {
  const chat = new Chat(setup);
  for (const turn of turns) chat.play(turn);
  return chat.bill;
}

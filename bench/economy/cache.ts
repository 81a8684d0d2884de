// A provider's prompt cache for one chat, whose prompt is a list of blocks. Block 0 is the fixed prompt.
import { LIFETIME_MS } from "../../src/context/economy/cache-stats.js";
import type { CacheTtl, Usage } from "../../src/context/request.js";

const LOOKBACK_BLOCKS = 20;

/**
 * What a 1-hour marker does on top of a 5-minute entry. "extends" follows the documented billing: only the new tokens
 * are written, and the whole prefix stays. In case a provider differs, "rewrites" bills it all again and "lapses"
 * keeps it for 5 minutes only. "automatic" has no markers to choose and no charge for writing.
 */
export const CACHE_RULES = ["extends", "rewrites", "lapses", "automatic"] as const;
export type CacheRule = (typeof CACHE_RULES)[number];

type Entry = { ttl: CacheTtl; expiresAt: number };

export class SimulatedCache {
  private readonly entries = new Map<number, Entry>();

  constructor(private readonly rule: CacheRule) {}

  /** This block and all after it have changed. By default that is all but the fixed prompt. */
  edit(from = 1): void {
    for (const block of this.entries.keys()) if (block >= from) this.entries.delete(block);
  }

  /** `ends` holds the tokens up to each block's end, and `marks` the marked blocks, in order. */
  charge(ends: number[], marks: number[], ttl: CacheTtl, now: number): Omit<Usage, "output"> {
    let read = 0;
    let lasts = this.rule === "automatic" ? "5m" : ttl;
    for (const mark of marks) {
      for (let block = mark; block >= 0 && block > mark - LOOKBACK_BLOCKS; block--) {
        const entry = this.entries.get(block);
        if (!entry || entry.expiresAt <= now) continue;
        const raised = entry.ttl === "5m" && ttl === "1h";
        if (raised && this.rule === "rewrites") continue;
        if (raised && this.rule === "lapses" && block > 0) lasts = "5m";
        entry.expiresAt = now + LIFETIME_MS[entry.ttl];
        read = Math.max(read, ends[block] ?? 0);
        break;
      }
    }
    let cached = read;
    for (const mark of marks) {
      const end = ends[mark] ?? 0;
      if (end <= cached) continue;
      cached = end;
      this.entries.set(mark, { ttl: lasts, expiresAt: now + LIFETIME_MS[lasts] });
    }
    const written = this.rule === "automatic" ? 0 : cached - read;
    return {
      input: (ends.at(-1) ?? 0) - read - written,
      cacheRead: read,
      cacheWrite5m: ttl === "5m" ? written : 0,
      cacheWrite1h: ttl === "1h" ? written : 0,
    };
  }
}

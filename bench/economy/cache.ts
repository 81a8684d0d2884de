// A provider's prompt cache for one chat, whose prompt is a list of blocks. Block 0 is the fixed prompt.

/**
 * What a request for the long lifetime does on top of a short-lived entry. "extends" follows Anthropic's documented
 * billing: only the new tokens are written, and the whole prefix stays. In case a provider differs, "rewrites" bills it
 * all again and "lapses" keeps it for the short lifetime only.
 */
export const CACHE_RULES = ["extends", "rewrites", "lapses"] as const;
export type CacheRule = (typeof CACHE_RULES)[number];

type Entry = { lastsMs: number; expiresAt: number };

export class SimulatedCache {
  private readonly entries = new Map<number, Entry>();

  /** `lookback` is how many blocks before each mark are searched for an entry. */
  constructor(
    private readonly rule: CacheRule,
    private readonly lookback: number,
  ) {}

  /** This block and all after it have changed. */
  edit(from: number): void {
    for (const block of this.entries.keys()) if (block >= from) this.entries.delete(block);
  }

  /** `ends` holds the tokens up to each block's end, and `marks` the marked blocks, in order. */
  charge(ends: number[], marks: number[], askedMs: number, now: number): { read: number; written: number } {
    let read = 0;
    let lastsMs = askedMs;
    for (const mark of marks) {
      for (let block = mark; block >= 0 && block > mark - this.lookback; block--) {
        const entry = this.entries.get(block);
        if (!entry || entry.expiresAt <= now) continue;
        const raised = entry.lastsMs < askedMs;
        if (raised && this.rule === "rewrites") continue;
        if (raised && this.rule === "lapses" && block > 0) lastsMs = entry.lastsMs;
        entry.expiresAt = now + entry.lastsMs;
        read = Math.max(read, ends[block] ?? 0);
        break;
      }
    }
    let cached = read;
    for (const mark of marks) {
      const end = ends[mark] ?? 0;
      if (end <= cached) continue;
      cached = end;
      this.entries.set(mark, { lastsMs, expiresAt: now + lastsMs });
    }
    return { read, written: cached - read };
  }
}

// One chat whose every turn reads `reads` times 50,000 characters. Pruning keeps its context so small that it does not compact.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ChatStore } from "../../src/chat/store/store.js";
import { filler, toolResults, toolUse } from "../../test/support/script.js";
import type { Scenario } from "./product.js";

const TURNS = 640;
const REPORTS = 8;

export const pruned = (reads: number, contextTokens: number): Scenario => ({
  // With this TTL every turn finds the cache expired, as after a long pause.
  defaults: { contextTokens, contextPruning: { mode: "cache-ttl", ttl: "1ms" }, economy: { enabled: false } },
  async run(product) {
    const { bus, home } = product.base;
    const store = new ChatStore(bus.redis, home);
    await product.ask(1, "hello");
    const rows = [];
    let [requestKb, busyMs] = [0, product.busyMs()];
    for (let turn = 1; turn <= TURNS; turn++) {
      writeFileSync(join(home.mainWorkspace, "page.txt"), filler(49_000, turn).replaceAll(". ", ".\n"));
      product.reply = (request) => {
        requestKb = request.raw.length >> 10;
        return toolResults(request).length < turn * reads
          ? { content: Array.from({ length: reads }, () => toolUse("read", { path: "page.txt" })) }
          : { content: [{ type: "text", text: "Done." }] };
      };
      await product.ask(1, "Read it.");
      if (turn % (TURNS / REPORTS)) continue;
      const cpuMsPerTurn = Math.round((product.busyMs() - busyMs) / (TURNS / REPORTS));
      busyMs = product.busyMs();
      const { besomMb, redisDataMb } = await product.memory();
      rows.push({ turn, cpuMsPerTurn, requestKb, redisDataMb, besomMb });
    }
    console.table(rows);
    return { compactions: (await store.survey()).states[0]?.session.compactions };
  },
});

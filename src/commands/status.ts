import { MINUTE_MS } from "../../common/dates.js";
import { counted, formatCount, percent } from "../../common/format.js";
import type { ChatState } from "../chat/state.js";
import { cacheExpiresAt } from "../context/economy/cache-stats.js";
import { prunedCounts } from "../context/prune.js";
import { contextTokens } from "../context/size.js";
import { clearedByServer, type View } from "../context/view.js";
import { viewOrBlank } from "../requests/prefix.js";
import { chatEffort, type ModelProfile, profileOf } from "../requests/profile.js";
import { formatCost, hitShareOf } from "../usage/format.js";
import type { Totals } from "../usage/totals.js";
import type { ControlCommand } from "./command.js";
import { bar, cutWarning, seesEverything } from "./format.js";

function prunedLine(view: View, { pruning }: ModelProfile): string {
  const { trimmed, cleared } = prunedCounts(view);
  const byServer = clearedByServer(view);
  const parts = [
    trimmed && `${counted(trimmed, "tool result")} trimmed`,
    cleared && `${counted(cleared, "tool result")} cleared`,
    byServer.toolUses &&
      `${counted(byServer.toolUses, "tool result")} cleared by the server (${formatCount(byServer.tokens)} tokens)`,
  ];
  return `✂️ Pruned: ${parts.filter(Boolean).join(", ") || (pruning.side === "off" ? "off" : "nothing")}`;
}

function cacheLine({ cacheStats }: ChatState, { model }: ModelProfile, session: Totals): string {
  if (model.traits.cache === "none") return "♨️ Cache: none on this model";
  if (model.traits.localServer) return "♨️ Cache: the local server's own";
  const minutes = Math.ceil((cacheExpiresAt(cacheStats) - Date.now()) / MINUTE_MS);
  const hits = session.calls ? `, ${hitShareOf(session)} hits this session` : "";
  return `♨️ Cache: ${minutes > 0 ? `warm for ${minutes} min` : "cold"}${hits}`;
}

function activityLine({ turn, compaction }: ChatState): string | undefined {
  const isCompacting = compaction?.phase.kind === "preparing";
  if (!turn) return isCompacting ? "⏳ Compacting in the background" : undefined;
  if (turn.phase.kind === "suspended")
    return `⏳ A message is waiting. ${turn.phase.suspension.reason} /stop ends the wait`;
  if (turn.phase.kind === "approval") return "⏳ Waiting for an approval";
  return `⏳ Working${isCompacting ? " and compacting" : ""}. /stop ends the turn`;
}

export const status: ControlCommand = {
  name: "status",
  description: "Model, context, compactions, cache and cost",
  lane: "control",
  needs: "member",
  async run(context) {
    const { command, state, entries, ledger, compactions } = context;
    const { chat, session, fallback, compactionFailures: failed } = state;
    const [profile, spent, today, overall, flush, serversDown, jobs] = await Promise.all([
      profileOf(context, state),
      ledger.session(chat.id, session.number),
      ledger.today(chat.id),
      seesEverything(command) ? ledger.today() : undefined,
      compactions.lastFlush(chat.id),
      context.toolbox.mcp.problems(),
      context.jobs.list(chat.id),
    ]);
    const whyWordsOnly = context.memory.whyWordsOnly();
    const view = await viewOrBlank(context, profile, state, entries);
    const tokens = contextTokens(view);
    const { window } = profile.limits;
    const effort = chatEffort(context, state);
    const traits = [effort && `thinking: ${effort}`, !profile.model.traits.tools && "no tools"].filter(Boolean);
    const elsewhere = overall && overall.calls > today.calls ? ` (${formatCost(overall)} in all chats)` : "";
    return [
      `🧠 Model: ${profile.model.ref}${traits.length ? ` (${traits.join(", ")})` : ""}`,
      `📚 Context: ${formatCount(tokens)} / ${formatCount(window)} tokens ${bar(tokens / window)} ${percent(tokens / window)}`,
      `🧹 Compactions: ${session.compactions}`,
      prunedLine(view, profile),
      cacheLine(state, profile, spent),
      `💰 Cost: ${formatCost(spent)} this session, ${formatCost(today)} today${elsewhere}`,
      activityLine(state),
      jobs.length > 0 && `⚙️ Jobs: ${jobs.length} running. /jobs shows them`,
      ...(state.jobQuestions ?? []).map(({ job }) => `⏳ Job ${job} is waiting for an approval`),
      whyWordsOnly && `🔎 Search: by words only. ${whyWordsOnly}`,
      ...serversDown.map(
        ({ server, reason }) => `🔌 MCP: ${server} is down.${seesEverything(command) ? ` ${reason}` : ""}`,
      ),
      cutWarning(view),
      fallback && `⚠️ Degraded: the last answer came from the fallback, ${fallback}`,
      flush?.failure && `⚠️ Degraded: the last memory flush failed. ${flush.failure}`,
      failed && `⚠️ Degraded: the last compaction failed. ${failed.reason}`,
    ]
      .filter(Boolean)
      .join("\n");
  },
};

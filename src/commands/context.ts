import { formatCount, percent } from "../../common/format.js";
import { startsAt } from "../context/cut.js";
import { breakdown, contextTokens } from "../context/size.js";
import { viewOrBlank } from "../requests/prefix.js";
import { profileOf } from "../requests/profile.js";
import type { ControlCommand } from "./command.js";
import { bar, cutWarning } from "./format.js";

export const contextCommand: ControlCommand = {
  name: "context",
  description: "Show what fills the window",
  lane: "control",
  needs: "member",
  async run(context) {
    const { state, entries } = context;
    const profile = await profileOf(context, state);
    const { limits, settings } = profile;
    const view = await viewOrBlank(context, profile, state, entries);
    const tokens = contextTokens(view);
    const { enabled } = settings.compaction;
    const { uncompacted } = state.session;
    const dueAt = !enabled ? limits.fits : uncompacted ? limits.limit : startsAt(view, limits, Date.now());
    const maySave = enabled && !uncompacted && settings.economy.enabled && profile.model.prices(tokens);
    return [
      `📚 Context: ${formatCount(tokens)} / ${formatCount(limits.window)} tokens (${percent(tokens / limits.window)})`,
      ...Object.entries(breakdown(view)).map(([name, size]) => `${bar(size / tokens)} ${name}: ${formatCount(size)}`),
      tokens >= dueAt
        ? "🧹 The next compaction is due."
        : `🧹 Next compaction in ${formatCount(dueAt - tokens)} tokens${maySave ? ", or sooner if that saves money" : ""}.`,
      cutWarning(view),
    ]
      .filter(Boolean)
      .join("\n");
  },
};

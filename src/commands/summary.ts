import { withoutTags } from "../context/frames.js";
import { identifierLine } from "../context/identifiers.js";
import { textOf } from "../context/messages.js";
import { shownSummary } from "../context/summary.js";
import { buildView } from "../context/view.js";
import type { ControlCommand } from "./command.js";

export const summary: ControlCommand = {
  name: "summary",
  description: "Show the stored summary",
  lane: "control",
  needs: "member",
  async run({ entries }) {
    const item = buildView(entries).summary;
    if (!item) return "There is no summary yet: this session has not been compacted.";
    const { identifiers, request } = item.entry;
    const shown = textOf(item.parts);
    // What has been forgotten since is no longer shown to the model, nor here.
    const lines = [
      ...shownSummary(item).split("\n"),
      ...(identifiers.length ? ["", "## Identifiers", ...identifiers.map(identifierLine)] : []),
      ...(request ? ["", "## Open request", ...withoutTags(request).split("\n")] : []),
    ];
    return lines
      .filter((line) => item.altered !== "forgotten" || line.startsWith("## ") || shown.includes(line))
      .join("\n");
  },
};

// For a run in a context of its own, whose transcript is not the chat's: a heartbeat, or a delegated task.

import { isRecord } from "../../common/json.js";
import type { Entry, EntryBody } from "../context/entries.js";
import { RECALL_TOOL } from "../context/entries.js";
import type { View } from "../context/view.js";
import { buildView } from "../context/view.js";
import type { Tool, ToolOutcome } from "../tools/core/port.js";
import { says } from "../tools/core/port.js";
import type { Transcript } from "./run.js";

export class OwnTranscript implements Transcript {
  #view: View | undefined;

  constructor(readonly entries: Entry[] = []) {}

  get view(): View {
    this.#view ??= buildView(this.entries);
    return this.#view;
  }

  append(body: EntryBody): void {
    this.entries.push({ ...body, seq: this.entries.length + 1, at: Date.now() });
    this.#view = undefined;
  }
}

export type OwnResult = Pick<ToolOutcome, "source" | "untrusted"> & { text: string };

/** Lets `recall` read the run's own results by ref too. */
export function withOwnResults(
  tool: Tool | undefined,
  find: (ref: string) => Promise<OwnResult | undefined> | OwnResult | undefined,
): Tool | undefined {
  if (tool?.definition.name !== RECALL_TOOL) return tool;
  const prepare: Tool["prepare"] = async (input, context) => {
    const { ref, offset } = isRecord(input) ? input : {};
    const found = await find(String(ref));
    if (!found) return tool.prepare(input, context);
    const { text, source, untrusted } = found;
    return { progress: "", run: async () => says(text.slice(Number(offset) || 0), { source, untrusted }) };
  };
  return { ...tool, prepare };
}

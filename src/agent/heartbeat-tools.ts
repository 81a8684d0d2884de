// The tools of one heartbeat. Nobody is there to approve anything, so it only looks.
import { randomUUID } from "node:crypto";
import type { Taint } from "../context/entries.js";
import { type Exposure, isWebTool, type OutsideText, strongest } from "../context/provenance.js";
import { textOf } from "../context/view.js";
import type { ToolCall, ToolDefinition, ToolResult } from "../model/port.js";
import type { ToolContext, ToolOutcome } from "../tools/port.js";
import type { Runtime } from "../worker/runtime.js";
import { followedFiles, givenBy } from "./addresses.js";
import { Allowances } from "./allowances.js";
import type { HeartbeatResults } from "./heartbeat-results.js";
import { OutsideFiles } from "./outside-files.js";
import { failure, prepareCall } from "./tool-call.js";

const TOOLS = ["read", "recall", "web_fetch", "web_search"];
const NOT_GIVEN =
  "Not fetched: after outside text, only an address that was given word for word is opened. If the check needs it, " +
  "tell the user to put the address in HEARTBEAT.md, or to send /allowed add <site>.";

export class HeartbeatTools {
  readonly #earlier: OutsideText[];
  readonly #read: OutsideText[] = [];
  readonly #pages: string[] = [];

  /** `earlier` is what the last heartbeat said, if it had read outside text. */
  constructor(
    private readonly runtime: Runtime,
    private readonly check: Pick<ToolContext, "chat" | "asker" | "signal">,
    private readonly results: HeartbeatResults,
    earlier: string | null | undefined,
  ) {
    this.#earlier = earlier ? [{ text: earlier, taint: true }] : [];
  }

  get taint(): Taint | undefined {
    return this.#exposure()?.taint;
  }

  get hasRead(): boolean {
    return this.#read.length > 0;
  }

  async definitions(): Promise<ToolDefinition[]> {
    const all = await this.runtime.toolbox.list();
    return all.map(({ definition }) => definition).filter(({ name }) => TOOLS.includes(name));
  }

  /** One step's calls, which were all made before the model saw any of their results. */
  run(calls: ToolCall[]): Promise<ToolResult[]> {
    const exposure = this.#exposure();
    return Promise.all(
      calls.map(async (call): Promise<ToolResult> => {
        const outcome = this.results.recalled(call) ?? (await this.#outcomeOf(call, exposure));
        const { parts, isError = false, taints } = outcome;
        const whole = textOf(parts);
        if (taints) this.#read.push({ text: whole, taint: taints });
        if (isWebTool(call.name) && !isError) this.#pages.push(whole);
        return { type: "result", callId: call.id, parts: this.results.shown(call, outcome), isError };
      }),
    );
  }

  #exposure(): Exposure | undefined {
    const provenance = { own: [], outside: [...this.#earlier, ...this.#read] };
    const taint = strongest(provenance.outside);
    return taint && { ...provenance, taint, turn: provenance };
  }

  async #outcomeOf(call: ToolCall, exposure: Exposure | undefined): Promise<ToolOutcome> {
    if (!TOOLS.includes(call.name)) return failure("Not available here.");
    const { home, bus, toolbox } = this.runtime;
    const { chat } = this.check;
    const workspace = home.workspace(chat);
    const ready = await prepareCall(toolbox, call, {
      ...this.check,
      callId: randomUUID(),
      address: chat.address,
      workspace,
      mediaFolder: home.media(chat.id),
      tainted: this.hasRead,
      exposure,
      areGiven: givenBy(
        () => this.#pages,
        () => followedFiles(workspace),
      ),
    });
    if (await new Allowances(bus.redis, chat.id, workspace).stillToAsk(ready.approval)) return failure(NOT_GIVEN);
    return new OutsideFiles(bus.redis, workspace).withTaint(await ready.run());
  }
}

// The tools of one heartbeat. Nobody is there to approve anything, so it only looks.
import { randomUUID } from "node:crypto";
import type { UntrustedLevel } from "../../queue/messages.js";
import type { ToolCall, ToolDefinition, ToolResult } from "../context/messages.js";
import { textOf } from "../context/messages.js";
import { isWebTool, strongest, type UntrustedInView, type UntrustedText } from "../context/provenance.js";
import type { ToolContext, ToolOutcome } from "../tools/core/port.js";
import type { Runtime } from "../worker/runtime.js";
import { followedFiles, givenBy } from "./addresses.js";
import { Allowances } from "./allowances.js";
import type { HeartbeatResults } from "./heartbeat-results.js";
import { failure, prepareCall } from "./tool-call.js";
import { UntrustedFiles } from "./untrusted-files.js";

const TOOLS = ["read", "recall", "web_fetch", "web_search"];
const NOT_GIVEN =
  "Not fetched: after outside text, only an address that was given word for word is opened. If the check needs it, " +
  "tell the user to put the address in HEARTBEAT.md, or to send /allowed add <site>.";

export class HeartbeatTools {
  readonly #earlier: UntrustedText[];
  readonly #read: UntrustedText[] = [];
  readonly #pages: string[] = [];

  /** `earlier` is what the last heartbeat said, if it had read outside text. */
  constructor(
    private readonly runtime: Runtime,
    private readonly check: Pick<ToolContext, "chat" | "asker" | "signal">,
    private readonly results: HeartbeatResults,
    earlier: string | null | undefined,
  ) {
    this.#earlier = earlier ? [{ text: earlier, level: true }] : [];
  }

  get level(): UntrustedLevel | undefined {
    return this.#untrustedInView()?.level;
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
    const untrustedInView = this.#untrustedInView();
    return Promise.all(
      calls.map(async (call): Promise<ToolResult> => {
        const outcome = this.results.recalled(call) ?? (await this.#outcomeOf(call, untrustedInView));
        const { parts, isError = false, untrusted } = outcome;
        const whole = textOf(parts);
        if (untrusted) this.#read.push({ text: whole, level: untrusted });
        if (isWebTool(call.name) && !isError) this.#pages.push(whole);
        return { type: "result", callId: call.id, parts: this.results.shown(call, outcome), isError };
      }),
    );
  }

  #untrustedInView(): UntrustedInView | undefined {
    const provenance = { own: [], untrusted: [...this.#earlier, ...this.#read] };
    const level = strongest(provenance.untrusted);
    return level && { ...provenance, level, turn: provenance };
  }

  async #outcomeOf(call: ToolCall, untrustedInView: UntrustedInView | undefined): Promise<ToolOutcome> {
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
      readUntrusted: this.hasRead,
      untrustedInView,
      areGiven: givenBy(
        () => this.#pages,
        () => followedFiles(workspace),
      ),
    });
    if (await new Allowances(bus.redis, chat.id, workspace).stillToAsk(ready.approval)) return failure(NOT_GIVEN);
    return new UntrustedFiles(bus.redis, workspace).withTrustOfFiles(await ready.run());
  }
}

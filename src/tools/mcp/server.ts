import type { Tool as McpTool } from "@modelcontextprotocol/sdk/types.js";
import type { Logger } from "pino";
import { z } from "zod";
import { clip, head, visible } from "../../../common/text.js";
import { within } from "../../../common/wait.js";
import type { McpServerSettings } from "../../config/tools.js";
import type { ToolDefinition } from "../../context/messages.js";
import { redact } from "../../log/secrets.js";
import type { ChildProxy } from "../../network/children.js";
import type { Approval, Tool } from "../core/port.js";
import { asUntrusted, reasonOf } from "../core/untrusted.js";
import { Connection } from "./connection.js";
import { toDefinition } from "./definition.js";
import { toOutcome } from "./result.js";

const MAX_TOOLS = 100;
/** Counted from besom's start, so a slow server delays only the first replies. */
const START_WAIT_MS = 3000;

const toolInput = z.record(z.string(), z.unknown());

/** One server's tools. They stay listed while it is disconnected, so that its restart does not change the prompt. */
export class McpServer {
  #tools: Tool[] = [];
  readonly #connection: Connection;
  readonly #started: Promise<unknown>;

  constructor(
    private readonly name: string,
    private readonly settings: McpServerSettings,
    proxy: ChildProxy,
    private readonly log: Logger,
  ) {
    this.#connection = new Connection(settings, proxy, {
      onTools: (tools) => this.#setTools(tools),
      onFailure: (error) =>
        log.warn({ server: name, reason: clip(this.#reason(error), 200) }, "MCP server unavailable"),
    });
    this.#started = within(START_WAIT_MS, this.#connection.connect()).catch(() => {});
  }

  async tools(): Promise<Tool[]> {
    await this.#started;
    return this.#tools;
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #reason(error: unknown): string {
    return withoutSecrets(reasonOf(error), this.settings);
  }

  #setTools(listed: McpTool[]): void {
    const wanted = listed.filter(({ name }) => this.settings.tools?.includes(name) ?? true);
    const tools = new Map<string, Tool>();
    const leftOut: Record<string, string> = {};
    for (const tool of wanted.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const conversion = toDefinition(this.name, tool);
      if (conversion.kind === "unusable") leftOut[tool.name] = conversion.reason;
      else if (tools.size === MAX_TOOLS) leftOut[tool.name] = `a server may offer ${MAX_TOOLS} tools`;
      else tools.set(conversion.definition.name, this.#toTool(tool, conversion.definition));
    }
    for (const name of this.settings.tools ?? []) {
      if (!wanted.some((tool) => tool.name === name)) leftOut[name] = "the server has no such tool";
    }
    if (Object.keys(leftOut).length > 0) this.log.warn({ server: this.name, leftOut }, "MCP tools left out");
    this.#tools = [...tools.values()];
  }

  #toTool({ name, annotations }: McpTool, definition: ToolDefinition): Tool {
    const isReadOnly = annotations?.readOnlyHint === true;
    return {
      definition,
      needs: this.settings.role,
      repeatable: isReadOnly,
      prepare: async (input, context) => {
        const { signal, untrustedInView } = context;
        const given = toolInput.parse(input);
        const call = () =>
          this.#connection.call(name, given, signal).catch((error) => {
            throw new Error(`The MCP server ${this.name} failed: ${this.#reason(error)}`);
          });
        return {
          progress: `Using ${definition.name}`,
          approval: untrustedInView && !isReadOnly ? askAbout(definition.name, given) : undefined,
          run: () => asUntrusted(`MCP server ${this.name}`, signal, async () => toOutcome(await call(), context)),
        };
      },
    };
  }
}

const MAX_SHOWN_CHARACTERS = 6000;

function askAbout(tool: string, input: Record<string, unknown>): Approval {
  const whole = visible(JSON.stringify(input, undefined, 1));
  const shown = head(whole, MAX_SHOWN_CHARACTERS);
  const cut = shown === whole ? "" : ` Only ${shown.length} of its input's ${whole.length} characters are shown.`;
  return {
    question: `Use ${tool}? It may change or send something, and I have read outside text.${cut}\n\n${shown}`,
    standing: `MCP tool: ${tool}`,
  };
}

const SHORTEST_SECRET = 8;

/** An error may quote the URL or a header, and is passed on to the log and the model. */
function withoutSecrets(text: string, { url = "", env, headers }: McpServerSettings): string {
  const values = [url, ...Object.values(env), ...Object.values(headers)];
  const pieces = [...values, ...values.flatMap((value) => value.split(/[\s/?&=:@]/))];
  return redact(
    text,
    pieces.filter((secret) => secret.length >= SHORTEST_SECRET),
  );
}

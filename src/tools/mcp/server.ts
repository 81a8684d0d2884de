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
const MAX_SHOWN_CHARACTERS = 6000;
const SHORTEST_SECRET = 8;

const toolInput = z.record(z.string(), z.unknown());

/** One server's tools. They stay listed while it is disconnected, so that its restart does not change the prompt. */
export function startMcpServer(server: string, settings: McpServerSettings, proxy: ChildProxy, log: Logger) {
  let offered: Tool[] = [];
  const connection = new Connection(settings, proxy, {
    onTools,
    onFailure: (error) =>
      log.warn({ server, reason: clip(safeReason(error, settings), 200) }, "MCP server unavailable"),
  });
  const started = within(START_WAIT_MS, connection.connect()).catch(() => {});

  function onTools(listed: McpTool[]): void {
    const wanted = listed.filter(({ name }) => settings.tools?.includes(name) ?? true);
    const tools = new Map<string, Tool>();
    const leftOut: Record<string, string> = {};
    for (const tool of wanted.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const conversion = toDefinition(server, tool);
      if (conversion.kind === "unusable") leftOut[tool.name] = conversion.reason;
      else if (tools.size === MAX_TOOLS) leftOut[tool.name] = `a server may offer ${MAX_TOOLS} tools`;
      else tools.set(conversion.definition.name, toTool(tool, conversion.definition));
    }
    for (const name of settings.tools ?? []) {
      if (!wanted.some((tool) => tool.name === name)) leftOut[name] = "the server has no such tool";
    }
    if (Object.keys(leftOut).length > 0) log.warn({ server, leftOut }, "MCP tools left out");
    offered = [...tools.values()];
  }

  function toTool({ name, annotations }: McpTool, definition: ToolDefinition): Tool {
    const isReadOnly = annotations?.readOnlyHint === true;
    return {
      definition,
      needs: settings.role,
      repeatable: isReadOnly,
      async prepare(input, context) {
        const { signal, untrustedInView } = context;
        const given = toolInput.parse(input);
        const call = () =>
          connection.call(name, given, signal).catch((error) => {
            throw new Error(`The MCP server ${server} failed: ${safeReason(error, settings)}`);
          });
        return {
          progress: `Using ${definition.name}`,
          approval: untrustedInView && !isReadOnly ? askAbout(definition.name, given) : undefined,
          run: () => asUntrusted(`MCP server ${server}`, signal, async () => toOutcome(await call(), context)),
        };
      },
    };
  }

  return { tools: () => started.then(() => offered), close: () => connection.close() };
}

function askAbout(tool: string, input: Record<string, unknown>): Approval {
  const whole = visible(JSON.stringify(input, undefined, 1));
  const shown = head(whole, MAX_SHOWN_CHARACTERS);
  const cut = shown === whole ? "" : ` Only ${shown.length} of its input's ${whole.length} characters are shown.`;
  return {
    question: `Use ${tool}? It may change or send something, and I have read outside text.${cut}\n\n${shown}`,
    standing: `MCP tool: ${tool}`,
  };
}

/** An error may quote the URL or a header, and is passed on to the log and the model. */
function safeReason(error: unknown, { url = "", env, headers }: McpServerSettings): string {
  const values = [url, ...Object.values(env), ...Object.values(headers)];
  const pieces = [...values, ...values.flatMap((value) => value.split(/[\s/?&=:@]/))];
  const secrets = pieces.filter((piece) => piece.length >= SHORTEST_SECRET);
  return redact(reasonOf(error), secrets);
}

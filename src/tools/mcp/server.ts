import type { Tool as McpTool } from "@modelcontextprotocol/sdk/types.js";
import type { Logger } from "pino";
import { z } from "zod";
import { clip, head, matchesAny, oneLine, visible } from "../../../common/text.js";
import { within } from "../../../common/wait.js";
import type { Home } from "../../config/home.js";
import type { McpServerSettings } from "../../config/mcp.js";
import type { ToolDefinition } from "../../context/messages.js";
import { redact } from "../../log/secrets.js";
import type { ChildProxy } from "../../network/children.js";
import type { Approval, Tool } from "../core/port.js";
import { asUntrusted, reasonOf } from "../core/untrusted.js";
import { Bearer } from "./bearer.js";
import { Connection } from "./connection.js";
import { prefixFor, toDefinition } from "./definition.js";
import { toOutcome } from "./result.js";
import { SignIns } from "./sign-ins.js";

const MAX_TOOLS = 1000;
/** Counted from the server's start, so a slow server delays only the first replies. */
const START_WAIT_MS = 3000;
const PROBE_MS = 500;
const MAX_SHOWN_CHARACTERS = 6000;
const SHORTEST_SECRET = 8;

const toolInput = z.record(z.string(), z.unknown());

type Options = { home: Home; proxy: ChildProxy; log: Logger; onFirstTools?(): void; onOutput?(text: string): void };

/** One server's tools. They stay listed while it is disconnected, so that its restart does not change the prompt. */
export class McpServer {
  /** What its tools' names start with. */
  readonly prefix: string;
  /** Resolves when the first attempt to connect has ended, either way. */
  readonly attempted: Promise<void>;
  isStarting = true;
  /** Why each tool that is not offered is not, by its name. */
  leftOut: Record<string, string> = {};
  #offered: Tool[] | undefined;
  #failure: string | undefined;
  readonly #connection: Connection;
  readonly #bearer: Bearer | undefined;
  readonly #awaited: Promise<void>;
  readonly #calls = new Set<Promise<unknown>>();

  constructor(
    readonly name: string,
    private readonly settings: McpServerSettings,
    private readonly options: Options,
  ) {
    const { home, proxy, onOutput } = options;
    this.prefix = prefixFor(name);
    this.#bearer = settings.url ? new Bearer(name, settings.url, new SignIns(home)) : undefined;
    this.#connection = new Connection(
      settings,
      { proxy, onOutput, fetch: this.#bearer?.fetch },
      { onTools: (tools) => this.#onTools(tools), onFailure: (error) => this.#onFailure(error) },
    );
    const ended = () => {
      this.isStarting = false;
    };
    this.attempted = this.#connection.connect().then(ended, ended);
    this.#awaited = within(START_WAIT_MS, this.attempted);
  }

  async tools(): Promise<Tool[]> {
    await this.#awaited;
    return this.#offered ?? [];
  }

  retry(options?: { atOnce: boolean }): void {
    this.#connection.retry(options?.atOnce);
  }

  /** Why it cannot be used now. It is asked, since a hosted server goes down without a word. */
  async problem(): Promise<string | undefined> {
    // A failed probe ends the connection, and would take a running call with it.
    if (this.#calls.size === 0) await within(PROBE_MS, this.#connection.probe());
    return this.#failure ?? (this.#offered ? undefined : "It has not answered yet.");
  }

  async callsEnded(): Promise<void> {
    while (this.#calls.size > 0) await Promise.allSettled(this.#calls);
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  /** An error may quote the URL, a header or a token, and is passed on to the log and the model. */
  withoutSecrets(text: string): string {
    const { url = "", env, headers } = this.settings;
    const values = [url, ...Object.values(env), ...Object.values(headers)];
    const pieces = [...values, ...values.flatMap((value) => value.split(/[\s/?&=:@]/))];
    // A host's name is no secret, and says what could not be reached.
    const host = url && new URL(url).hostname;
    const secrets = pieces.filter((piece) => piece.length >= SHORTEST_SECRET && piece !== host);
    return redact(text, [...secrets, ...(this.#bearer?.secrets ?? [])]);
  }

  #onFailure(error: unknown): void {
    const reason = clip(oneLine(this.withoutSecrets(reasonOf(error))), 200);
    if (reason !== this.#failure) this.options.log.warn({ server: this.name, reason }, "MCP server unavailable");
    this.#failure = reason;
  }

  #onTools(listed: McpTool[]): void {
    const { name: server, settings, options } = this;
    const { tools: chosen = ["*"], excludeTools } = settings;
    const wanted = listed.filter(({ name }) => matchesAny(chosen, name) && !matchesAny(excludeTools, name));
    const tools = new Map<string, Tool>();
    const leftOut: Record<string, string> = {};
    for (const tool of wanted.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const conversion = toDefinition(this.prefix, tool);
      if (conversion.kind === "unusable") leftOut[tool.name] = conversion.reason;
      else if (tools.size === MAX_TOOLS) leftOut[tool.name] = `a server may offer ${MAX_TOOLS} tools`;
      else tools.set(conversion.definition.name, this.#toTool(tool, conversion.definition));
    }
    for (const pattern of settings.tools ?? []) {
      if (!listed.some(({ name }) => matchesAny([pattern], name))) leftOut[pattern] = "the server has no such tool";
    }
    if (Object.keys(leftOut).length > 0) options.log.warn({ server, leftOut }, "MCP tools left out");
    if (this.#failure) options.log.info({ server }, "MCP server available");
    const isFirst = !this.#offered?.length && tools.size > 0;
    this.#offered = [...tools.values()];
    this.#failure = undefined;
    this.leftOut = leftOut;
    if (isFirst) options.onFirstTools?.();
  }

  async #call(tool: string, input: Record<string, unknown>, signal: AbortSignal) {
    const call = this.#connection.call(tool, input, signal);
    this.#calls.add(call);
    try {
      return await call;
    } catch (error) {
      throw new Error(`The MCP server ${this.name} failed: ${this.withoutSecrets(reasonOf(error))}`);
    } finally {
      this.#calls.delete(call);
    }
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
        const call = async () => toOutcome(await this.#call(name, given, signal), context);
        return {
          progress: `Using ${definition.name}`,
          approval: untrustedInView && !isReadOnly ? askAbout(definition.name, given) : undefined,
          run: () => asUntrusted(`MCP server ${this.name}`, signal, call),
        };
      },
    };
  }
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

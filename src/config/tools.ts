import { z } from "zod";
import { DAY_MS } from "../../common/dates.js";
import { byteSize, duration, section, toggle } from "./values.js";

const httpUrl = z.url({ protocol: /^https?$/ });
const timeLimit = duration.refine((ms) => ms > 0 && ms <= DAY_MS, "must be more than 0 and at most a day");

const mcpServer = z
  .strictObject({
    command: z.string().min(1).optional().describe("The program of a stdio server."),
    args: z.array(z.string()).default([]).describe("Its arguments."),
    cwd: z.string().optional().describe("The folder that it runs in."),
    env: z.record(z.string(), z.string()).default({}).describe("Its environment. A value may name a variable."),
    url: httpUrl.optional().describe("The address of a Streamable HTTP server."),
    headers: z.record(z.string(), z.string()).default({}).describe("Its headers. A value may name a variable."),
    role: z.enum(["owner", "guest", "member"]).default("owner").describe("The least role that may call its tools."),
    tools: z.array(z.string()).optional().describe("Offer only these of its tools."),
    timeout: timeLimit.prefault("60s").describe("How long one call may take."),
  })
  .refine(({ command, url }) => !command !== !url, "needs either `command` or `url`");

// A server's name may hold no double underscore, since that separates it from the tool's name.
const serverName = z
  .string()
  .max(24)
  .regex(/^[a-z][a-z\d]*([-_][a-z\d]+)*$/i, "must be letters and digits, joined by single - or _");

export const tools = section({
  files: section({
    maxWorkspaceBytes: byteSize
      .prefault("256mb")
      .describe("`write`, `edit` and guests' attachments grow no workspace past this size."),
  }),
  exec: section({
    enabled: toggle(true, "Offer `exec` to owners."),
    confine: toggle(
      true,
      "Confine commands to the workspace. Where bubblewrap does not work, none runs until this is false.",
    ),
    network: z
      .boolean()
      .optional()
      .describe(
        "Let a confined command use the host's network. By default it may, unless `REDIS_URL` has no password.",
      ),
    timeout: timeLimit.prefault("2m").describe("How long a command may run."),
  }),
  web: section({
    fetch: section({
      enabled: toggle(true, "Offer `web_fetch`."),
      timeout: timeLimit.prefault("20s").describe("How long a download may take."),
      allowPrivate: z
        .array(z.union([z.cidrv4(), z.cidrv6()], 'must be a range, such as "192.168.1.20/32"'))
        .default([])
        .describe("Private address ranges that `web_fetch` may reach all the same, for every user."),
      trustProxy: toggle(
        false,
        "Behind a proxy, let it resolve the names for `web_fetch`. It must then refuse private addresses itself.",
      ),
    }),
    search: section({
      enabled: toggle(true, "Offer web search: the provider's own, or else the one set here."),
      provider: z.enum(["searxng", "brave"]).optional().describe("The search service for models that have none."),
      url: httpUrl.optional().describe("The service's base address. SearXNG needs it."),
      apiKey: z.string().optional().describe("Brave's key. By default, `BRAVE_API_KEY`."),
    }),
  }),
  mcp: section({
    servers: z.record(serverName, mcpServer).default({}).describe("MCP servers, by name."),
  }),
});

export type ToolSettings = z.output<typeof tools>;
export type McpServerSettings = z.output<typeof mcpServer>;

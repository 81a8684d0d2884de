import { z } from "zod";
import { mcpServer } from "./mcp.js";
import { byteSize, httpUrl, nonBlank, section, timeLimit, toggle } from "./values.js";

const folders = z
  .array(nonBlank.regex(/^(\/|~\/|~$)/, 'must be a full path, such as "/srv/docs" or "~/projects"'))
  .default([]);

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
    timeout: timeLimit.prefault("12h").describe("How long a command may run, its time as a job included."),
    mounts: section({
      readOnly: folders.describe("Folders that a confined command may read."),
      writable: folders.describe("Folders that it may also change."),
    }),
    env: z
      .array(nonBlank.regex(/^[a-z_]\w*$/i, 'must be the name of a variable, such as "GH_TOKEN"'))
      .default([])
      .describe("Variables that commands get too, such as a skill's API key. Results and the log hide their values."),
    sharedWith: z
      .array(nonBlank)
      .default([])
      .describe("The ids of the chats that get `mounts` and `env`, besides those of the main workspace."),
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
    servers: z
      .record(nonBlank, mcpServer)
      .default({})
      .describe("MCP servers, by name. A README's `mcpServers` block works too."),
  }),
});

export type ToolSettings = z.output<typeof tools>;

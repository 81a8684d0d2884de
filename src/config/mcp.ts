import { z } from "zod";
import { httpUrl, nonBlank, section, timeLimit } from "./values.js";

/** READMEs write a port or a flag without quotes. */
const text = z.union([z.string(), z.number(), z.boolean()], "must be text in quotes").transform(String);

export const mcpServer = z
  .strictObject({
    command: z.string().min(1).optional().describe("The program of a stdio server."),
    args: z.array(text).default([]).describe("Its arguments."),
    cwd: z.string().optional().describe("The folder that it runs in."),
    env: z.record(z.string(), text).default({}).describe("Its environment."),
    url: z
      .union([httpUrl, z.string().regex(/\$\{/)], 'must be an address, such as "https://example.com/mcp"')
      .optional()
      .describe("The address of a hosted server."),
    type: z.enum(["stdio", "http", "sse"]).optional().describe("By default `http` is tried, and then `sse`."),
    headers: z.record(z.string(), text).default({}).describe("Its headers."),
    oauth: section({
      clientId: nonBlank.optional().describe("Your OAuth app, for a server that does not register one itself."),
      clientSecret: nonBlank.optional().describe("That app's secret."),
      callbackPort: z.number().int().min(1).max(65_535).optional().describe("The port in that app's redirect address."),
      scope: nonBlank.optional().describe("What to ask for. By default, what the server names."),
    }),
    role: z.enum(["owner", "guest", "member"]).default("owner").describe("The least role that may call its tools."),
    tools: z.array(z.string()).optional().describe("Offer only these of its tools. `*` matches anything."),
    excludeTools: z.array(z.string()).default([]).describe("Never offer these."),
    timeout: timeLimit.prefault("60s").describe("How long one call may take."),
    disabled: z.boolean().default(false).describe("Leave it off."),
  })
  .refine(({ command, url }) => !command !== !url, "needs either `command` or `url`");

export type McpServerSettings = z.output<typeof mcpServer>;

// A stdio MCP server with as many tools as its argument says.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "many", version: "1" });
for (let n = 0; n < Number(process.argv[2]); n++) {
  const description = `Reads a record of topic${n}. ${"It gives the fields, comments and history of that record. ".repeat(5)}`;
  const inputSchema = { id: z.string().describe("The record's id"), limit: z.number().optional() };
  server.registerTool(`tool${n}`, { description, inputSchema, annotations: { readOnlyHint: true } }, () => ({
    content: [{ type: "text", text: `Ran tool${n}` }],
  }));
}
await server.connect(new StdioServerTransport());

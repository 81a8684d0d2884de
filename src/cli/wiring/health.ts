import type { Health } from "../../ops/status.js";
import type { Reloader } from "./reload.js";
import type { Serving } from "./serve.js";

/** What this process tells `besom status`. */
export async function healthOf({ bots, models, mcp }: Serving, reloader: Reloader): Promise<Health> {
  const down = (await mcp?.problems()) ?? [];
  return {
    roles: [...(bots ? ["bots" as const] : []), ...(models ? ["worker" as const] : [])],
    models: models?.list().map(({ ref }) => ref) ?? [],
    problems: [
      ...(bots?.problems() ?? []),
      ...reloader.problems(),
      ...down.map(({ server, reason }) => `The MCP server ${server} is down. ${reason}`),
    ],
  };
}

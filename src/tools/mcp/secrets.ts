import type { Environment } from "../../config/schema.js";
import type { McpServerSettings } from "../../config/tools.js";
import { withVariables } from "../../config/variables.js";
import { redact } from "../../log/secrets.js";

const SHORTEST_SECRET = 8;

export function withItsVariables(name: string, settings: McpServerSettings, env: Environment): McpServerSettings {
  const fill = (values: Record<string, string>) => withVariables(values, env, `tools.mcp.servers.${name}`);
  return { ...settings, env: fill(settings.env), headers: fill(settings.headers) };
}

/** A failure may quote the address or a header, and goes on to the log and the model. */
export function withoutSecrets(text: string, { url = "", env, headers }: McpServerSettings): string {
  const values = [url, ...Object.values(env), ...Object.values(headers)];
  const pieces = [...values, ...values.flatMap((value) => value.split(/[\s/?&=:@]/))];
  return redact(
    text,
    pieces.filter((secret) => secret.length >= SHORTEST_SECRET),
  );
}

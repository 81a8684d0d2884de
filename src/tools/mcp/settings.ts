import { homedir } from "node:os";
import { SetupError } from "../../../common/errors.js";
import type { Home } from "../../config/home.js";
import type { McpServerSettings } from "../../config/mcp.js";
import { type Environment, type Settings, VARIABLE, withVariables } from "../../config/schema.js";
import { httpUrl } from "../../config/values.js";

/** Other clients' spellings of a variable: `${env:NAME}`, `${input:name}` and `${NAME:-default}`. */
const OTHER_SPELLING = /\$\{(?:(?:env|input):([\w-]+)|(\w+):-([^}]*))\}/g;

function resolve(written: McpServerSettings, env: Environment, path: string): McpServerSettings {
  const respelled = (value: string) =>
    value.replace(OTHER_SPELLING, (_, other: string | undefined, name: string, fallback: string) => {
      if (!other) return env[name] ? `\${${name}}` : fallback;
      return `\${${env[other] && !other.includes("-") ? other : other.toUpperCase().replaceAll("-", "_")}}`;
    });
  const filled = (value: string) => withVariables({ value: respelled(value) }, env, path).value;
  const eachFilled = (values: Record<string, string>) =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, filled(value)]));
  // A shell, or the server itself, may expand a variable in its arguments, so one that besom cannot fill stays.
  const argument = (value: string) =>
    respelled(value)
      .replace(VARIABLE, (whole, name: string) => (name in written.env ? whole : (env[name] ?? whole)))
      .replace(/^~(?=$|\/)/, () => env.userHome ?? "~");

  const { command, cwd, oauth } = written;
  const url = written.url && filled(written.url);
  if (url && !httpUrl.safeParse(url).success) throw new SetupError(`${path}.url is no http or https address.`);
  return {
    ...written,
    url,
    command: command && argument(command),
    args: written.args.map(argument),
    cwd: cwd && argument(cwd),
    env: eachFilled(written.env),
    headers: eachFilled(written.headers),
    oauth: {
      ...oauth,
      clientId: oauth.clientId && filled(oauth.clientId),
      clientSecret: oauth.clientSecret && filled(oauth.clientSecret),
    },
  };
}

type Source = { settings: Settings; env: Environment; home: Home };

/** A server's settings with its variables filled in. Throws a `SetupError` for one that is not set. */
export function serverSettings({ env, home }: Source, name: string, written: McpServerSettings): McpServerSettings {
  const folders = { userHome: env.HOME ?? homedir(), workspaceFolder: home.mainWorkspace };
  return resolve(written, { ...env, ...folders }, `tools.mcp.servers.${name}`);
}

/** The servers that are not disabled, in a stable order. */
export function enabledServers(source: Source): Map<string, McpServerSettings> {
  const servers = Object.entries(source.settings.tools.mcp.servers).filter(([, { disabled }]) => !disabled);
  servers.sort(([a], [b]) => (a < b ? -1 : 1));
  return new Map(servers.map(([name, written]) => [name, serverSettings(source, name, written)]));
}

// What a chat's commands can reach, and the words in which the user and the model are told.

import { delimiter, isAbsolute, resolve } from "node:path";
import type { Chat } from "../../../queue/messages.js";
import { parseRedisUrl } from "../../../queue/url.js";
import { expandHome } from "../../config/home.js";
import type { Environment } from "../../config/schema.js";
import type { ToolSettings } from "../../config/tools.js";

const INHERITED = ["HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR"];

export type Mount = { path: string; isWritable: boolean };

export type Access = {
  reach: "confined" | "offline" | "unconfined";
  mounts: Mount[];
  /** The owner's, from `tools.exec.env`. */
  variables: Record<string, string>;
};

/** Leaves out those that are not set. */
export const valuesOf = (names: readonly string[], env: Environment): Record<string, string> =>
  Object.fromEntries(names.flatMap((name) => (env[name] ? [[name, env[name]]] : [])));

export function baseEnvironment(env: Environment): Record<string, string> {
  // A relative entry would let a file in the workspace stand in for a program, bubblewrap included.
  const folders = (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return { ...valuesOf(INHERITED, env), PATH: folders.join(delimiter) || "/usr/bin:/bin", TERM: "dumb" };
}

/**
 * A command with network access could read every chat from a Redis that listens on TCP without a password. A Unix
 * socket is not visible inside the sandbox.
 */
function isOpenToNetwork(redisUrl: string | undefined): boolean {
  if (!redisUrl) return false;
  const { path, password } = parseRedisUrl(redisUrl);
  return !path && !password;
}

/** Outer folders come first, so that one inside another keeps its own mode. Listed as both, a folder is read-only. */
export function mountsOf({ mounts: { writable, readOnly } }: ToolSettings["exec"], env: Environment): Mount[] {
  const expand = (path: string) => resolve(expandHome(path, env));
  const modes = new Map([
    ...writable.map((path) => [expand(path), true] as const),
    ...readOnly.map((path) => [expand(path), false] as const),
  ]);
  return [...modes].map(([path, isWritable]) => ({ path, isWritable })).sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The owner's folders and variables are only for the main workspace's chats, and for those that the settings name. */
export function accessPolicy(
  settings: ToolSettings["exec"],
  env: Environment,
): (chat?: Pick<Chat, "id" | "home">) => Access {
  const { confine, network = !isOpenToNetwork(env.REDIS_URL), sharedWith } = settings;
  const reach = confine ? (network ? "confined" : "offline") : "unconfined";
  const mounts = confine ? mountsOf(settings, env) : [];
  const variables = valuesOf(settings.env, env);
  return (chat) =>
    chat && (chat.home || sharedWith.includes(chat.id))
      ? { reach, mounts, variables }
      : { reach, mounts: [], variables: {} };
}

/** `/srv/docs (read-only), $GH_TOKEN`. Empty if there are none. */
export const describeExtras = ({ mounts, variables }: Access): string =>
  [
    ...mounts.map(({ path, isWritable }) => `${path} (${isWritable ? "writable" : "read-only"})`),
    ...Object.keys(variables)
      .sort()
      .map((name) => `$${name}`),
  ].join(", ");

const FOR_USER = {
  confined: "It is confined to the workspace, but can use the network, this machine's own services included.",
  offline: "It is confined to the workspace, with no network.",
  unconfined: "It is NOT confined: it can reach all that besom can, its keys and other chats' files included.",
};

const SANDBOX = "Sandbox: system programs, no root; writes only to the workspace, a lasting $HOME and a fresh /tmp";
const FOR_MODEL = {
  confined: `${SANDBOX}; has network.`,
  offline: `${SANDBOX}; no network.`,
  unconfined: "No sandbox.",
};

export function describeAccess(access: Access, reader: "user" | "model"): string {
  const extras = describeExtras(access);
  return (reader === "user" ? FOR_USER : FOR_MODEL)[access.reach] + (extras && ` It also has ${extras}.`);
}

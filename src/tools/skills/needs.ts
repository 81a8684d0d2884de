// Whether a skill can run here. It runs through `exec`, so what counts is what a command would find.

import { access, constants, realpath, stat } from "node:fs/promises";
import { delimiter, resolve } from "node:path";
import type { Chat } from "../../../queue/messages.js";
import type { Environment } from "../../config/schema.js";
import type { ToolSettings } from "../../config/tools.js";
import { accessPolicy, baseEnvironment } from "../exec/access.js";
import { isVisibleWhenConfined } from "../exec/sandbox.js";
import type { FrontMatter } from "./front-matter.js";

/** The chat matters, since only some get the owner's folders and variables. */
export type SkillHost = { exec: ToolSettings["exec"]; env: Environment; chat: Pick<Chat, "id" | "home"> };

const SYSTEMS: Record<string, string> = { macos: "darwin", mac: "darwin", osx: "darwin", windows: "win32" };

async function realProgram(path: string): Promise<string | undefined> {
  await access(path, constants.X_OK);
  return (await stat(path)).isFile() ? realpath(path) : undefined;
}

/** Undefined if a command can run the program. */
async function whyNot(program: string, { exec, env, chat }: SkillHost): Promise<string | undefined> {
  if (!exec.enabled) return `${program}, but tools.exec is off`;
  const { mounts } = accessPolicy(exec, env)(chat);
  const isVisible = (path: string) => isVisibleWhenConfined(path, mounts);
  let isInstalled = false;
  for (const folder of baseEnvironment(env).PATH?.split(delimiter) ?? []) {
    const path = resolve(folder, program);
    const real = await realProgram(path).catch(() => undefined);
    if (real && (!exec.confine || [path, real].every(isVisible))) return undefined;
    isInstalled ||= real !== undefined;
  }
  return `${program}, which ${isInstalled ? "confined commands cannot see: install it under /usr, or mount its folder" : "is not on the PATH"}`;
}

/** Undefined if a command gets the variable. */
function whyUnset(name: string, { exec, env, chat }: SkillHost): string | undefined {
  if (accessPolicy(exec, env)(chat).variables[name] || baseEnvironment(env)[name]) return undefined;
  if (env[name] && exec.env.includes(name)) return `${name}, which this chat gets only through tools.exec.sharedWith`;
  return `${name}, ${env[name] ? "" : "set in .env and "}named in tools.exec.env`;
}

/** Why the skill is not listed, such as "needs gh, which is not on the PATH". Undefined if it is. */
export async function obstacleTo({ needs, isManual }: FrontMatter, host: SkillHost): Promise<string | undefined> {
  const { os, always, requires } = needs;
  if (isManual) return "sets disable-model-invocation";
  const systems = os.map((name) => SYSTEMS[name.toLowerCase()] ?? name.toLowerCase());
  if (systems.length > 0 && !systems.includes(process.platform)) return `is only for ${os.join(" and ")}`;
  if (always) return undefined;
  const check = (programs: string[]) => Promise.all(programs.map((program) => whyNot(program, host)));
  const [ofAll, ofAny] = await Promise.all([check(requires.bins), check(requires.anyBins)]);
  const missing = [
    ...ofAll,
    ofAny.every(Boolean) && ofAny.join(", or "),
    ...requires.env.map((name) => whyUnset(name, host)),
    ...requires.config.map((path) => `OpenClaw's setting ${path}`),
  ].filter(Boolean);
  return missing.length > 0 ? `needs ${missing.join("; and ")}` : undefined;
}

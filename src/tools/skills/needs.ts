// Whether a skill can run here. It runs through `exec`, so what counts is what a command would find.

import { access, constants, realpath, stat } from "node:fs/promises";
import { delimiter, resolve } from "node:path";
import type { Environment } from "../../config/schema.js";
import type { ToolSettings } from "../../config/tools.js";
import { baseEnvironment, mountsOf, valuesOf } from "../exec/access.js";
import { isVisibleWhenConfined } from "../exec/sandbox.js";
import type { FrontMatter } from "./front-matter.js";

export type SkillHost = { exec: ToolSettings["exec"]; env: Environment };

const SYSTEMS: Record<string, string> = { macos: "darwin", mac: "darwin", osx: "darwin", windows: "win32" };

async function realProgram(path: string): Promise<string | undefined> {
  await access(path, constants.X_OK);
  return (await stat(path)).isFile() ? realpath(path) : undefined;
}

/** Undefined if a command can run the program. */
async function whyNot(program: string, { exec, env }: SkillHost): Promise<string | undefined> {
  if (!exec.enabled) return `${program}, but tools.exec is off`;
  const isVisible = (path: string) => isVisibleWhenConfined(path, mountsOf(exec, env));
  let isInstalled = false;
  for (const folder of baseEnvironment(env).PATH?.split(delimiter) ?? []) {
    const path = resolve(folder, program);
    const real = await realProgram(path).catch(() => undefined);
    if (real && (!exec.confine || [path, real].every(isVisible))) return undefined;
    isInstalled ||= real !== undefined;
  }
  return `${program}, which ${isInstalled ? "confined commands cannot see: install it under /usr, or mount its folder" : "is not on the PATH"}`;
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
  const given = { ...valuesOf(host.exec.env, host.env), ...baseEnvironment(host.env) };
  const missing = [
    ...ofAll,
    ofAny.every(Boolean) && ofAny.join(", or "),
    ...requires.env.map(
      (name) => !given[name] && `${name}, ${host.env[name] ? "" : "set in .env and "}named in tools.exec.env`,
    ),
    ...requires.config.map((path) => `OpenClaw's setting ${path}`),
  ].filter(Boolean);
  return missing.length > 0 ? `needs ${missing.join("; and ")}` : undefined;
}

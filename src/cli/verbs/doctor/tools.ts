// The checks of MCP servers and skills.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../../../common/files.js";
import { counted } from "../../../../common/format.js";
import { tail, visible } from "../../../../common/text.js";
import { within } from "../../../../common/wait.js";
import type { McpServerSettings } from "../../../config/mcp.js";
import { createChildProxy } from "../../../network/children.js";
import { readProxies } from "../../../network/proxies.js";
import type { Config } from "../../../ops/settings/load.js";
import { serverSettings } from "../../../tools/mcp/settings.js";
import { readSkills } from "../../../tools/skills/list.js";
import { logFor } from "../../wiring/base.js";
import { type Check, type Finding, fault, note, ok, warning } from "./findings.js";

/** `npx` may have to download the server first. */
const CONNECT_MS = 30_000;
const OUTPUT_CHARACTERS = 20_000;
const OUTPUT_LINES = 8;

/** Connects to a hosted server, or starts a copy of a stdio server and ends it again. */
export async function probeServer(config: Config, name: string, settings: McpServerSettings): Promise<Finding[]> {
  const { McpServer } = await import("../../../tools/mcp/server.js");
  const proxy = createChildProxy(readProxies(config.env));
  let output = "";
  const onOutput = (text: string) => {
    output = tail(output + text, OUTPUT_CHARACTERS);
  };
  const server = new McpServer(name, settings, { home: config.home, proxy, log: logFor(config, "silent"), onOutput });
  try {
    await within(CONNECT_MS, server.attempted);
    const problem = await server.problem();
    if (problem) {
      const lines = server.withoutSecrets(output).split(/\r?\n/);
      const said = lines.filter((line) => line.trim() && !/^\s+at /.test(line)).slice(-OUTPUT_LINES);
      return [fault(visible([`${name} is down. ${problem}`, ...said.map((line) => `> ${line}`)].join("\n")))];
    }
    const { length } = await server.tools();
    return [
      (length > 0 ? ok : warning)(`${name} offers ${counted(length, "tool")}.`),
      ...Object.entries(server.leftOut).map(([tool, why]) => warning(visible(`${name}: ${tool} is left out: ${why}.`))),
    ];
  } finally {
    await server.close();
    await proxy.close();
  }
}

export async function* checkServers(config: Config): Check {
  const probes = Object.entries(config.settings.tools.mcp.servers).map(async ([name, written]) =>
    written.disabled
      ? [note(`${name} is disabled.`)]
      : probeServer(config, name, serverSettings(config, name, written)),
  );
  for (const probe of await Promise.allSettled(probes))
    yield* probe.status === "fulfilled" ? probe.value : [fault(probe.reason.message)];
}

export async function* checkSkills({ home, settings, env }: Config): Check {
  const others = (await namesIn(home.chats)).map((id) => ({ id, home: false }));
  for (const chat of [{ id: "", home: true }, ...others]) {
    const workspace = home.workspace(chat);
    const folder = join(workspace, "skills");
    if (!existsSync(folder)) continue;
    const { skills } = await readSkills(workspace, { exec: settings.tools.exec, env, chat });
    if (skills.length === 0) continue;
    const unlisted = skills.flatMap(({ folder: name, obstacle }) => (obstacle ? `${name} ${obstacle}.` : []));
    yield ok(`${skills.length - unlisted.length} of ${skills.length} in ${folder} can run here.`);
    if (unlisted.length > 0) yield warning(visible(["Not shown to the model:", ...unlisted].join("\n")));
  }
}

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { Home } from "../../src/config/home.js";
import { settingsSchema } from "../../src/ops/settings/schema.js";
import type { ToolContext, ToolOutcome } from "../../src/tools/core/port.js";
import { createToolbox } from "../../src/tools/toolbox.js";
import { History } from "../../src/workspace/history.js";
import { tempFolder } from "../support/folder.js";
import { recordingLog } from "../support/log.js";

export const textOf = ({ parts }: ToolOutcome) => parts.map((part) => (part.type === "text" ? part.text : "")).join("");

/** A toolbox and one chat in a new home, for the running test. */
export function openToolbox(tools: object = {}, env: Record<string, string> = {}, services: object = {}) {
  const home = tempFolder();
  const workspace = join(home, "workspace");
  mkdirSync(workspace);
  const log = recordingLog();
  const settings = settingsSchema.parse({ tools });
  const toolbox = createToolbox({
    settings,
    history: new History(settings.tools.files.maxWorkspaceBytes),
    env: { PATH: process.env.PATH, BESOM_HOME: home, ...env },
    home: new Home(home),
    log,
    // Only the tests that pass `services` call the tools that use them.
    memory: undefined,
    schedules: undefined,
    ...services,
  });
  onTestFinished(() => toolbox.close());
  const context: ToolContext = {
    callId: "call-1",
    chat: { id: "telegram-1", platform: "telegram", kind: "private", title: "Owner", home: true, address: {} },
    address: {},
    asker: { id: "telegram:1", name: "Owner", role: "owner" },
    workspace,
    mediaFolder: join(home, "chats/telegram-1/media"),
    mediaQuota: toolbox.mediaQuota,
    transcribe: toolbox.transcribe,
    maxPdfPages: 100,
    readUntrusted: false,
    areGiven: async () => false,
    signal: new AbortController().signal,
  };
  const prepare = async (name: string, input: object, more: Partial<ToolContext> = {}) => {
    const tool = await toolbox.find(name);
    if (!tool) throw new Error(`No tool ${name}`);
    return tool.prepare(input, { ...context, ...more });
  };
  const run = async (...call: Parameters<typeof prepare>) => (await prepare(...call)).run();
  return {
    home,
    workspace,
    toolbox,
    context,
    log,
    prepare,
    run,
    text: async (...call: Parameters<typeof prepare>) => textOf(await run(...call)),
    names: async () => (await toolbox.list()).map((tool) => tool.definition.name),
    get: (path: string) => readFileSync(join(workspace, path), "utf8"),
    put(path: string, content: string | Buffer) {
      mkdirSync(dirname(join(workspace, path)), { recursive: true });
      writeFileSync(join(workspace, path), content);
    },
  };
}

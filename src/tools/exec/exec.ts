import { existsSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import bytes from "bytes";
import { z } from "zod";
import { clip, oneLine, visible } from "../../../common/text.js";
import type { UntrustedLevel } from "../../../queue/messages.js";
import { parseRedisUrl } from "../../../queue/url.js";
import { plain } from "../../chat/store/batch.js";
import type { Environment } from "../../config/schema.js";
import type { ToolSettings } from "../../config/tools.js";
import type { ChildProxy } from "../../network/children.js";
import { resolveInside } from "../../workspace/paths.js";
import { watchFiles } from "../../workspace/walk.js";
import { type Approval, defineTool, says, type Tool, type ToolOutcome } from "../core/port.js";
import { type Ending, MAX_OUTPUT_BYTES, runProcess } from "./process.js";
import { bubblewrapWorks, confinedBy, HOW_TO_CONFINE } from "./sandbox.js";

/** With the rest of the question, it fits in one message on every platform. */
const MAX_SHOWN_CHARACTERS = 1700;
const INHERITED = ["HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR"];

const REACH = {
  confined: "It is confined to the workspace, but can use the network, this machine's own services included.",
  offline: "It is confined to the workspace, with no network.",
  unconfined: "It is NOT confined: it can reach all that besom can, its keys and other chats' files included.",
};
type Reach = keyof typeof REACH;

export function commandEnvironment(env: Environment, passed: readonly string[]): Record<string, string> {
  // A relative entry would let a file in the workspace stand in for a program, bubblewrap included.
  const folders = (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const inherited = [...INHERITED, ...passed].flatMap((name) => (env[name] ? [[name, env[name]]] : []));
  return { ...Object.fromEntries(inherited), PATH: folders.join(delimiter) || "/usr/bin:/bin", TERM: "dumb" };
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

function askAbout(command: string, reach: Reach): Approval {
  const shown = visible(command);
  if (shown.length > MAX_SHOWN_CHARACTERS) {
    throw new Error(`The command is too long to show for approval: the limit is ${MAX_SHOWN_CHARACTERS} characters.`);
  }
  const lines = command.split("\n").length;
  // The command comes last, so that none of it can pass for besom's own words.
  return {
    question: `Run this command${lines > 1 ? ` of ${lines} lines` : ""}? ${REACH[reach]}\n\n${shown}`,
    standing: `${reach}: ${command}`,
    command,
  };
}

function unavailable(): ToolOutcome {
  const told =
    "Not run: exec is off, since commands cannot be confined on this machine. The user has been told how to turn it on. Do without it.";
  const notice = plain(
    `⚠️ I did not run a command: bubblewrap is missing or does not work here, so it could not be confined. ${HOW_TO_CONFINE}`,
  );
  return says(told, { isError: true, send: [{ ...notice, silent: true }] });
}

/** The command's text can reveal that it reads the web or an attachment, but can never rule that out. */
function untrustedLevelOf(command: string, isOnline: boolean): UntrustedLevel | undefined {
  if (/\binbox\b/.test(command) || (isOnline && /:\/\/|\b(?:curl|wget)\b/.test(command))) return true;
  return isOnline ? "indirect" : undefined;
}

function describeEnding(ending: Ending, timeoutMs: number): string {
  if (ending.kind === "exit") return `Exit code ${ending.code}`;
  return {
    killed: "Killed by a signal",
    timeout: `Stopped at the time limit of ${timeoutMs / 1000} s`,
    overflow: `Stopped at the output limit of ${bytes(MAX_OUTPUT_BYTES)}. For more, redirect it to a file and read that`,
  }[ending.kind];
}

/** `closing` ends every command that is still running. */
export function execTool(
  settings: ToolSettings["exec"],
  environment: Environment,
  proxy: ChildProxy,
  closing: AbortSignal,
): Tool {
  const { confine, network = !isOpenToNetwork(environment.REDIS_URL), timeout: timeoutMs } = settings;
  const env = commandEnvironment(environment, settings.env);
  let probe: Promise<boolean> | undefined;

  return defineTool({
    name: "exec",
    description: `Run a shell command in the workspace, once an owner approves. No input; ${timeoutMs / 1000} s at most; background jobs end with it.`,
    input: z.object({ command: z.string() }),
    needs: "owner",
    repeatable: false,
    async prepare({ command }, context) {
      if (!command.trim() || command.includes("\0")) throw new Error("The command is empty, or holds a NUL character.");
      if (confine) probe ??= bubblewrapWorks(network, env);
      const confined = await probe;
      if (confine && !confined) return { progress: "", run: async () => unavailable() };
      return {
        progress: `Running ${clip(visible(oneLine(command)), 60)}`,
        approval: askAbout(command, confined ? (network ? "confined" : "offline") : "unconfined"),
        async run() {
          const workspace = await resolveInside(context.workspace, ".");
          const sandbox = confined ? await confinedBy({ workspace, home: environment.BESOM_HOME, network }) : [];
          const shell = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";
          const signal = AbortSignal.any([context.signal, closing]);
          const argv = [...sandbox, shell, "-c", "--", command];
          const isOnline = network || !confined;
          const variables = { ...env, ...(isOnline && (await proxy.variables())) };
          const changedFiles = isOnline || context.untrustedInView ? await watchFiles(workspace) : undefined;
          const { output, ending } = await runProcess(argv, { cwd: workspace, env: variables, timeoutMs, signal });
          const gap = output === "" || output.endsWith("\n") ? "" : "\n";
          const isError = ending.kind !== "exit" || ending.code !== 0;
          const untrusted = output === "" ? undefined : untrustedLevelOf(command, isOnline);
          const text = `${output}${gap}[${describeEnding(ending, timeoutMs)}]`;
          return says(text, { source: "command output", isError, untrusted, untrustedFiles: await changedFiles?.() });
        },
      };
    },
  });
}

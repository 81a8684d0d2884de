import { z } from "zod";
import { clip, oneLine, visible } from "../../../common/text.js";
import { pause, unlessAborted } from "../../../common/wait.js";
import type { UntrustedLevel } from "../../../queue/messages.js";
import { plain } from "../../chat/store/batch.js";
import type { Environment } from "../../config/schema.js";
import type { ToolSettings } from "../../config/tools.js";
import type { JobHolder } from "../../jobs/holder.js";
import type { Jobs } from "../../jobs/jobs.js";
import type { ChildProxy } from "../../network/children.js";
import { resolveInside } from "../../workspace/paths.js";
import { defineTool, says, type Tool, type ToolContext, type ToolOutcome } from "../core/port.js";
import { type Access, accessPolicy, baseEnvironment, describeAccess } from "./access.js";
import { askAbout } from "./approval.js";
import { type RunningCommand, startCommand } from "./command.js";
import { gitConfigIn, hasGitIdentity, homeOf } from "./home.js";
import { bubblewrapWorks, confinedBy, HOW_TO_CONFINE, resolveMounts } from "./sandbox.js";

const JOB_AFTER_MS = 30_000;
/** How long the processes that a command leaves behind may take to end, before they count as background work. */
const LINGER_MS = 1000;
const SOURCE = "command output";

const describe = (access: Access): string =>
  `Run a shell command in the workspace, once an owner approves. No input. A long or background one goes on as a job. ${describeAccess(access, "model")}`;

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

const withNotes = (output: string, notes: string[]): string =>
  output + (output === "" || output.endsWith("\n") ? "" : "\n") + notes.map((note) => `[${note}]`).join("\n");

/** "left" means that the command has exited, and processes that it started have not. */
type Wait = { kind: "ended" | "running" } | { kind: "left"; code: number | undefined };

async function waitInCall(
  running: RunningCommand,
  { whenChatNeeded }: ToolContext,
  signal: AbortSignal,
): Promise<Wait> {
  const over = new AbortController();
  const ended = running.gone.then((): Wait => ({ kind: "ended" }));
  const left = running.exited.then((code) => pause(LINGER_MS, over.signal).then((): Wait => ({ kind: "left", code })));
  const needed = whenChatNeeded ? [whenChatNeeded(over.signal), pause(JOB_AFTER_MS, over.signal)] : [];
  const stillRunning = Promise.race(needed).then((): Wait => ({ kind: "running" }));
  return unlessAborted(Promise.race([ended, left, stillRunning]), signal).finally(() => over.abort());
}

type ExecOptions = {
  settings: ToolSettings["exec"];
  environment: Environment;
  secrets: readonly string[];
  proxy: ChildProxy;
  jobs: Jobs;
  jobHolder: JobHolder;
  /** Ends every command that is still in its call. */
  closing: AbortSignal;
};

export function execTool({ settings, environment, secrets, proxy, jobs, jobHolder, closing }: ExecOptions): Tool {
  const accessOf = accessPolicy(settings, environment);
  const base = baseEnvironment(environment);
  const { reach } = accessOf();
  const isOnline = reach !== "offline";
  let probe: Promise<boolean> | undefined;
  let gitProbe: Promise<boolean> | undefined;

  /** An unconfined command keeps the user's own `HOME`, and gets besom's identity only if git has none there. */
  async function homeVariables(home: string): Promise<Record<string, string>> {
    if (reach !== "unconfined") return { HOME: home };
    gitProbe ??= hasGitIdentity(base);
    return (await gitProbe) ? {} : { GIT_CONFIG_SYSTEM: gitConfigIn(home) };
  }

  async function start(command: string, { chat, workspace, untrustedInView, ownZone }: ToolContext) {
    const { mounts, variables } = accessOf(chat);
    const cwd = await resolveInside(workspace, ".");
    const home = await homeOf(workspace);
    const besomHome = environment.BESOM_HOME;
    const { usable, problems } = await resolveMounts(mounts, besomHome);
    const confinement = { workspace: cwd, home, besomHome, mounts: usable, network: isOnline };
    const running = await startCommand({
      ...{ command, workspace, cwd, secrets, timeoutMs: settings.timeout },
      sandbox: reach === "unconfined" ? [] : await confinedBy(confinement),
      env: {
        ...variables,
        ...base,
        ...(ownZone && { TZ: ownZone }),
        ...(isOnline && (await proxy.variables())),
        ...(await homeVariables(home)),
      },
      untrusted: untrustedLevelOf(command, isOnline),
      marksFiles: isOnline || untrustedInView !== undefined,
    });
    return { running, problems };
  }

  async function run(command: string, context: ToolContext): Promise<ToolOutcome> {
    const { chat, asker: sender, address, untrustedInView, whenChatNeeded } = context;
    const signal = AbortSignal.any([context.signal, closing]);
    signal.throwIfAborted();
    const startedAt = Date.now();
    const { running, problems } = await start(command, context);
    try {
      const wait = await waitInCall(running, context, signal);
      if (wait.kind === "ended" || !whenChatNeeded) {
        const { output, status, isError, untrusted } = await running.result();
        const killed = wait.kind === "left" ? ["Its background processes were ended: a task cannot keep any"] : [];
        return says(withNotes(output, [...problems, ...killed, status]), { source: SOURCE, isError, untrusted });
      }
      const started = { title: command, untrusted: untrustedInView?.level === true, chat, sender, address, startedAt };
      const job = await jobHolder.adopt(started, running);
      // A `/stop` or the chat's deletion may have come meanwhile.
      if (signal.aborted) await jobs.cancel(job);
      signal.throwIfAborted();
      const { text, untrusted } = running.progress();
      const what = wait.kind === "left" ? `Exit code ${wait.code}. What it left running` : "Not finished. It";
      const status = `${what} goes on as job ${job.number}. Its end is reported in a later turn, so do not wait or poll`;
      return says(withNotes(text, [...problems, status]), { source: SOURCE, untrusted });
    } catch (error) {
      await running.kill();
      throw error;
    }
  }

  const tool = defineTool({
    name: "exec",
    description: describe(accessOf()),
    input: z.object({ command: z.string() }),
    needs: "owner",
    repeatable: false,
    async prepare({ command }, context) {
      if (!command.trim() || command.includes("\0")) throw new Error("The command is empty, or holds a NUL character.");
      if (reach !== "unconfined") probe ??= bubblewrapWorks(isOnline, base);
      if ((await probe) === false) return { progress: "", run: async () => unavailable() };
      // Any command may have to become a job, and it is better not started than ended half way.
      if (context.whenChatNeeded) await jobs.requireRoom(context.chat.id);
      return {
        progress: `Running ${clip(visible(oneLine(command)), 60)}`,
        approval: askAbout(command, accessOf(context.chat)),
        run: () => run(command, context),
      };
    },
  });
  return { ...tool, definitionIn: (chat) => ({ ...tool.definition, description: describe(accessOf(chat)) }) };
}

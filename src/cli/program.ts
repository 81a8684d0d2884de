// Declares the verbs. Each one's code is imported only when it runs, so that `--help` and `--version` answer at once.
import { readFileSync } from "node:fs";
import { Command, InvalidArgumentError, Option } from "commander";
import type { Environment } from "../config/schema.js";
import type { Config } from "../ops/settings/load.js";
import { tuneHeapForLoading } from "./wiring/process.js";

const CHAT = "a chat's id, a unique start of it, or its title";
const sessions = () => import("./verbs/sessions.js");
const backup = () => import("./verbs/backup.js");
const mcp = () => import("./verbs/mcp.js");
const loader = () => import("../ops/settings/load.js");

let network: Promise<void> | undefined;

/** Applies the proxy settings of the environment and `.env`, and returns the environment. Every verb calls it first. */
async function environment(): Promise<Environment> {
  network ??= Promise.all([loader(), import("../network/setup.js")]).then(([{ loadEnvironment }, { setUpNetwork }]) =>
    setUpNetwork(loadEnvironment(process.env).env),
  );
  await network;
  return process.env;
}

export const config = async (): Promise<Config> => (await loader()).loadConfig(await environment());

function parsePort(text: string): number {
  if (/^\s*\d{1,5}\s*$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("A port is a whole number from 0 to 65535.");
}

const manifest = new URL(
  import.meta.url.endsWith(".ts") ? "../../package.json" : "../../../package.json",
  import.meta.url,
);
const { version, description } = JSON.parse(readFileSync(manifest, "utf8"));

export const program = new Command("besom").description(description).version(version).showSuggestionAfterError();

const verb = (name: string, about: string, parent = program): Command => parent.command(name).description(about);

verb("start", "run the bots and a worker")
  .addOption(new Option("--role <role>", "run only one of the two").choices(["bots", "worker"]))
  .action(async ({ role }) => {
    tuneHeapForLoading();
    await (await import("./verbs/start.js")).start(await config(), role);
  });

verb("status", "say whether besom runs, and what is wrong; exits with 0 only if all is well")
  .option("--json", "print JSON")
  .action(async (options) => (await import("./verbs/status.js")).status(process.env, options));

verb("chat", "talk to the agent in this terminal, or through a pipe")
  .option("--offline", "use the built-in stand-in, which is no language model")
  .action(async (options) => (await import("./verbs/chat.js")).chat(await config(), options));

verb("init", "set the tokens, the key, the owner and the time zone, checking each")
  .option("--model <name>", "make this the default model, such as ollama/qwen3:8b")
  .action(async (options) => (await import("./verbs/init/init.js")).init(await environment(), options));

verb("doctor", "check the set-up, and name the fix for each fault")
  .option("--live", "also spend a few cents on a real turn, memory flush and compaction")
  .action(async (options) => (await import("./verbs/doctor/doctor.js")).doctor(await environment(), options));

verb("pull", "download the embedding model now, which lets search go by meaning").action(async () =>
  (await import("./verbs/pull.js")).pull(await config()),
);

const mcpVerb = verb("mcp", "sign in to a hosted MCP server, or out");

verb("login", "sign in with OAuth; the browser may be on another machine", mcpVerb)
  .argument("[server]", "its name in the settings")
  .action(async (server) => (await mcp()).login(await config(), server));

verb("logout", "delete a server's tokens", mcpVerb)
  .argument("<server>")
  .action(async (server) => (await mcp()).logout(await config(), server));

const importVerb = verb("import", "move in from another agent");

verb("openclaw", "bring over OpenClaw's settings, tokens, workspace and conversations", importVerb)
  .argument("[home]", "its folder; by default $OPENCLAW_STATE_DIR, or else ~/.openclaw")
  .option("--dry-run", "say what would be brought over, and change nothing")
  .action(async (folder, options) =>
    (await import("./verbs/import.js")).importOpenClaw(await environment(), folder, options),
  );

const sessionsVerb = verb("sessions", "list, show, export or delete transcripts");

verb("list", "list the chats, or one chat's sessions", sessionsVerb)
  .argument("[chat]", CHAT)
  .option("--json", "print JSON")
  .action(async (chat, options) => (await sessions()).list(await config(), chat, options));

verb("show", "print the end of a session", sessionsVerb)
  .argument("<chat>", CHAT)
  .argument("[session]", "by default the current one; 0 is a group's overheard talk")
  .option("--last <entries>", "how many entries, or all", "50")
  .action(async (chat, session, options) => (await sessions()).show(await config(), chat, session, options));

verb("export", "write a chat's transcript as JSONL or Markdown", sessionsVerb)
  .argument("<chat>", CHAT)
  .argument("[session]", "by default all")
  .option("--format <format>", "jsonl or markdown; by default, markdown only for a .md file")
  .option("-o, --output <file>", "a new file, in place of standard output")
  .action(async (chat, session, options) => (await sessions()).exportSessions(await config(), chat, session, options));

verb("delete", "delete a session, or a whole chat, with its archives and media", sessionsVerb)
  .argument("<chat>", CHAT)
  .argument("[session]", "without it, the whole chat is deleted")
  .option("-y, --yes", "do not ask")
  .action(async (chat, session, options) =>
    (await import("./verbs/delete.js")).deleteData(await config(), chat, session, options),
  );

verb("backup", "save chats, workspaces and settings in one file, even while besom runs")
  .argument("[file]", "a new file, or a folder; by default $BESOM_HOME/backups")
  .action(async (file) => (await backup()).backUp(await config(), file));

verb("restore", "replace all data with a backup's; a running besom pauses meanwhile")
  .argument("<file>")
  .option("-y, --yes", "do not ask")
  .action(async (file, options) => (await backup()).restore(await config(), file, options));

verb("usage", "break the cost down by day, chat and purpose")
  .option("--days <days>", "how many days, today included", "7")
  .option("--chat <chat>", CHAT)
  .option("--json", "print JSON")
  .action(async (options) => (await import("./verbs/usage.js")).usage(await config(), options));

verb("pair", "list who waits to be let in, admit one by their code, or revoke that")
  .usage("[<code> | revoke <id>]")
  .argument("[words...]")
  .action(async (words) => (await import("./verbs/pair.js")).pair(await config(), words));

verb("dashboard", "serve a read-only page of chats, context and cost, on this machine only")
  .option("--port <number>", "the port to listen on (default: any free one)", parsePort)
  .option("--offline", "show the offline chat, which is kept apart from all others")
  .action(async (options) => (await import("./verbs/dashboard.js")).dashboard(await config(), options));

program.addHelpText("after", "\nWith no command, besom starts if it has a bot token, and otherwise opens the chat.");

// `besom mcp login` and `logout`. A besom that is running notices the change, and connects again.

import { createInterface } from "node:readline";
import { MINUTE_MS } from "../../../common/dates.js";
import { SetupError } from "../../../common/errors.js";
import { withDeadline } from "../../../common/wait.js";
import type { Config } from "../../ops/settings/load.js";
import { type Invite, logIn } from "../../tools/mcp/login.js";
import { serverSettings } from "../../tools/mcp/settings.js";
import { SignIns } from "../../tools/mcp/sign-ins.js";
import { probeServer } from "./doctor/tools.js";
import { print } from "./terminal.js";

const WAIT_MS = 10 * MINUTE_MS;

function hostedServer(config: Config, typed: string | undefined) {
  const hosted = Object.entries(config.settings.tools.mcp.servers).filter(([, { url }]) => url);
  const [found, other] = hosted.filter(([name]) => typed === undefined || name === typed);
  if (found && !other) return { name: found[0], settings: serverSettings(config, ...found) };
  if (hosted.length === 0) throw new SetupError(`No MCP server in ${config.home.settingsFile} has a \`url\`.`);
  throw new SetupError(`Name an MCP server that has a \`url\`: ${hosted.map(([name]) => name).join(", ")}.`);
}

const invite: Invite = (page, answer) => {
  print(`Open this page in a browser, on any machine, and sign in:\n\n${page}\n`);
  print("On another machine the browser ends at a page that does not load. Paste that page's address here.");
  createInterface({ input: process.stdin }).on("line", (line) => {
    if (line.trim() && !answer(line)) print("That is not this sign-in's address. Paste all of it: http://localhost:…");
  });
};

export async function login(config: Config, typed: string | undefined): Promise<void> {
  const { name, settings } = hostedServer(config, typed);
  const deadline = { what: "The sign-in", ms: WAIT_MS, signal: new AbortController().signal };
  const signIn = await withDeadline(deadline, (signal) => logIn(settings, invite, signal)).catch((error) => {
    throw error instanceof SetupError ? error : new SetupError(error.message);
  });
  await new SignIns(config.home).update(name, async () => signIn);
  print("Signed in.");
  if (signIn.expiresAt && !signIn.tokens.refresh_token) {
    print(`The server gave no way to renew that, so it ends at ${new Date(signIn.expiresAt).toLocaleString()}.`);
  }
  const findings = await probeServer(config, name, settings);
  for (const { text } of findings) print(text);
  if (findings.some(({ level }) => level === "fault")) process.exitCode = 1;
}

export async function logout({ home }: Config, name: string): Promise<void> {
  await new SignIns(home).update(name, async (old) => {
    if (!old) throw new SetupError(`besom is not signed in to an MCP server named ${name}.`);
    return undefined;
  });
  print(`besom has deleted its tokens for ${name}. To revoke them too, remove besom in that service's settings.`);
}

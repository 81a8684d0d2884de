// Anyone can write to a bot, so the owner is whoever sends it the code that only this terminal shows.

import { randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { BOTS } from "../../../../bots/platforms.js";
import type { AdapterHost, PlatformEvent } from "../../../../bots/port/host.js";
import { hasLeader } from "../../../../bots/store/leader.js";
import { SetupError } from "../../../../common/errors.js";
import { within } from "../../../../common/wait.js";
import { plainName } from "../../../attachments/frames.js";
import { COMMANDS } from "../../../commands/table.js";
import type { Config } from "../../../ops/settings/load.js";
import { addSettings } from "../../../ops/settings/save.js";
import { logFor, withBase } from "../../wiring/base.js";
import { probeDeadline, type SignedIn } from "../../wiring/probes.js";
import { commandLine } from "../../wiring/process.js";
import type { Prompter } from "./prompter.js";

const WAIT_MS = 10 * 60_000;
const GREETING_MS = 5000;

/** Listening would take messages from a besom that runs, or lose those that the platform holds for people let in. */
async function mayListen(config: Config, { platform }: SignedIn): Promise<boolean> {
  const { allowFrom, groups } = config.settings.channels[platform];
  if (BOTS[platform].listeningConsumes && allowFrom.length + groups.length > 0) return false;
  if (!config.env.REDIS_URL && !existsSync(config.home.redis)) return true;
  return withBase(config, async ({ bus }) => !(await hasLeader(bus.redis, platform)));
}

/** Empty if the user skips, and undefined once the input has ended. */
async function typedId(prompter: Prompter, { platform }: SignedIn, signal?: AbortSignal): Promise<string | undefined> {
  const { ids } = BOTS[platform];
  for (;;) {
    const typed = await prompter.ask(`Type your ${ids.name}, or press Enter to skip this: `, { signal });
    if (!typed || ids.user.test(typed)) return typed;
    const problem = `An id is ${ids.shape}, such as ${ids.example}, and not a username.`;
    if (!prompter.interactive) throw new SetupError(problem);
    console.log(`✗ ${problem}`);
  }
}

/** Resolves to the private message that holds the code, once it has been answered. */
function awaitCode(config: Config, { adapter }: SignedIn, code: string, signal: AbortSignal) {
  const nothing = async () => {};
  let lastProblem: string | undefined;
  return new Promise<PlatformEvent | undefined>((resolve, reject) => {
    async function greet(event: PlatformEvent): Promise<void> {
      const [piece] = adapter.render("You are my owner now. Start besom, and write to me again.", "plain");
      if (piece) await within(GREETING_MS, adapter.send(event.address, piece, { nonce: code }).catch(nothing));
      resolve(event);
    }
    let isClaimed = false;
    const host: AdapterHost = {
      commands: COMMANDS,
      log: logFor(config, "silent"),
      async receive(event) {
        if (isClaimed || event.kind !== "message" || event.platformChat.kind !== "private") return;
        isClaimed = event.forwardedFrom === undefined && event.text.replace(/^\/start|[\s-]/gi, "") === code;
        if (isClaimed) void greet(event);
      },
      admits: async () => false,
      isAddressed: () => false,
      users: async () => [],
      moved: nothing,
      storage: { all: async () => ({}), set: nothing, remove: nothing },
      alerts: { raise: async (_topic, text) => console.log(`\n! ${text}`), clear: nothing },
      connection(problem) {
        if (problem && !lastProblem) console.log(`\n! Still trying: ${problem}.`);
        lastProblem = problem;
      },
    };
    adapter.listen(host, signal).then(() => resolve(undefined), reject);
  });
}

async function ownerByCode(prompter: Prompter, config: Config, bot: SignedIn): Promise<string | undefined> {
  const code = String(randomInt(10 ** 7, 10 ** 8));
  const hint = (await bot.adapter.ownerCodeHint?.(code, probeDeadline())) ?? ".";
  console.log(`Send the code ${code} to @${bot.botName} in private${hint}`);
  console.log("I am waiting for it. Or, if you know your id:");
  const done = new AbortController();
  const timer = setTimeout(() => done.abort(), WAIT_MS);
  const sent = awaitCode(config, bot, code, done.signal).then((event) => event?.author);
  const typed = typedId(prompter, bot, done.signal).then((id) => {
    if (id === code) throw new SetupError("That is the code, not your id: it must be sent to the bot.");
    return id === undefined ? sent : { id, name: "" };
  });
  try {
    const author = await Promise.race([sent, typed]);
    if (author?.name) console.log(`\n${plainName(author.name)} has sent the code.`);
    return author?.id;
  } finally {
    clearTimeout(timer);
    done.abort();
    await typed.catch(() => undefined);
  }
}

export async function setUpOwner(prompter: Prompter, config: Config, bot: SignedIn): Promise<void> {
  const { platform } = bot;
  const [known] = config.settings.channels[platform].owners;
  console.log(`\nOwner on ${BOTS[platform].name}`);
  if (known) return console.log(`✓ ${known} stays the owner.`);
  try {
    const canListen = await mayListen(config, bot);
    const howToLearnId = `While besom runs (${commandLine("start")}), @${bot.botName} tells anyone new their id.`;
    if (!canListen) console.log(howToLearnId);
    const id = await (canListen ? ownerByCode(prompter, config, bot) : typedId(prompter, bot));
    if (!id) return;
    await addSettings(config.home, [{ path: ["channels", platform, "owners"], value: [id] }]);
    console.log(`✓ ${id} is the owner.`);
  } catch (error) {
    if (!(error instanceof SetupError && prompter.interactive)) throw error;
    console.log(`✗ ${error.message}`);
  }
}

import { AdmissionStore, type Admitted, type Applicant } from "../../bots/store/admissions.js";
import type { Bus } from "../../queue/bus.js";
import { plain } from "../chat/store/batch.js";
import type { WorkerBus } from "../chat/upkeep-jobs.js";
import { CommandError, type ControlCommand } from "./command.js";
import { seesEverything } from "./format.js";

const named = ({ kind, name, id }: Applicant): string => `${kind} ${name} (${id})`;

async function welcome(bus: WorkerBus, { id: whom, chat, kind, at }: Admitted): Promise<void> {
  if (!chat) return;
  const text =
    kind === "user"
      ? "✅ You are let in. Write to me, or send /help."
      : "✅ This group is let in. Mention me or reply to me, or send /help.";
  const id = `welcome-${whom}-${at}`;
  // They have no chat of their own yet, so all welcomes go through one queue of the outbox.
  await bus.outbox(chat.platform).push("pairing", id, { ...plain(text), id, address: chat.address });
}

/** Takes nothing, a code, or `revoke <id>`. The command line shares it. */
export async function pairing(bus: Bus, argument: string): Promise<string> {
  const admissions = new AdmissionStore(bus.redis);
  if (!argument) {
    const [pending, admitted] = await Promise.all([admissions.pending(), admissions.admitted()]);
    return [
      pending.length ? "Waiting:" : "Nobody is waiting.",
      ...pending.map((each) => `${each.code}: ${named(each)}`),
      ...(admitted.length ? ["Admitted:", ...admitted.map(named)] : []),
    ].join("\n");
  }
  const id = argument.match(/^(?:revoke|remove)\s+(.+)$/i)?.[1];
  const found = await (id ? admissions.revoke(id) : admissions.approve(argument.replace(/^approve\s+/i, "")));
  if (found && !id) await welcome(bus, found);
  if (found) return `${id ? "Revoked" : "Admitted"}: ${named(found)}`;
  throw new CommandError(id ? "Nobody was admitted by pairing under that id." : "That code is unknown or has expired.");
}

export const pair: ControlCommand = {
  name: "pair",
  argument: "code",
  description: "Admit a user or group by its pairing code",
  lane: "control",
  needs: "owner",
  async run({ bus, command }) {
    if (!command.argument && !seesEverything(command))
      return "Send /pair <code>. In private, /pair lists who is waiting.";
    return pairing(bus, command.argument);
  },
};

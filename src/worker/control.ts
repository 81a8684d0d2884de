// The drain of the control and lookup lanes: commands that are answered at once, even while a turn runs.

import type { Logger } from "pino";
import { LIMITS, REFUSAL_QUIET_MS, REFUSALS } from "../../bots/port/limits.js";
import { SetupError } from "../../common/errors.js";
import { clip } from "../../common/text.js";
import type { ChatLease } from "../../queue/lease.js";
import type { InboundCommand } from "../../queue/messages.js";
import { withoutLostGrants } from "../chat/grants.js";
import { hasAddress, newChatState } from "../chat/state.js";
import { Batch, type Post, plain } from "../chat/store/batch.js";
import { CommandError, type CommandReply } from "../commands/command.js";
import { permittedCommand } from "../commands/run.js";
import { queueDelay } from "../usage/port.js";
import { isExternalFailure, withCrashLoopGuard } from "./crash-loop.js";
import type { WorkerServices } from "./services.js";
import { markRefused } from "./store.js";

/** A fault of the command itself is answered at once: trying it again would hold up all that waits behind it. */
export function failureReply<Item>(error: unknown, lease: ChatLease<Item>, log: Logger): string {
  if (error instanceof CommandError || error instanceof SetupError) return error.message;
  if (isExternalFailure(lease, error)) throw error;
  log.error({ err: error }, "command failed");
  return "⚠️ That failed. The log says why.";
}

/** The reply as the last answer to the event `id`. */
export const asPost = (reply: CommandReply, id: string): Post => ({
  settles: [id],
  ...(typeof reply === "string" ? plain(reply) : reply),
});

/** The bots limit only the control lane's backlog, so the lookup lane's is limited here. Resolves to any refusal. */
async function passToLookup(
  { bus, workerStore }: WorkerServices,
  batch: Batch<InboundCommand>,
  command: InboundCommand,
): Promise<Post | undefined> {
  const { chatId } = batch.lease;
  const lookup = bus.lane("lookup");
  if ((await lookup.backlog(chatId)) < LIMITS.backlog.control) return void batch.stage(lookup, command);
  batch.write(markRefused(chatId, command.sender.id, REFUSAL_QUIET_MS));
  return (await workerStore.wasRefused(chatId, command.sender.id)) ? { kind: "nothing" } : plain(REFUSALS.backlog);
}

export async function drainControl(services: WorkerServices, lease: ChatLease<InboundCommand>): Promise<undefined> {
  const { bus, commands, recovery, meter } = services;
  const log = services.log.child({ chat: lease.chatId });
  for (const item of lease.items) {
    const { value: command, order } = item;
    const batch = new Batch(bus, lease);
    async function run(): Promise<CommandReply> {
      const found = permittedCommand(commands, command, "control");
      const { state = newChatState(command.chat, Date.now()), entries } = await recovery.load(lease.chatId);
      if (!hasAddress(state.chat)) state.chat = command.chat;
      state.chat = withoutLostGrants(state, services.settings, command.sender);
      return found.run({ ...services, command, order, state, entries, batch });
    }
    async function finish(reply: CommandReply | undefined): Promise<void> {
      if (reply !== undefined) batch.post(command.chat.platform, command.address, asPost(reply, command.id));
      batch.done(item);
      await batch.commit();
    }
    const isSlow = commands.some((each) => each.name === command.name && each.lane === "control" && each.isSlow);
    if (isSlow && lease.lane !== bus.lane("lookup")) {
      await finish(await passToLookup(services, batch, command));
      continue;
    }
    meter(queueDelay(lease.lane.name, item.id));
    await withCrashLoopGuard(
      lease,
      async () => finish(await run().catch((error: unknown) => failureReply(error, lease, log))),
      () => finish(`⚠️ /${clip(command.name, 40)} keeps failing, so I have given it up. The log says why.`),
    );
  }
}
